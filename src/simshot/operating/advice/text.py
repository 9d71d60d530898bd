"""Advice as plain text, for a terminal."""

import math
from collections.abc import Sequence

from simshot.operating.advice.answer import Advice, Proposal, Sensitivity, Value

GROUNDS = {
    "plant": "near the plant's data",
    "simulator": "beyond the plant's data, so this leans on the simulator alone",
    "outside": "beyond both the plant's data and the simulator's",
}
# What a table calls the free variables and the outputs.
ROW_KINDS = {"move": ("set", "expect"), "trial": ("set", "watch"), "no feasible point": ("nearest", "expect")}


def as_text(advice: Advice) -> str:
    synthetic = ", which learnt from synthetic data" if advice.synthetic else ""
    opening = [
        f"Advice for {advice.process}, from the model {advice.model}{synthetic}.",
        advice.basis,
        f"Domain now: {advice.domain} ({GROUNDS[advice.domain]}).",
    ]
    notes = [f"Note: {note}" for note in advice.notes]
    slopes = _sensitivities(advice.sensitivities) if advice.sensitivities else []
    sections = [opening, *map(_proposal, advice.proposals), slopes, notes]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _proposal(proposal: Proposal) -> list[str]:
    lines = [f"{proposal.problem}: {proposal.goal}", proposal.summary]
    if any(move.change for move in proposal.moves):
        inputs, outputs = ROW_KINDS[proposal.status]
        groups = {inputs: proposal.moves, "follows": proposal.readings, outputs: proposal.outputs}
        lines += _values(groups, of_levels=bool(proposal.targets or proposal.misses))
        lines.append(f"Domain: {proposal.domain} ({GROUNDS[proposal.domain]}).")
    if proposal.destination:
        lines.append("If the trials bear the model out, the targets are met here:")
        lines += _values({"aim": proposal.destination}, of_levels=True)
    if proposal.binding:
        title = "Not met" if proposal.status == "no feasible point" else "Binding"
        lines += [f"{title}:", *(f"  {each}" for each in proposal.binding)]
    return lines


def _values(groups: dict[str, list[Value]], of_levels: bool) -> list[str]:
    """The range stands beside what it is of: the proposed value, or the change."""
    header = ["", "variable", "unit", "current", "proposed", "90% range", "change", "90% range"]
    rows = [
        [
            kind,
            value.name,
            value.unit,
            _number(value.current, ".5g"),
            _number(value.proposed, ".5g"),
            _range(value.proposed_low, value.proposed_high, ".5g") * of_levels,
            _number(value.change),
            _range(value.low, value.high) * (not of_levels),
        ]
        for kind, values in groups.items()
        for value in values
    ]
    return _table(header, rows, 3)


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


def _range(low: float, high: float, style: str = "+.4g") -> str:
    return f"{_number(low, style)} to {_number(high, style)}" if low < high else ""


def _table(header: list[str], rows: list[list[str]], text_columns: int) -> list[str]:
    """Text to the left and numbers to the right. A column with nothing in it is left out."""
    columns = [
        [(cell.ljust if index < text_columns else cell.rjust)(max(map(len, cells))) for cell in cells]
        for index, cells in enumerate(zip(header, *rows, strict=True))
        if any(cells[1:])
    ]
    return ["  ".join(["", *cells]).rstrip() for cells in zip(*columns, strict=True)]
