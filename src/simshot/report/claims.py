"""Whether the model beats a constant, and whether the simulator or a network helped, beyond the noise."""

from typing import Any, Literal

import numpy as np

from simshot.report.blocks import Statement
from simshot.report.results import Results

Outcome = Literal["better", "level", "worse"]

CONSTANT = {
    "better": "The model is clearly better than a constant.",
    "level": "This comparison does not show it to be clearly better than a constant.",
    "worse": "The model is worse than a constant.",
}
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


def against_constant(results: Results) -> Outcome | None:
    """None if no constant was compared."""
    claim = results.selection["claims"]["constant"]
    return _weighed(results, claim)[0] if claim else None


def constant_claim(results: Results) -> list[Statement]:
    if not (claim := results.selection["claims"]["constant"]):
        return []
    outcome, detail = _weighed(results, claim)
    return [Statement(CONSTANT[outcome], detail, caution=outcome != "better")]


def simulator_claim(results: Results) -> list[Statement]:
    if results.support_about["source"] == "none":
        return [Statement("There is no simulator.", "Every model learnt from the measurements alone.")]
    if _is_useless(results):
        return []
    if not (claim := results.selection["claims"]["simulator"]):
        detail = "The comparison needs a model with it and a model without."
        return [Statement("Whether the simulator helps is not known.", detail)]
    outcome, detail = _weighed(results, claim)
    return [Statement(SIMULATOR[outcome], detail, caution=outcome == "worse")]


def network_claim(results: Results) -> list[Statement]:
    if _is_useless(results) or not (claim := results.selection["claims"]["network"]):
        return []
    outcome, detail = _weighed(results, claim)
    is_given_one = results.selection["models"][results.champion]["is_network"]
    return [Statement(NETWORK[outcome], detail, caution=outcome == "worse" and is_given_one)]


def _is_useless(results: Results) -> bool:
    """Nothing has then helped."""
    return against_constant(results) in ("level", "worse")


def _weighed(results: Results, claim: dict[str, Any]) -> tuple[Outcome, str]:
    """A difference counts if its whole range says so in validation, and the test rows do not reverse it."""
    first, second, high = claim["first"], claim["second"], claim["high"] or np.inf
    outcome: Outcome = "better" if high < 1 else "worse" if claim["low"] > 1 else "level"
    within = f"90% range {claim['low']:.0%} to {high:.0%}" if high < 100 else "too few rows for a range"
    detail = (
        f"This compares {results.in_words(first)} with {results.in_words(second)}. In validation, the first "
        f"had {claim['ratio']:.0%} of the error of the second ({within}), by mean absolute error with the "
        "largest errors capped."
    )
    if (on_test := _test_ratio(results, first, second)) is not None:
        share = f"it had {on_test:.0%}, by {results.process.traits.measure.upper()}"
        if (outcome == "better" and on_test > 1) or (outcome == "worse" and on_test < 1):
            return "level", f"{detail} The test rows disagree: there {share}."
        detail += f" On the test rows {share}."
    return outcome, detail


def _test_ratio(results: Results, first: str, second: str) -> float | None:
    measure, test = results.process.traits.measure, results.metrics["test"]
    pairs = [(test[first][output][measure], test[second][output][measure]) for output in results.test_scores]
    ratios = [(ours + 1e-300) / (theirs + 1e-300) for ours, theirs in pairs if None not in (ours, theirs)]
    return float(np.prod(ratios) ** (1 / len(ratios))) if ratios else None
