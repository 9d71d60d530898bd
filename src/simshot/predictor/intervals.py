"""90% intervals, from held-out errors and the spread between models."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from simshot.data.correlation import independent_count
from simshot.data.rows import Array, Rows

INTERVAL_LEVEL = 0.9
# The share of the error variance that grows with the prediction's square: from constant to relative errors.
RELATIVE_SHARES = np.array([0.0, 0.5, 0.9, 0.99, 0.999])
FEWEST_DEGREES = 2.0


@dataclass(frozen=True)
class Intervals:
    """Half-width = t · √(constant + relative · prediction² + spread²). Each field is (outputs,).

    Errors that follow each other in time, or share a run, count as fewer samples. Student's t with that many
    degrees of freedom widens the interval when the error's size is itself poorly known.
    """

    constant: Array
    relative: Array
    independent_samples: Array

    @classmethod
    def fit(cls, rows: Rows, held_out: Array) -> Self:
        fits = [
            _fit_output(y, predicted, rows.run)
            for y, predicted in zip(rows.targets.T, held_out.T, strict=True)
        ]
        return cls(*np.array(fits).T)

    @property
    def factor(self) -> Array:
        return stdtrit(np.maximum(self.independent_samples, FEWEST_DEGREES), (1 + INTERVAL_LEVEL) / 2)

    def half_width(self, predicted: Array, spread: Array) -> Array:
        """NaN for an output that was never measured: nothing is known of its error."""
        return self.factor * np.sqrt(self.constant + self.relative * predicted**2 + spread**2)


def _fit_output(measured: Array, predicted: Array, run: Array) -> tuple[float, float, float]:
    use = np.isfinite(measured - predicted)
    if not use.any():
        return np.nan, np.nan, 0.0
    errors, squares = (measured - predicted)[use], predicted[use] ** 2
    typical = squares.mean() or 1.0
    shapes = 1 - RELATIVE_SHARES[:, None] * (1 - squares / typical)
    variances = (errors**2 / shapes).mean(axis=1)
    best = (np.log(variances + 1e-300) + np.log(shapes).mean(axis=1)).argmin()  # the likeliest shape
    share, variance = RELATIVE_SHARES[best], variances[best]
    samples = independent_count(errors / np.sqrt(shapes[best]), run[use])
    return variance * (1 - share), variance * share / typical, samples
