"""The opening of the report: what a process engineer needs to know, in plain words."""

from collections.abc import Container
from typing import Any

import numpy as np

from simshot.data.correlation import independent_count
from simshot.fitting.validation import AVERAGE
from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import Section, Statement, amount, count, listed, number
from simshot.report.results import Results

CLEAR_GAP = 0.05  # validation errors that differ by a smaller share count as level
ENOUGH_SAMPLES = 30  # with fewer independent ones, a true 90% may well measure as 80% or 100%
LEAST_COVERAGE = 0.8


def verdict(results: Results) -> Section:
    statements = [
        _champion(results),
        *(_error(results, output, score) for output, score in results.test_scores.items()),
        _unmeasured(results),
        _simulator(results),
        _network(results),
        _coverage(results),
        _outside(results),
        _refit(results),
    ]
    return Section("Verdict", [statement for statement in statements if statement])


def _champion(results: Results) -> Statement:
    name, models = results.champion, results.selection["models"]
    contenders = sum(model["contender"] for model in models.values())
    detail = (
        f"Of {contenders} contenders, it had the lowest validation error."
        if contenders > 1
        else "It was the only contender."
    )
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
        weights = [table["rows"] for table in results.evaluation["findings"] if table["model"] == AVERAGE]
        words = f"a weighted average of {listed(row['model'] for row in weights[0])}"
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


def _simulator(results: Results) -> Statement:
    if results.support_about["source"] == "none":
        return Statement("There is no simulator.", "Every model learnt from the measurements alone.")
    # An average may mix both kinds, and gains from mixing alone, so it speaks for neither.
    uses = {name: each["uses_simulator"] for name, each in results.selection["models"].items()}
    uses.pop(AVERAGE, None)
    answers = (
        "The simulator helped.",
        "The simulator made no clear difference.",
        "The simulator misleads: a model that ignores it does better.",
    )
    sides = [name for name in uses if uses[name]], [name for name in uses if not uses[name]]
    return _contest(results, sides, "the simulator", answers)


def _network(results: Results) -> Statement:
    answers = (
        "The neural network earned its place.",
        "The neural network did not earn its place: a simpler model is as good.",
        "The neural network did not earn its place: a simpler model does better.",
    )
    kinds = {
        name: each["is_network"] for name, each in results.selection["models"].items() if name != AVERAGE
    }
    networks = [name for name in kinds if kinds[name]]
    contest = _contest(results, (networks, kinds.keys() - networks), "a network", answers)
    # A network that lost is a warning only to those who are given it.
    return Statement(contest.answer, contest.detail, contest.caution and results.champion in networks)


def _contest(
    results: Results, sides: tuple[Container[str], Container[str]], thing: str, answers: tuple[str, str, str]
) -> Statement:
    """The best model with `thing` against the best without. `answers` are for a win, a draw and a loss."""
    models = results.selection["models"]
    scored = [name for name in results.ranking if models[name]["loss"] is not None]
    first, second = (next((name for name in scored if name in side), None) for side in sides)
    if first is None or second is None:
        missing = "with" if first is None else "without"
        return Statement(
            f"Whether {thing} helps is not known.", f"No model {missing} {thing} was in the comparison."
        )
    ratio = _ratio(models[first]["loss"], models[second]["loss"])
    outcome = 0 if ratio < 1 - CLEAR_GAP else 2 if ratio > 1 + CLEAR_GAP else 1
    detail = (
        f"In validation, the best model with {thing} ({first}) had {_compared(ratio)} the best without "
        f"({second})."
    )
    measure, test = results.process.traits.measure, results.metrics["test"]
    pairs = [(test[first][output][measure], test[second][output][measure]) for output in results.test_scores]
    if ratios := [_ratio(*pair) for pair in pairs if None not in pair]:
        on_test = float(np.prod(ratios) ** (1 / len(ratios)))
        disagree = (outcome == 0 and on_test > 1) or (outcome == 2 and on_test < 1)
        opening = "The test rows disagree: there" if disagree else "On the test rows"
        detail += f" {opening} it had {_compared(on_test)} {second}."
    return Statement(answers[outcome], detail, caution=outcome == 2)


def _ratio(error: float, other: float) -> float:
    return (error + 1e-300) / (other + 1e-300)


def _compared(ratio: float) -> str:
    if ratio >= 2:
        return f"{number(ratio, 2)} times the error of"
    if abs(ratio - 1) < 0.005:
        return "the same error as"
    return f"{min(abs(ratio - 1), 0.99):.0%} {'less' if ratio < 1 else 'more'} error than"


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
        "Its predictions for such rows are extrapolations, and are marked so.",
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
