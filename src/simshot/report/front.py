"""The first screen, for the plant manager. Each panel is short, and links to the section that says more."""

import math
from dataclasses import dataclass
from typing import Any, Self

from simshot.operating.advice.words import as_it_is
from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import Block, Bullets, Gallery, Table, amount, number, some
from simshot.report.predictions import picture
from simshot.report.results import Results
from simshot.report.standing import Accuracy, Standing
from simshot.runtime.words import count

MOST_OUTPUTS, MOST_PROBLEMS, MOST_MOVES, MOST_WARNINGS, MOST_REASONS = 4, 2, 3, 2, 3
MOST_EFFECTS = 2
UNMENTIONED = 0.02  # a move of less, as a share of the largest that is proposed
UPDATE_TESTS = {
    "unseen": "From the {} of its latest update, predicted before it learnt them.",
    "corrected": "An estimate, from the {} of its latest update: each was predicted with a correction for "
    "the drift, fitted to the others.",
    "earlier": "From {} before its latest update, which brought too few to test it.",
}
Record = dict[str, Any]


@dataclass(frozen=True)
class Panel:
    title: str
    blocks: list[Block]
    more: str  # the name of that section


@dataclass(frozen=True)
class Front:
    grade: str
    reasons: str
    panels: list[Panel]

    @classmethod
    def of(cls, results: Results) -> Self:
        standing = Standing.of(results)
        panels = [
            Panel("Predicted against measured", _picture(results, standing), "predictions"),
            Panel("How far off it is", _errors(results, standing.accuracies), "evidence"),
            Panel("Advice", _advice(results, standing), "advice"),
            Panel("Set aside or drifting", _warnings(results), "data"),
            Panel("Next tests", _tests(results), "next-tests"),
        ]
        reasons = [*standing.reasons[:MOST_REASONS], *_more(len(standing.reasons) - MOST_REASONS)]
        return cls(standing.grade, " ".join(reasons), panels)


def _more(others: int) -> list[str]:
    return [f"See below for {others} more."] * (others > 0)


def _picture(results: Results, standing: Standing) -> list[Block]:
    if not standing.accuracies:
        return ["There is no prediction to draw."]
    chart, caption = picture(results, standing.accuracies[0].output)
    if others := len(standing.accuracies) - 1:
        caption += f" See below for {count(others, 'more output')}."
    return [Gallery([chart], caption)]


def _errors(results: Results, accuracies: list[Accuracy]) -> list[Block]:
    if not accuracies:
        return ["Not known."]
    tested = count(results.query_about["test_labels"], "result")
    if test := results.query_about.get("update_test"):
        note = f"{UPDATE_TESTS[test].format(tested)} No result has tested the updated model yet."
    else:
        note = f"From {tested} kept back to test it"
        note += ", which it has since learnt from." if results.query_about["refit"] else "."
    if any(each.wider_error for each in accuracies):
        note += " That test is small: the larger figure is from the other results."
    if len(accuracies) > 1:
        return [_error_table(results, accuracies, note)]
    (each,) = accuracies
    unit = results.process.variables[each.output].unit
    lines = [("", f"Guessing the average is off by {amount(each.guess_error, unit, 2)}.")]
    if each.bias:
        lines.append(("Bias:", f"it reads {amount(abs(each.bias), unit, 2)} too {each.side} on average."))
    if each.coverage >= 0:
        lines.append(("", f"Its {INTERVAL_LEVEL:.0%} ranges held {each.coverage:.0%} of the results."))
    headline = Bullets(
        [(f"± {amount(_typical(each), unit)}", f"is the typical error in {each.output}.")], "figure"
    )
    return [headline, Bullets(lines), Bullets([("", note)], "note")]


def _typical(accuracy: Accuracy) -> str:
    return " to ".join(number(each, 2) for each in (accuracy.error, *filter(None, [accuracy.wider_error])))


def _error_table(results: Results, accuracies: list[Accuracy], note: str) -> Table:
    """Of too many outputs, those that gain least over guessing."""
    weakest = sorted(accuracies, key=lambda each: each.guess_error / (each.error + 1e-300))[:MOST_OUTPUTS]
    records = [
        {
            "": results.process.label(each.output),
            "Typical error": f"± {_typical(each)}",
            "By guessing": f"± {number(each.guess_error, 2)}",
            "Bias": f"{number(abs(each.bias), 2)} {each.side}" if each.bias else None,
        }
        for each in accuracies
        if each in weakest
    ]
    if len(weakest) < len(accuracies):
        note = f"The weakest {len(weakest)} of {len(accuracies)} outputs. {note}"
    return Table.of_records("", records, note).without_blank_columns()


