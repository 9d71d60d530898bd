"""Extend a few measurements to new conditions with the help of an approximate model.

The methods are those of Fonseca, Stuart, Oliveira and Lima (1999). With `fm` the approximate model,
`fi` the value measured at `ci`, and weights `wi ∝ 1/‖c − ci‖` that sum to 1:

    MST0   Σ wi fi
    MST1   Σ wi [fi + ∇fm(ci)·(c − ci)]
    MEM    fm(c) + Σ wi [fi − fm(ci)]
"""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

from simshot.data.rows import Array
from simshot.errors import unknown

Method = Literal["mst0", "mst1", "mem"]
METHODS: tuple[Method, ...] = get_args(Method)
Approximate = Callable[[Array], Array]

GRADIENT_STEP = 1e-4  # of an input's spread


def extend(
    method: Method, points: Array, measured_points: Array, measured: Array, approximate: Approximate
) -> Array:
    """(n, k) values at `points` (n, d), from `measured` (m, k) at `measured_points` (m, d).

    `approximate` maps (any, d) to (any, k). A measurement that is NaN, or at which the method needs a
    model that gives NaN, is left out for that output; an output with none left is NaN.
    """
    if method not in METHODS:
        raise unknown("extension", method, METHODS)
    points, measured_points = np.asarray(points, float), np.asarray(measured_points, float)
    spread = np.ptp(measured_points, axis=0)
    distance = _distances(points, measured_points, spread)
    if method == "mst0":
        return _weighted_mean(distance, measured)
    if method == "mem":
        return approximate(points) + _weighted_mean(distance, measured - approximate(measured_points))

    # Each measurement's tangent plane, as its height at the centre followed by its slopes.
    centre = measured_points.mean(axis=0)
    slopes = _gradients(approximate, measured_points, spread)
    heights = measured - np.einsum("mdk,md->mk", slopes, measured_points - centre)
    planes = np.concatenate([heights[:, None], slopes], axis=1)
    offsets = np.column_stack([np.ones(len(points)), points - centre])
    mean_planes = [
        _weighted_mean(distance, planes[..., output], together=True) for output in range(len(heights.T))
    ]
    return np.einsum("knd,nd->nk", mean_planes, offsets)


def _distances(points: Array, measured_points: Array, spread: Array) -> Array:
    """(n, m), with each input in units of its spread. An input that never varied says nothing of nearness."""
    squares = np.zeros((len(points), len(measured_points)))
    for column in np.flatnonzero(spread):
        squares += (np.subtract.outer(points[:, column], measured_points[:, column]) / spread[column]) ** 2
    return np.sqrt(squares)


def _weighted_mean(distance: Array, values: Array, together: bool = False) -> Array:
    """(n, k) inverse-distance means of the finite `values` (m, k); `together` drops whole rows."""
    known = np.isfinite(values)
    if together:
        known = known & known.all(axis=1, keepdims=True)
    weights = 1 / np.maximum(distance, 1e-150)  # a measurement at the point itself outweighs all others
    with np.errstate(invalid="ignore"):
        return weights @ np.where(known, values, 0.0) / (weights @ known)


def _gradients(approximate: Approximate, at: Array, spread: Array) -> Array:
    """(m, d, k) central differences, from one call of the model."""
    count, width = at.shape
    size = np.where(spread > 0, spread, np.abs(at).max(axis=0))
    step = GRADIENT_STEP * np.where(size > 0, size, 1.0)
    nudged = at[None, :, None] + np.array([np.diag(step), -np.diag(step)])[:, None]
    above, below = approximate(nudged.reshape(-1, width)).reshape(2, count, width, -1)
    return (above - below) / (2 * step[:, None])
