"""The opening of the report: what a process engineer needs to know, in plain words."""

from typing import Any

import numpy as np

from simshot.data.correlation import independent_count
from simshot.fitting.combining import AVERAGE
from simshot.fitting.selection import set_aside_notes
from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import Section, Statement, amount, count, listed, number
from simshot.report.claims import claims
from simshot.report.results import Results

ENOUGH_SAMPLES = 30  # with fewer independent ones, a true 90% may well measure as 80% or 100%
LEAST_COVERAGE = 0.8


def verdict(results: Results) -> Section:
    statements = [
        _champion(results),
        *(_error(results, output, score) for output, score in results.test_scores.items()),
        _unmeasured(results),
        *claims(results),
        _set_aside(results),
        _coverage(results),
        _outside(results),
        _refit(results),
    ]
    return Section("Verdict", [statement for statement in statements if statement])


def _champion(results: Results) -> Statement:
    name, models = results.champion, results.selection["models"]
    contenders = sum(model["contender"] for model in models.values())
    detail = (
        f"Validation put it ahead of the other {count(contenders - 1, 'contender')}."
        if contenders > 1
        else "It was the only contender."
    )
    if name == AVERAGE:
        detail = "Each counts by its errors in validation, and those that use physics count for more."
    best = results.ranking[0]
    if beaten := not models[best]["contender"] and models[best]["loss"] < models[name]["loss"]:
        detail += f" The baseline {best} validated better, but baselines are never chosen."
    about = results.query_about
    detail += (
        f" It learnt from {count(about['train_labels'], 'measured row')} and was tested on "
        f"{about['test_labels']:,} others, which played no part in any choice."
    )
    words = ": ".join(filter(None, [name, models[name]["description"]]))
    if name == AVERAGE:
        weights = results.evaluation["findings"][0]["rows"]
        words = f"a weighted average of {listed(row['model'] for row in weights)}"
    return Statement(f"The chosen model is {words}.", detail, beaten)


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


def _set_aside(results: Results) -> Statement | None:
    if not (faults := results.evaluation["set_aside"]):
        return None
    answer = f"{count(len(faults), 'fault')} in the data played no part in the fit."
    return Statement(answer, " ".join(set_aside_notes(faults)), caution=True)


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


def independent_test_samples(results: Results, output: str) -> int:
    errors = results.measured(output) - results.predicted(output)
    use = np.isfinite(errors)
    return round(independent_count(errors[use], results.test.run[use]))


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
    if results.query_about["refit"]:
        return Statement(
            "The registered model was refitted with the held-out rows.",
            "The scores come from the fit before that, which never saw them.",
        )
    return Statement(
        "The registered model is the one that was tested.", "It was not refitted with the test rows."
    )
