"""The sensitivities and the advised moves. `simshot.operating.advice.answer` describes their JSON."""

from dataclasses import replace
from typing import Any

import numpy as np

from simshot.operating.advice.text import GROUNDS, ROW_KINDS
from simshot.report.blocks import Block, Gallery, Section, Statement, Table, listed, number
from simshot.report.chart import BLUE, GREY, ORANGE, Chart
from simshot.report.results import Results
from simshot.report.standing import Standing

Record = dict[str, Any]
MOST_BARS = 12


def sensitivities(results: Results) -> Section:
    if not (slopes := results.advice["sensitivities"]):
        return Section("Sensitivities")
    blocks: list[Block] = [results.advice["basis"]]
    if disputed := [f"{each['input']} on {each['output']}" for each in slopes if each["disagree"]]:
        blocks.append(
            Statement(
                f"The model and the simulator disagree on the direction of the effect of {listed(disputed)}.",
                "One of them is wrong there. Try a small step on the plant before relying on either.",
                caution=True,
            )
        )
    for output in results.process.outputs:
        own = [each for each in slopes if each["output"] == output and each["slope"] is not None]
        if own:
            blocks.append(_slopes(results.process.label(output), own))
    note = "Inputs are in the order of their effect: the slope times the width of the input's limits."
    if results.process.with_role("reading"):
        note += " A reading cannot move alone: its slope shows only how the model uses it."
    return Section("Sensitivities", [*blocks, note])


def _slopes(title: str, slopes: list[Record]) -> Table:
    slopes = sorted(slopes, key=lambda each: -abs(each["slope"] * (each["span"] or 0)))
    records = [
        {
            "Input": each["input"],
            "Role": each["role"],
            "Unit": each["unit"],
            "Slope": each["slope"],
            "90% range": _range(each),
            "Simulator's slope": each["simulator"],
            "Signs": "disagree" if each["disagree"] else None,
        }
        for each in slopes
    ]
    disputed = [row for row, each in enumerate(slopes) if each["disagree"]]
    return replace(Table.of_records(title, records), strong=disputed).without_blank_columns()


def advice(results: Results) -> Section:
    blocks = [block for proposal in results.advice["proposals"] for block in _proposal(results, proposal)]
    if blocks and Standing.of(results).grade == "Do not use":
        blocks.insert(0, Statement("Do not act on this.", "The model is not fit for use.", caution=True))
    return Section("Advice", [*blocks, *results.advice["notes"]])


def _proposal(results: Results, proposal: Record) -> list[Block]:
    status, domain, name = proposal["status"], proposal["domain"], proposal["problem"]
    doubtful = status in ("no feasible point", "trial") or (status == "move" and domain != "plant")
    blocks: list[Block] = [Statement(f"{name}: {proposal['goal']}.", proposal["summary"], doubtful)]
    if any(move["change"] for move in proposal["moves"]):
        inputs, outputs = ROW_KINDS[status]
        groups = {inputs: proposal["moves"], "follows": proposal["readings"], outputs: proposal["outputs"]}
        rows = [
            [
                kind,
                value["name"],
                value["unit"],
                *(value[key] for key in ("current", "proposed", "change")),
                _range(value),
            ]
            for kind, values in groups.items()
            for value in values
        ]
        columns = ["", "Variable", "Unit", "Current", "Proposed", "Change", "90% range of the change"]
        note = f"The proposed point is {GROUNDS[domain]}."
        if status == "move":
            caption = "The advised moves, and the change to expect, with its 90% range."
            blocks.append(Gallery([_moves(results, proposal), _gains(results, proposal)], caption))
        elif status == "trial":
            blocks.append(Gallery([_moves(results, proposal)], "The step to try."))
        title = f"{'The nearest point' if status == 'no feasible point' else 'Set-points'} for {name}"
        blocks.append(Table(title, columns, rows, note, range(len(proposal["moves"]))))
    if proposal["binding"]:
        unmet = "What this step leaves unmet" if proposal["first_step"] else "What cannot be met"
        lead = unmet if status == "no feasible point" else "What stops a larger gain"
        blocks.append(f"{lead}: {'; '.join(each.rstrip('.') for each in proposal['binding'])}.")
    return blocks


def _moves(results: Results, proposal: Record) -> Chart:
    spans = {each["input"]: each["span"] for each in results.advice["sensitivities"]}
    shares = {
        move["name"]: 100 * move["change"] / spans[move["name"]]
        for move in proposal["moves"]
        if spans[move["name"]]
    }
    largest = sorted(shares, key=lambda name: -abs(shares[name]))[:MOST_BARS]
    title = "Moves" if len(shares) <= MOST_BARS else f"The {MOST_BARS} largest moves"
    chart = Chart("medium", title, "Move (% of its limits)", "", results.synthetic)
    _bars(chart, {name: share for name, share in shares.items() if name in largest}, BLUE)
    return chart


def _gains(results: Results, proposal: Record) -> Chart:
    values = [each for each in proposal["outputs"] if each["current"] and each["change"] is not None]
    values = values[:MOST_BARS]
    shares = np.array([[each[key] for each in values] for key in ("change", "low", "high")], float)
    change, low, high = 100 * shares / np.abs([each["current"] for each in values])
    chart = Chart("medium", "Expected change", "Change (% of the current value)", "", results.synthetic)
    _bars(chart, {each["name"]: share for each, share in zip(values, change, strict=True)}, ORANGE)
    chart.axes.hlines(range(len(values)), low, high, color="black", lw=1.2)
    return chart


def _bars(chart: Chart, lengths: dict[str, float], colour: str) -> None:
    chart.axes.use_sticky_edges = False
    chart.axes.barh(range(len(lengths)), list(lengths.values()), height=0.55, color=colour)
    chart.axes.axvline(0, color=GREY, lw=0.8)
    chart.name_rows(list(lengths))


def _range(value: Record) -> str | None:
    low, high = value["low"], value["high"]
    return f"{number(low, 3)} to {number(high, 3)}" if None not in (low, high) and low < high else None
