"""Advice as plain text, for a terminal."""

import math
from collections.abc import Sequence

from simshot.operating.advice.answer import Advice, Proposal, Sensitivity, Value

GROUNDS = {
    "plant": "near the plant's data",
    "simulator": "beyond the plant's data, so this leans on the simulator alone",
    "outside": "beyond both the plant's data and the simulator's",
}


def as_text(advice: Advice) -> str:
    synthetic = ", which learnt from synthetic data" if advice.synthetic else ""
    opening = [
        f"Advice for {advice.process}, from the model {advice.model}{synthetic}.",
        advice.basis,
        f"Domain now: {advice.domain} ({GROUNDS[advice.domain]}).",
    ]
    notes = [f"Note: {note}" for note in advice.notes]
    sections = [opening, *map(_proposal, advice.proposals), _sensitivities(advice.sensitivities), notes]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _proposal(proposal: Proposal) -> list[str]:
    lines = [f"{proposal.problem}: {proposal.goal}", proposal.summary]
    if proposal.status in ("move", "trial"):
        outputs = "expect" if proposal.status == "move" else "watch"
        groups = {"set": proposal.moves, "follows": proposal.readings, outputs: proposal.outputs}
        rows = [[kind, *_cells(value)] for kind, values in groups.items() for value in values]
        lines += _table(["", "variable", "unit", "current", "proposed", "change", "90% range"], rows, 3)
        lines.append(f"Domain: {proposal.domain} ({GROUNDS[proposal.domain]}).")
    if proposal.binding:
        title = "Not met" if proposal.status == "no feasible point" else "Binding"
        lines += [f"{title}:", *(f"  {each}" for each in proposal.binding)]
    return lines


def _cells(value: Value) -> list[str]:
    levels = [_number(value.current, ".5g"), _number(value.proposed, ".5g")]
    return [value.name, value.unit, *levels, _number(value.change), _range(value.low, value.high)]


def _sensitivities(sensitivities: Sequence[Sensitivity]) -> list[str]:
    rows = [
        [
            each.output,
            each.input + " *" * (each.role == "reading"),
            each.unit,
            _number(each.slope),
            _range(each.low, each.high),
            _number(each.simulator),
            "SIGNS DISAGREE" * each.disagree,
        ]
        for each in sensitivities
    ]
    table = _table(["output", "input", "unit", "model", "90% range", "simulator", ""], rows, 3)
    footnote = "* A reading cannot move alone: its slope shows only how the model uses it."
    return ["Sensitivities", *table, *[footnote] * any(each.role == "reading" for each in sensitivities)]


def _number(value: float, style: str = "+.4g") -> str:
    if math.isnan(value):
        return ""
    return format(value, style) if value else "0"


def _range(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}" if low < high else ""


def _table(header: list[str], rows: list[list[str]], text_columns: int) -> list[str]:
    """Text to the left and numbers to the right. A column with nothing in it is left out."""
    columns = [
        [(cell.ljust if index < text_columns else cell.rjust)(max(map(len, cells))) for cell in cells]
        for index, cells in enumerate(zip(header, *rows, strict=True))
        if any(cells[1:])
    ]
    return ["  ".join(["", *cells]).rstrip() for cells in zip(*columns, strict=True)]
