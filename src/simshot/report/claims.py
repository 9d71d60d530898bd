"""Whether the model beats a constant, and whether the simulator or a network helped, beyond the noise."""

from typing import Any, Literal

import numpy as np

from simshot.report.blocks import Statement
from simshot.report.results import Results

Outcome = Literal["better", "level", "worse"]

SIMULATOR = {
    "better": "The simulator helped.",
    "level": "The simulator made no clear difference.",
    "worse": "The simulator misleads: a model that ignores it does better.",
}
NETWORK = {
    "better": "The neural network earned its place.",
    "level": "The neural network did not earn its place: a simpler model may be as good.",
    "worse": "The neural network did not earn its place: a simpler model does better.",
}


def claims(results: Results) -> list[Statement]:
    found, statements = results.selection["claims"], []
    if found["constant"]:
        outcome, detail = _weighed(results, found["constant"])
        if outcome != "better":
            how = "worse than" if outcome == "worse" else "not clearly better than"
            answer = f"The model is {how} a constant, so do not rely on it."
            return [Statement(answer, detail, caution=True)]  # nothing has then helped
    if results.support_about["source"] == "none":
        statements.append(
            Statement("There is no simulator.", "Every model learnt from the measurements alone.")
        )
    elif found["simulator"]:
        outcome, detail = _weighed(results, found["simulator"])
        statements.append(Statement(SIMULATOR[outcome], detail, caution=outcome == "worse"))
    else:
        detail = "The comparison needs a model with it and a model without."
        statements.append(Statement("Whether the simulator helps is not known.", detail))
    if found["network"]:
        outcome, detail = _weighed(results, found["network"])
        is_given_one = results.selection["models"][results.champion]["is_network"]
        statements.append(Statement(NETWORK[outcome], detail, caution=outcome == "worse" and is_given_one))
    return statements


def _weighed(results: Results, claim: dict[str, Any]) -> tuple[Outcome, str]:
    """A difference counts if its whole range says so in validation, and the test rows do not reverse it."""
    first, second, high = claim["first"], claim["second"], claim["high"] or np.inf
    outcome: Outcome = "better" if high < 1 else "worse" if claim["low"] > 1 else "level"
    within = f"90% range {claim['low']:.0%} to {high:.0%}" if high < 100 else "too few rows for a range"
    detail = f"In validation, {first} had {claim['ratio']:.0%} of the error of {second} ({within})."
    if (on_test := _test_ratio(results, first, second)) is not None:
        if (outcome == "better" and on_test > 1) or (outcome == "worse" and on_test < 1):
            return "level", f"{detail} The test rows disagree: there it had {on_test:.0%}."
        detail += f" On the test rows it had {on_test:.0%}."
    return outcome, detail


def _test_ratio(results: Results, first: str, second: str) -> float | None:
    measure, test = results.process.traits.measure, results.metrics["test"]
    pairs = [(test[first][output][measure], test[second][output][measure]) for output in results.test_scores]
    ratios = [(ours + 1e-300) / (theirs + 1e-300) for ours, theirs in pairs if None not in (ours, theirs)]
    return float(np.prod(ratios) ** (1 / len(ratios))) if ratios else None
