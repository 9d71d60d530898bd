"""Use, use with care, or do not use: the rule, and what the test rows show of each output."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import bdtr, stdtrit

from simshot.data.correlation import independent_count
from simshot.data.rows import Array
from simshot.fitting.claims import CONSTANT
from simshot.fitting.contest import Contest, groups
from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import some
from simshot.report.claims import against_constant
from simshot.report.results import Results
from simshot.runtime.words import count

Grade = Literal["Use", "Use with care", "Do not use"]

BY_CHANCE = 0.05  # how often noise alone may pass for a bias, or for narrow intervals, in any of the outputs
WORTHWHILE, BY_FAR = 0.95, 0.5  # of a guess's error
LARGE_BIAS = 0.5  # of the typical error
LEAST_COVERAGE = 0.8
ENOUGH_SAMPLES = 30  # with fewer independent ones, a true 90% may well measure as 80% or 100%
FLATTERING = 1.5  # times the error on so small a test
FEWEST_SAMPLES = 10  # independent ones: with fewer, the error may well be 1.6 times what it seems


@dataclass(frozen=True)
class Accuracy:
    """Of one output, in its unit."""

    output: str
    error: float  # the RMSE on the test rows
    guess_error: float  # the same for a constant
    wider_error: float  # the RMSE in validation, where a small test flatters the model; otherwise zero
    bias: float  # predicted less measured; zero unless it exceeds the noise
    coverage: float  # NaN if there were no intervals
    too_narrow: bool  # beyond the noise
    samples: float  # independent ones, in validation and test together

    @classmethod
    def of(cls, results: Results, output: str) -> Self:
        score, chance = results.test_scores[output], BY_CHANCE / len(results.test_scores)
        measured = results.measured(output)
        errors = results.predicted(output) - measured
        use = np.isfinite(errors)
        coverage, tested = score.get("coverage", np.nan), independent_test_samples(results, output)
        unlikely = bdtr(np.ceil(coverage * tested), tested, INTERVAL_LEVEL) < chance
        validated = results.metrics["validation"][results.champion].get(output, {}).get("rmse") or 0.0
        is_flattered = tested < ENOUGH_SAMPLES and validated > FLATTERING * score["rmse"]
        return cls(
            output=output,
            error=score["rmse"],
            guess_error=float(np.sqrt(np.mean((measured[use] - _usual(results, output)) ** 2))),
            wider_error=validated * is_flattered,
            bias=_bias(errors[use], groups(results.process, results.test)[use], chance),
            coverage=coverage,
            too_narrow=bool(coverage < LEAST_COVERAGE and unlikely),
            samples=tested + results.evaluation["independent_samples"][output],
        )

    @property
    def side(self) -> str:
        return "high" if self.bias > 0 else "low"

    @property
    def is_biased(self) -> bool:
        return abs(self.bias) > LARGE_BIAS * self.error


@dataclass(frozen=True)
class Standing:
    grade: Grade
    reasons: list[str]  # a sentence each, the weightiest first
    accuracies: list[Accuracy]  # of the outputs that could be scored

    @classmethod
    def of(cls, results: Results) -> Self:
        scored = [name for name, score in results.test_scores.items() if score["rmse"] is not None]
        accuracies = [Accuracy.of(results, name) for name in scored]
        if not scored:
            return cls(
                "Do not use", ["The model could not predict any of the results kept back to test it."], []
            )
        outcome = against_constant(results)
        unproven = [each.output for each in accuracies if not _beats_guessing(results, each)]
        if outcome == "better" and len(scored) == 1:
            unproven = []  # of several outputs, that claim is for all together, and may hide a poor one
        is_hopeless = outcome == "worse" or (outcome != "better" and unproven == scored)
        if is_hopeless or results.champion == CONSTANT:
            how = "worse than" if outcome == "worse" else "not clearly better than"
            remedy = "It needs more results, or inputs that tell more."
            return cls(
                "Do not use",
                [f"The model is {how} guessing the average, so do not rely on it. {remedy}"],
                accuracies,
            )
        doubts = ["The model seems to beat guessing the average, but that is not proven."] * (
            outcome == "level"
        )
        if doubts := doubts + _doubts(results, accuracies, unproven):
            return cls("Use with care", doubts, accuracies)
        reason = "The model predicts clearly better than guessing the average, and shows no large bias."
        return cls("Use", [reason], accuracies)


def independent_test_samples(results: Results, output: str) -> int:
    errors = results.measured(output) - results.predicted(output)
    use = np.isfinite(errors)
    return round(independent_count(errors[use], results.test.run[use]))


def _doubts(results: Results, accuracies: list[Accuracy], unproven: list[str]) -> list[str]:
    scored = [each.output for each in accuracies]
    about_outputs = {
        "For {}, the model is not clearly better than guessing the average.": unproven,
        "The model tends to read {} too high.": [
            each.output for each in accuracies if each.is_biased and each.bias > 0
        ],
        "The model tends to read {} too low.": [
            each.output for each in accuracies if each.is_biased and each.bias < 0
        ],
        "The model's ranges for {} are too narrow.": [each.output for each in accuracies if each.too_narrow],
        "There are too few independent results to be sure of the error in {}.": [
            each.output for each in accuracies if each.samples < FEWEST_SAMPLES
        ],
        "No measurement has tested {}.": [name for name in results.process.outputs if name not in scored],
    }
    doubts = ["The plant has drifted, and may again: keep checking the model."] * bool(results.drift)
    doubts += [sentence.format(some(names)) for sentence, names in about_outputs.items() if names]
    if failed := max(score["failed"] for score in results.test_scores.values()):
        doubts.append(f"The model gave no prediction for {count(failed, 'test result')}.")
    if results.advice["domain"] == "outside":
        doubts.append("The plant's latest conditions lie outside all that the model has learnt from.")
    return doubts


def _beats_guessing(results: Results, accuracy: Accuracy) -> bool:
    """Validation or the test shows it beyond the noise, or both show it by far; and the test agrees."""
    output, contests = accuracy.output, []
    tested = results.test, results.measured(output), results.predicted(output)
    for rows, measured, predicted in filter(None, [tested, results.left_out(output)]):
        errors = np.abs([predicted - measured, _usual(results, output) - measured])
        ours, theirs = errors[..., None] / (accuracy.guess_error or 1.0)
        contests.append(Contest.between(ours, theirs, groups(results.process, rows)))
    is_shown = any(each.high < 1 for each in contests) or all(each.ratio < BY_FAR for each in contests)
    return is_shown and accuracy.error < WORTHWHILE * accuracy.guess_error


def _usual(results: Results, output: str) -> float:
    """The constant baseline's guess. Without it the median serves, since these rows are not screened."""
    column = results.process.outputs.index(output)
    guesses = results.rivals.get(CONSTANT, results.train.y)[:, column]
    return float(np.nanmedian(guesses)) if np.isfinite(guesses).any() else np.nan


def _bias(errors: Array, group: Array, chance: float) -> float:
    """The mean error, if Student's test tells it from zero. Rows of one `group` are one observation."""
    index = np.unique(group, return_inverse=True)[1]
    means = np.bincount(index, errors) / np.bincount(index)
    samples = independent_count(means - means.mean(), np.zeros(len(means)))
    if samples < 2:
        return 0.0
    margin = stdtrit(samples - 1, 1 - chance / 2) * means.std() / np.sqrt(samples - 1)
    return float(errors.mean()) if abs(means.mean()) > margin else 0.0
