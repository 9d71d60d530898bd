"""A model in a few lines, as a notebook shows it."""

from typing import Any

from simshot.predictor.predictor import Predictor
from simshot.runtime.words import count

MOST_NAMES = 8


def summary(model: Predictor, results: dict[str, Any] | None) -> str:
    process, data = model.process, "synthetic" if model.synthetic else "measured"
    inputs = ", ".join(process.inputs[:MOST_NAMES])
    if others := len(process.inputs[MOST_NAMES:]):
        inputs += f" and {others} more"
    lines = [
        f"Predictor of {process.name} ({process.kind}): {model.name}, from {len(model.held_out)} {data} rows",
        f"  inputs: {inputs}",
    ]
    scores = results["metrics"]["test"][model.name] if results else {}
    lines += [f"  {process.label(name)}{_tested(scores.get(name))}" for name in process.outputs]
    if results and (faults := results["evaluation"]["set_aside"]):
        lines.append(f"  set aside: {len(faults)} (see `set_aside`)")
    return "\n".join(lines)


def _tested(score: dict[str, Any] | None) -> str:
    if not score or score["rmse"] is None:
        return ""
    held = f"; its 90% interval held {score['coverage']:.0%} of them" if "coverage" in score else ""
    return f": RMSE {score['rmse']:.3g} on {count(score['rows'], 'test row')}{held}"
