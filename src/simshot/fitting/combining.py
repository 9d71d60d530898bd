"""Averaging the contenders, in place of betting on the one that a few labels happen to favour.

A contender's weight is its plausibility times a likelihood of its validation errors. That likelihood counts
errors that follow each other as fewer samples, and is tempered, since no contender is the true model.
"""

from collections.abc import Mapping

import numpy as np

from simshot.data.correlation import independent_count
from simshot.data.rows import Array, Rows
from simshot.fitting.validation import Comparison, Validated
from simshot.models.average import AverageModel, average

AVERAGE = "average"
TEMPERING = 0.4
FEWEST_SAMPLES, MOST_SAMPLES = 4, 30  # however many labels agree, they are of one stretch of the plant's life
CAUTION = 0.3  # the share of a weight that one update leaves as it is
RESAMPLES = 200
SMALLEST_WEIGHT = 0.05  # of the largest: a member costs time at every prediction


def combined(comparison: Comparison, plausibility: Mapping[str, float]) -> Validated[AverageModel]:
    """The average of the contenders in `plausibility`. Each fold is judged with weights from the others."""
    parts, fold = [comparison.results[name] for name in plausibility], comparison.fold
    rows = comparison.labels(*plausibility)
    errors = np.array([part.held_out for part in parts])
    errors = (
        np.where(np.isfinite(errors), errors, _means(rows.targets)) - rows.targets
    )  # a blank guesses the mean
    if comparison.process.traits.has_memory:  # in a run's first rows, all suffer alike from its unknown past
        errors *= np.minimum((rows.position + 1) / comparison.process.memory_rows, 1)[:, None]
    prior = np.array(list(plausibility.values()))

    def weights_from(use: Array) -> Array:
        by_output = errors[:, use].transpose(2, 0, 1)
        return np.column_stack([_weights(each, rows.run[use], fold[use], prior) for each in by_output])

    held_out, variance = np.full((2, *rows.y.shape), np.nan)
    for number in range(fold.max() + 1):
        held = fold == number
        belief = average([part.belief(held) for part in parts], weights_from(~held))
        held_out[held], variance[held] = belief.mean, belief.variance
    weights = weights_from(fold >= 0)
    used = weights.sum(axis=1) > 0
    members = {name: part.model for name, part, use in zip(plausibility, parts, used, strict=True) if use}
    judged = np.all([part.judged for part in parts], axis=0)
    return Validated(AverageModel(comparison.process, members, weights[used]), held_out, variance, judged)


def reweighted(weights: Array, predicted: list[Array], rows: Rows) -> Array:
    """The (members, outputs) `weights`, moved by each member's (rows, outputs) predictions of new labels."""
    weights = weights.copy()
    for output, errors in enumerate((np.array(predicted) - rows.targets).transpose(2, 0, 1)):
        if (use := np.isfinite(errors).all(axis=0)).any():
            errors, costs = errors[:, use], (errors[:, use] ** 2).sum(axis=1) + 1e-300
            samples = _tempered_count(errors[costs.argmin()], rows.run[use], 0)
            odds = weights[:, output] * (costs.min() / costs) ** (TEMPERING * samples / 2)
            moved = (1 - CAUTION) * odds / (odds.sum() or 1) + CAUTION * weights[:, output]
            weights[:, output] = moved / moved.sum()
    return weights


def _tempered_count(errors: Array, run: Array, added: float) -> float:
    return 1 / (1 / (independent_count(errors, run) + added) + 1 / MOST_SAMPLES)


def _weights(errors: Array, run: Array, fold: Array, prior: Array) -> Array:
    """(contenders,) from their (contenders, rows) errors in one output, which are NaN where not measured."""
    weights = prior
    if (measured := np.isfinite(errors[0])).any():
        errors, run, fold = errors[:, measured], run[measured], fold[measured]
        best = (errors**2).sum(axis=1).argmin()
        samples = _tempered_count(errors[best], run, FEWEST_SAMPLES)
        # A Bayesian bootstrap of the folds, so that one odd fold does not decide (Yao and others 2018).
        by_fold = np.array([np.bincount(fold, each**2) for each in errors])
        totals = np.random.default_rng(0).exponential(size=(RESAMPLES, by_fold.shape[1])) @ by_fold.T + 1e-300
        odds = prior * (totals.min(axis=1, keepdims=True) / totals) ** (TEMPERING * samples / 2)
        weights = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0)
    weights = np.where(weights >= SMALLEST_WEIGHT * weights.max(), weights, 0)
    return weights / weights.sum()


def _means(y: Array) -> Array:
    return np.nansum(y, axis=0) / np.isfinite(y).sum(axis=0).clip(1)
