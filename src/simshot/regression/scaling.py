"""Putting inputs on a common scale, and keeping a trend from running away beyond the labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array

WIDE_RATIO = 3.0  # of an input's highest value to its lowest, from which its logarithm is worth a look


@dataclass(frozen=True)
class Logarithms:
    """Takes the logarithm of each input that is positive, spans a wide range, and is less skewed that way."""

    floor: Array  # (inputs,) the lowest value seen; NaN for an input that stays as it is

    @classmethod
    def suiting(cls, x: Array) -> Self:
        low, high = x.min(axis=0), x.max(axis=0)
        wide = (low > 0) & (high > WIDE_RATIO * low)
        wide[wide] = _skew(np.log(x[:, wide])) < _skew(x[:, wide])
        return cls(np.where(wide, low, np.nan))

    def __call__(self, x: Array) -> Array:
        """Below the floor the logarithm goes on as a straight line, so that zero is no pole."""
        taken, x = np.isfinite(self.floor), x.copy()
        ratio = x[:, taken] / self.floor[taken]
        x[:, taken] = np.log(np.maximum(ratio, 1)) + np.minimum(ratio - 1, 0)
        return x


def _skew(x: Array) -> Array:
    standard = (x - x.mean(axis=0)) / x.std(axis=0)
    return np.abs((standard**2 * standard).mean(axis=0))  # NumPy is slow at cubes


def centre_and_scale(labelled: Array, everywhere: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of the labelled rows' features.

    A feature may move mostly between samples, and show at them only as a faint tail. It is not magnified
    much, and if the labels hardly see it its scale is infinite: its effect is unknown.
    """
    centre, seen, whole = labelled.mean(axis=0), labelled.std(axis=0), everywhere.std(axis=0)
    visible = seen > np.maximum(1e-9 * np.abs(centre), 0.01 * whole)
    return centre, np.where(visible, np.maximum(seen, 0.3 * whole), np.inf)


def reined_in(x: Array, box: Array, reach: float) -> Array:
    """`x` inside `box`. Beyond it, a straight line for about `reach` of its widths, and then a logarithm."""
    beyond = (x < box[0]) | (x > box[1])
    if not beyond.any():
        return x
    low, high = (np.broadcast_to(end, x.shape)[beyond] for end in box)
    inside, length, reined = np.clip(x[beyond], low, high), reach * (high - low) + 1e-12, x.copy()
    reined[beyond] = inside + length * np.arcsinh((x[beyond] - inside) / length)
    return reined
