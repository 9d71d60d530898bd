"""Where a model has grounds to speak: near the plant's data, where only the simulator went, or neither."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array

LABELS = np.array(["plant", "simulator", "outside"], dtype=object)
MARGIN = 0.1  # a region reaches this share beyond the rows that define it
SHRINKAGE = 1e-3  # no direction counts as narrower than √this of an input's own spread
LANDMARKS = 128
SMALLEST_REACH = 0.5  # standard deviations
BLOCKS = 5
CHUNK = 8192


@dataclass(frozen=True)
class Region:
    """Inside the range of each input, inside their joint ellipsoid, and not in a hole between the rows."""

    box: Array  # (2, inputs)
    centre: Array
    covariance: Array
    whitening: Array  # removes scale and correlation, so that length is Mahalanobis distance
    radius: float
    landmarks: Array  # whitened rows, spread over the region
    reach: float  # how far from the nearest landmark an unseen block of the rows lay

    @classmethod
    def around(cls, x: Array) -> Self:
        centre, span = x.mean(axis=0), np.ptp(x, axis=0)
        slack = 1e-6 * np.abs(centre) + 1e-12
        box = np.array([x.min(axis=0) - MARGIN * span - slack, x.max(axis=0) + MARGIN * span + slack])
        x = x[:: len(x) // 5000 + 1]
        covariance = np.atleast_2d(np.cov(x.T, bias=True))
        scale = np.sqrt(np.diag(covariance)) + slack
        values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
        whitening = vectors / np.sqrt(values + SHRINKAGE) / scale[:, None]
        white = (x - centre) @ whitening
        chosen = _far_apart(white)
        block = np.arange(len(x)) * BLOCKS // len(x)
        unseen = [
            _nearest(white[block == number], others)
            for number in np.unique(block)
            if len(others := white[chosen[block[chosen] != number]])
        ]
        reach = max(np.quantile(np.concatenate([[0], *unseen]), 0.99), _nearest(white, white[chosen]).max())
        radius = np.quantile(np.linalg.norm(white, axis=1), 0.995, method="higher")
        sizes = [float((1 + MARGIN) * max(size, SMALLEST_REACH)) for size in (radius, reach)]
        return cls(box, centre, covariance, whitening, sizes[0], white[chosen], sizes[1])

    def distance(self, x: Array) -> Array:
        """(rows,) at most 1 inside the region, and continuous, so that an optimiser can respect it."""
        white = (x - self.centre) @ self.whitening
        ellipsoid = np.sqrt(np.einsum("ij,ij->i", white, white)) / self.radius
        return np.maximum.reduce(
            [box_distance(self.box, x), ellipsoid, _nearest(white, self.landmarks) / self.reach]
        )


@dataclass(frozen=True)
class Domain:
    plant: Region
    simulated: Array | None = None  # (2, coordinates) the support set's ranges; None if the model uses none
    cases: Region | None = None  # an exported table need not fill those ranges
    case_columns: list[int] | None = None  # the coordinates that `cases` is over

    def simulator_distance(self, x: Array) -> Array:
        if self.simulated is None:
            return np.full(len(x), np.inf)
        distance = box_distance(self.simulated, x)
        return np.maximum(distance, self.cases.distance(x[:, self.case_columns])) if self.cases else distance

    def label(self, x: Array) -> Array:
        """(rows,) 'plant', 'simulator' or 'outside' for (rows, coordinates)."""
        return LABELS[
            np.where(self.plant.distance(x) <= 1, 0, np.where(self.simulator_distance(x) <= 1, 1, 2))
        ]


def box_distance(box: Array, x: Array) -> Array:
    return (np.abs(x - box.mean(axis=0)) / ((box[1] - box[0]) / 2 * (1 + 1e-9) + 1e-12)).max(axis=1)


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
