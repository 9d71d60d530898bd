"""A rough, quick model against which a label or an input can look wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.regression.estimate import BLOCK_ROWS
from simshot.regression.scaling import centre_and_scale

MOST_LABELS = 300
LENGTHS = (np.inf, 4.0, 1.5)  # in standard deviations, as a root mean square over the features
RIDGES = np.logspace(-5, 1.5, 14)


@dataclass(frozen=True)
class Yardstick:
    """Kernel ridge regression, linear plus smooth, with the settings that best predict labels left out."""

    centre: Array
    scale: Array
    points: Array
    length: float
    level: float
    weights: Array
    left_out: Array  # (rows,) each label's prediction from the others; NaN for an unlabelled row

    @classmethod
    def fit(cls, features: Array, y: Array) -> Self:
        labelled = np.flatnonzero(np.isfinite(y))
        used = labelled[:: -(-len(labelled) // MOST_LABELS)]
        centre, scale = centre_and_scale(features[used], features[used])
        points, level = (features[used] - centre) / scale, y[used].mean()
        options = []
        for length in LENGTHS:
            values, vectors = np.linalg.eigh(_similarity(points, points, length))
            shrinking = 1 / (np.maximum(values, 0)[:, None] + RIDGES)
            weights = vectors @ (shrinking * ((y[used] - level) @ vectors)[:, None])
            errors = weights / (vectors**2 @ shrinking)
            best = np.abs(errors).mean(axis=0).argmin()
            options.append((np.abs(errors[:, best]).mean(), length, weights[:, best], errors[:, best]))
        _, length, weights, errors = min(options, key=lambda option: option[0])
        fitted = cls(centre, scale, points, length, level, weights, np.full(len(y), np.nan))
        fitted.left_out[labelled] = fitted.predict(features[labelled])
        fitted.left_out[used] = y[used] - errors
        return fitted

    def predict(self, features: Array) -> Array:
        x = (features - self.centre) / self.scale
        blocks = np.array_split(x, len(x) // BLOCK_ROWS + 1)
        return self.level + np.concatenate(
            [_similarity(each, self.points, self.length) @ self.weights for each in blocks]
        )

    def error(self, y: Array) -> float:
        """The root mean square, on labels left out."""
        return float(np.sqrt(np.nanmean((y - self.left_out) ** 2)))


def _similarity(a: Array, b: Array, length: float) -> Array:
    products = a @ (b.T / a.shape[1])
    if length == np.inf:
        return products + 5
    near = products - (a**2).mean(axis=1)[:, None] / 2  # −(a − b)² / 2
    near -= (b**2).mean(axis=1) / 2
    return 4 * np.exp(near / length**2) + products + 1
