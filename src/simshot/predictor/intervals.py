"""From the variance that a model states to a 90% interval that holds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from simshot.data.correlation import independent_count
from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief
from simshot.regression.estimate import Estimate

INTERVAL_LEVEL = 0.9
FEWEST_DEGREES = 2.0
OWN_SAMPLES = 4  # what a model's own account of its error is worth, beside the errors of validation
MANY_CURVES = 10  # with so many, a fold lacks too little to err much more than the model


@dataclass(frozen=True)
class Intervals:
    """Half-width = t · √(inflation · stated variance + level). Each field is (outputs,).

    Errors that follow each other in time, or share a run, count as fewer samples. Student's t widens the
    interval when the error's size is itself poorly known.
    """

    inflation: Array
    level: Array  # the variance of the mean error, which few independent labels leave open
    degrees: Array
    independent_samples: Array

    @classmethod
    def fit(
        cls, rows: Rows, held_out: Array, variance: Array, is_own: bool, whole_runs: bool = False
    ) -> Self:
        """The variance `is_own` if the model stated it before it saw those errors.

        If many `whole_runs` were left out in turn, each was a trial of just what the model is for. Their
        errors then count in full, and the model's own account for nothing.
        """
        fits = []
        for errors, stated in zip((rows.targets - held_out).T, variance.T, strict=True):
            standardised = errors / np.sqrt(np.fmax(stated, 1e-300))
            if not (known := np.isfinite(standardised)).any():
                fits.append((1.0, 0.0, 0.0, 0.0))
                continue
            samples = independent_count(standardised[known], rows.run[known])
            in_full = whole_runs and len(np.unique(rows.run[known])) >= MANY_CURVES
            own = 0 if in_full else OWN_SAMPLES
            excess = (own + samples * _variance(standardised[known])) / (own + samples)
            # Validation stays among the labels: it can show that a model is too sure, but not the opposite.
            inflation = max(excess, 1.0)
            if is_own:
                if not in_full:  # half-way: the folds lacked labels that the model has, and erred the more
                    inflation = np.sqrt(inflation)
                level = _variance(errors[known]) / samples
                fits.append((inflation, level, samples + own, samples))
            else:
                fits.append((inflation, 0.0, samples, samples))
        return cls(*np.array(fits).T)

    def widened(self, belief: Belief) -> Belief:
        parts = zip(belief.outputs, self.inflation, self.level, strict=True)
        return Belief([Estimate(e.mean, e.lasting * by + level, e.passing * by) for e, by, level in parts])

    def widened_variance(self, variance: Array) -> Array:
        """The same for (rows, outputs) variances, and never quite zero."""
        return np.maximum(variance * self.inflation + self.level, 1e-300)

    def stated_variance(self, widened: Array) -> Array:
        """The other way."""
        return np.maximum(widened - self.level, 1e-9 * widened) / self.inflation

    @property
    def usable_degrees(self) -> Array:
        return np.maximum(self.degrees, FEWEST_DEGREES)

    @property
    def factor(self) -> Array:
        return stdtrit(self.usable_degrees, (1 + INTERVAL_LEVEL) / 2)

    @property
    def measured(self) -> Array:
        """Of an output that never was, nothing is known of the error."""
        return self.independent_samples > 0


def interval_scores(measured: Array, low: Array, high: Array) -> dict[str, float]:
    """Coverage, mean width, and the interval score (Gneiting and Raftery 2007), in which width has a cost."""
    use = np.isfinite(measured) & np.isfinite(low)
    if not use.any():
        return {}
    measured, low, high = measured[use], low[use], high[use]
    miss = np.maximum(low - measured, 0) + np.maximum(measured - high, 0)
    return {
        "coverage": float(np.mean(miss == 0)),
        "width": float(np.mean(high - low)),
        "interval_score": float(np.mean(high - low + 2 / (1 - INTERVAL_LEVEL) * miss)),
    }


def _variance(errors: Array) -> float:
    """Of the normal law with the same 90% range, which one wild error hardly moves."""
    return float(np.quantile(np.abs(errors), INTERVAL_LEVEL) / ndtri((1 + INTERVAL_LEVEL) / 2)) ** 2