def _warnings(results: Results) -> list[Block]:
    faults = results.evaluation["set_aside"]
    lines = [("Drift:", sentence) for sentence in results.drift[:1]]
    lines += [("Set aside:", "{variable} {where} {cause}.".format(**fault)) for fault in faults]
    if not lines:
        was_sought = "drift" in results.evaluation
        none = f", and no {'new ' * bool(results.known_drift)}drift was found"
        return [f"No result was set aside{none * was_sought}."]
    *first, (lead, last) = shown = lines[:MOST_WARNINGS]
    others = len(faults) + len(results.drift) - len(shown)
    return [Bullets([*first, (lead, " ".join([last, *_more(others)]))])]


def _advice(results: Results, standing: Standing) -> list[Block]:
    proposals, slopes = results.advice["proposals"], results.advice["sensitivities"]
    if standing.grade == "Do not use":
        return ["Change nothing on this model's word."]
    if not slopes:
        return ["None: the process does not settle, so it has no set-points to advise."]
    if not proposals:
        return [_strongest(results, slopes)]
    spans = {each["input"]: each["span"] or math.inf for each in slopes}
    lines = [(_goal(each), _proposal(each, spans)) for each in proposals[:MOST_PROBLEMS]]
    return [Bullets(lines), *_more(len(proposals) - MOST_PROBLEMS)]


def _strongest(results: Results, slopes: list[Record]) -> str:
    """With no goal, the inputs that clearly go with the first output."""
    output = next(iter(results.test_scores))
    own = [each for each in slopes if each["output"] == output and each["role"] != "reading"]
    clear = [each for each in own if each["span"] and (each["low"] or 0) * (each["high"] or 0) > 0]
    clear.sort(key=lambda each: -abs(each["slope"] * each["span"]))
    ways = [f"{'higher' if each['slope'] > 0 else 'lower'} {each['input']}" for each in clear[:MOST_MOVES]]
    hint = f" In the model, {output} is higher with {some(ways)}." if ways else ""
    return f"No goal has been set, so no set-point is advised.{hint}"


def _goal(proposal: Record) -> str:
    direction, rest = proposal["goal"].split(" ", 1)
    return f"For the {'highest' if direction == 'maximise' else 'lowest'} {rest}:"


def _proposal(proposal: Record, spans: dict[str, float]) -> str:
    if proposal["status"] == "do not move":
        return "stay as you are. No move is sure to gain."
    if proposal["status"] == "no feasible point" and not proposal["first_step"]:
        stops = f" What stops it: {some(proposal['stops'], MOST_REASONS)}." if proposal["stops"] else ""
        return f"no allowed move does it.{stops} See below for the nearest."
    sizes = {each["name"]: abs(each["change"]) / spans[each["name"]] for each in proposal["moves"]}
    moved = [each for each in proposal["moves"] if sizes[each["name"]] >= UNMENTIONED * max(sizes.values())]
    steps = some(map(_step, sorted(moved, key=lambda each: -sizes[each["name"]])), MOST_MOVES)
    broken = as_it_is(proposal["broken_now"][:1])
    if proposal["status"] == "trial":
        return f"as a trial only, move {steps}. No gain is promised.{broken}"
    move = f"move {steps}."
    if proposal["first_step"]:
        move = f"one step cannot meet the constraints. Move {steps}, and then ask again."
    untried = " The plant has not run there." * (proposal["domain"] != "plant")
    return move + _effects(proposal) + broken + untried


def _effects(proposal: Record) -> str:
    """What the moves do to the objective, and to the outputs that change most for their size."""
    objective = proposal["objective"]
    values = [each for each in proposal["readings"] if each["name"] == objective] + proposal["outputs"]
    changed = [each for each in values if number(each["current"]) != number(each["proposed"])]
    changed.sort(
        key=lambda each: (each["name"] != objective, -abs(each["change"]) / (abs(each["current"]) + 1e-300))
    )
    return f" That should take {some(map(_step, changed), MOST_EFFECTS)}." if changed else ""


def _step(value: Record) -> str:
    current, proposed = number(value["current"]), number(value["proposed"])
    return f"{value['name']} from {current} to {proposed} {value['unit']}".rstrip()


def _tests(results: Results) -> list[Block]:
    plan = results.next_tests
    return (
        [Bullets([("", step) for step in plan.steps], "numbered")]
        if plan.steps
        else ["None could be planned."]
    )
