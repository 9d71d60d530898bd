"""The part of the space of inputs that some rows fill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array

MARGIN = 0.1  # a region reaches this share beyond the rows that define it
MINOR_SLACK = 2.0  # the box of a minor column is this many times as wide
SHRINKAGE = 1e-3  # no direction counts as narrower than √this of an input's own spread
LANDMARKS = 128
SMALLEST_REACH = 0.5  # standard deviations
BLOCKS = 5
CHUNK = 8192
NARROWEST_HOLE = 0.25  # of a column's range
HOLE_BY_CHANCE = 0.01
MOST_LEVELS = 6  # a column with so few values was set to them, and may be set between them


@dataclass(frozen=True)
class Region:
    """Inside each column's range and not in a hole of it, inside their joint ellipsoid, and near some row."""

    box: Array  # (2, columns)
    centre: Array
    covariance: Array
    whitening: Array  # removes scale and correlation, so that length is Mahalanobis distance
    radius: float
    landmarks: Array  # whitened rows, spread over the region
    reach: float  # how far from the nearest landmark an unseen block of the rows lay
    slack: Array | float = 1.0  # (columns,) how many times its box each may span
    holes: Sequence[tuple[int, float, float]] = ()  # a column, and the ends of a stretch of it with no row

    @classmethod
    def around(cls, x: Array, major: Array | None = None) -> Self:
        """Only the `major` columns are judged together: among hundreds, every row is odd in some way."""
        major = np.ones(x.shape[1], bool) if major is None else major
        box, holes = (
            box_around(x),
            [hole for column in np.flatnonzero(major).tolist() for hole in _holes(x, column)],
        )
        centre, x = x.mean(axis=0), x[:: len(x) // 5000 + 1]
        covariance = np.atleast_2d(np.cov(x.T, bias=True))
        scale = (np.sqrt(np.diag(covariance)) + _rounding(centre))[major]
        values, vectors = np.linalg.eigh(covariance[np.ix_(major, major)] / np.outer(scale, scale))
        whitening = np.zeros((len(major), len(scale)))
        whitening[major] = vectors / np.sqrt(values + SHRINKAGE) / scale[:, None]
        white = (x - centre) @ whitening
        chosen = _far_apart(white)
        squares = np.quantile((white**2).sum(axis=1), 0.995, method="higher")
        radius = np.sqrt(squares / max(1 - squares / len(x), 0.25))  # as if that row had not shaped the rest
        sizes = [float((1 + MARGIN) * max(size, SMALLEST_REACH)) for size in (radius, _reach(white, chosen))]
        slack = np.where(major, 1.0, MINOR_SLACK)
        return cls(box, centre, covariance, whitening, sizes[0], white[chosen], sizes[1], slack, holes)

    def distance(self, x: Array) -> Array:
        """(rows,) at most 1 inside the region, and continuous, so that an optimiser can respect it."""
        white = (x - self.centre) @ self.whitening
        ellipsoid = np.sqrt(np.einsum("ij,ij->i", white, white)) / self.radius
        apart = _nearest(white, self.landmarks) / self.reach
        return np.maximum.reduce([self.column_distances(x).max(axis=1), ellipsoid, apart])

    def column_distances(self, x: Array) -> Array:
        """(rows, columns) the same, for each column by itself."""
        distances = box_distances(self.box, x) / self.slack
        for column, low, high in self.holes:
            within = 2 - box_distances(np.array([low, high]), x[:, column])
            distances[:, column] = np.maximum(distances[:, column], within)
        return distances

    def oddest(self, x: Array) -> Array:
        """(rows,) the column that most puts each row outside."""
        alone, offset = self.column_distances(x), x - self.centre
        jointly = offset * (offset @ self.whitening @ self.whitening.T)
        return np.where(alone.max(axis=1) > 1, alone.argmax(axis=1), jointly.argmax(axis=1))


def box_around(x: Array) -> Array:
    margin = MARGIN * np.ptp(x, axis=0) + _rounding(x.mean(axis=0))
    return np.array([x.min(axis=0) - margin, x.max(axis=0) + margin])


def box_distances(box: Array, x: Array) -> Array:
    return np.abs(x - box.mean(axis=0)) / ((box[1] - box[0]) / 2 * (1 + 1e-9) + 1e-12)


def _rounding(centre: Array) -> Array:
    return 1e-6 * np.abs(centre) + 1e-12


def _holes(x: Array, column: int) -> list[tuple[int, float, float]]:
    """The gaps that chance would not leave: between two ways of operating, or out to a lone spike."""
    values = np.unique(x[:, column])
    if len(values) <= MOST_LEVELS:
        return []
    by_chance = 1 - (HOLE_BY_CHANCE / len(values)) ** (1 / (len(values) - 1))
    gaps = np.diff(values)
    wide = gaps > max(NARROWEST_HOLE, by_chance) * np.ptp(values)
    margin = MARGIN * gaps[~wide].sum()
    ends = zip(values[:-1][wide] + margin, values[1:][wide] - margin, strict=True)
    return [(column, float(low), float(high)) for low, high in ends]


def _reach(white: Array, chosen: Array) -> float:
    block = np.arange(len(white)) * BLOCKS // len(white)
    unseen = [
        _nearest(white[block == number], others)
        for number in np.unique(block)
        if len(others := white[chosen[block[chosen] != number]])
    ]
    return max(np.quantile(np.concatenate([[0], *unseen]), 0.99), _nearest(white, white[chosen]).max())


def _far_apart(points: Array) -> Array:
    """Indices of up to LANDMARKS points, each the farthest from those before it."""
    chosen, distance = [0], np.full(len(points), np.inf)
    while len(chosen) < LANDMARKS:
        distance = np.minimum(distance, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        if not distance.any():
            break
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


def _nearest(points: Array, landmarks: Array) -> Array:
    lengths, squared = (landmarks**2).sum(axis=1), np.einsum("ij,ij->i", points, points)
    for start in range(0, len(points), CHUNK):
        squared[start : start + CHUNK] += (lengths - points[start : start + CHUNK] @ (2 * landmarks.T)).min(
            axis=1
        )
    return np.sqrt(np.maximum(squared, 0))
