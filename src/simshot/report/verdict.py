"""The evidence behind the verdict, for the process engineer."""

from typing import Any

from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import Bullets, Section, Statement, amount, listed, number
from simshot.report.claims import constant_claim
from simshot.report.results import Results
from simshot.report.standing import (
    ENOUGH_SAMPLES,
    LEAST_COVERAGE,
    Accuracy,
    Standing,
    independent_test_samples,
)
from simshot.runtime.words import count

RULE = (
    "Do not use: nothing shows the model to be better than guessing the average. Use with care: there is "
    "drift, a bias of over half its error, ranges that are too narrow, an output that is untested or no "
    "better than a guess, too little evidence, a failed prediction, or latest conditions that it does not "
    "know. A bias or a narrow range counts only if chance would rarely give it."
)


def verdict(results: Results) -> Section:
    standing = Standing.of(results)
    statements = [
        Statement(f"{standing.grade}.", " ".join(standing.reasons), caution=standing.grade != "Use"),
        *(_error(results, output, score) for output, score in results.test_scores.items()),
        *(_bias(results, each) for each in standing.accuracies if each.bias),
        _unmeasured(results),
        *constant_claim(results),
        _coverage(results),
        _outside(results),
        _refit(results),
    ]
    return Section("The evidence", [*filter(None, statements), Bullets([("The rule.", RULE)], "note")])


def _bias(results: Results, accuracy: Accuracy) -> Statement:
    size = amount(abs(accuracy.bias), results.process.variables[accuracy.output].unit)
    answer = f"On the test rows it read {accuracy.output} {size} too {accuracy.side} on average."
    return Statement(answer, "That is more than chance explains.", caution=accuracy.is_biased)


def _error(results: Results, output: str, score: dict[str, Any]) -> Statement:
    if score["rmse"] is None:
        return Statement(f"It could not predict {output} on any test row.", caution=True)
    unit, r2 = results.process.variables[output].unit, score["r2"]
    explain = output == next(iter(results.test_scores))
    rmse, aad = (
        ("root mean square error (RMSE)", "average absolute deviation (AAD)") if explain else ("RMSE", "AAD")
    )
    detail = f"That is the {rmse} on {count(score['rows'], 'test row')}"
    if results.process.traits.measure == "aad" and score["aad"] is not None:
        detail += f"; the {aad} is {number(score['aad'], 3)}%"
    detail += "." if r2 is None else f"; R² is {r2:.3f}."
    if useless := r2 is not None and r2 <= 0:
        detail += " A constant, the mean of those rows, would have done as well or better."
    if score["failed"]:
        detail += f" It gave no prediction for {count(score['failed'], 'further row')}."
    answer = f"Its typical error in {output} is {amount(score['rmse'], unit)}."
    return Statement(answer, detail, useless or score["failed"] > 0)


def _unmeasured(results: Results) -> Statement | None:
    if not (outputs := [name for name in results.process.outputs if name not in results.test_scores]):
        return None
    detail = "There is no test measurement to compare with."
    return Statement(f"The error in {listed(outputs)} is unknown.", detail, caution=True)


def _coverage(results: Results) -> Statement:
    level = f"{INTERVAL_LEVEL:.0%}"
    shares = {name: score["coverage"] for name, score in results.test_scores.items() if "coverage" in score}
    if not shares:
        return Statement(f"The coverage of the {level} intervals could not be measured.", caution=True)
    held = listed(f"{share:.0%} for {name}" for name, share in shares.items())
    answer = f"The share of test measurements inside the {level} intervals was {held}."
    samples = {name: independent_test_samples(results, name) for name in shares}
    few = [name for name in shares if samples[name] < ENOUGH_SAMPLES]
    narrow = [name for name, share in shares.items() if share < LEAST_COVERAGE]
    detail = [f"For {listed(narrow)} they were too narrow."] if narrow else []
    if few:
        detail.append(
            "There are too few independent samples to know the true coverage: about "
            f"{listed(f'{samples[name]} for {name}' for name in few)}, where {ENOUGH_SAMPLES} are needed. "
            "Errors that follow each other in time, or share a run, count as fewer samples."
        )
    return Statement(answer, " ".join(detail), caution=bool(few or narrow))


def _outside(results: Results) -> Statement | None:
    counts = results.evaluation["domain"]
    if not (outside := counts.get("outside")):
        return None
    return Statement(
        f"{outside:,} of {count(sum(counts.values()), 'test row')} lay outside what the model knew.",
        " ".join(results.evaluation["departures"]),
        caution=True,
    )


def _refit(results: Results) -> Statement:
    if "update_test" in results.query_about:
        return Statement(
            "This model was updated, and no result has tested it since.",
            "The scores are of the model before that. `simshot check` tests this one on later results.",
        )
    if results.query_about["refit"]:
        return Statement(
            "The registered model was refitted with the held-out rows.",
            "The scores come from the fit before that, which never saw them.",
        )
    return Statement(
        "The registered model is the one that was tested.", "It was not refitted with the test rows."
    )
