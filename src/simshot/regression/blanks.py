"""Estimating an input that is blank from the row's other inputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array


@dataclass(frozen=True)
class Filler:
    """The inputs are taken to be jointly normal."""

    centre: Array
    scale: Array
    precision: Array  # of the standardised inputs
    box: Array  # (2, inputs) no estimate leaves it

    @classmethod
    def of(cls, x: Array) -> Self:
        """Every column of `x` must have some value."""
        known = np.isfinite(x)
        centre, scale = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
        standard = np.where(known, x - centre, 0) / np.where(scale > 0, scale, 1) / np.sqrt(known.sum(axis=0))
        doubt = x.shape[1] / sum(x.shape)  # correlations from few rows are mostly chance
        correlation = (1 - doubt) * standard.T @ standard
        np.fill_diagonal(correlation, 1)
        return cls(
            centre, scale, np.linalg.inv(correlation), np.array([np.nanmin(x, axis=0), np.nanmax(x, axis=0)])
        )

    def fill(self, x: Array) -> tuple[Array, Array]:
        """`x` without blanks, and the standard deviation of each value: zero where it was given."""
        blank, filled, doubt = np.isnan(x), x.copy(), np.zeros(x.shape)
        lacking = np.flatnonzero(blank.any(axis=1))
        patterns, pattern_of = np.unique(blank[lacking], axis=0, return_inverse=True)
        for number, missing in enumerate(patterns):
            rows = lacking[pattern_of == number]
            standard = np.nan_to_num(np.clip(x[rows], *self.box) - self.centre) / np.where(
                self.scale > 0, self.scale, 1
            )
            covariance = np.linalg.inv(self.precision[np.ix_(missing, missing)])
            estimate = self.centre[missing] - self.scale[missing] * (
                standard @ self.precision[:, missing] @ covariance
            )
            filled[np.ix_(rows, missing)] = np.clip(estimate, *self.box[:, missing])
            doubt[np.ix_(rows, missing)] = self.scale[missing] * np.sqrt(np.diag(covariance))
        return filled, doubt

    def guesses(self, x: Array, pairs: int) -> Array:
        """(2 × pairs, rows, inputs) likely values of `x`, on both sides of the estimate."""
        filled, doubt = self.fill(x)
        shifts = np.random.default_rng(0).standard_normal((pairs, 1, x.shape[1]))
        shifts = np.vstack([shifts, -shifts]) / np.sqrt((shifts**2).mean(axis=0))
        return np.where(np.isnan(x), np.clip(filled + doubt * shifts, *self.box), x)
