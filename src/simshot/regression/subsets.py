"""Linear regression on a few of many features, averaged over which few they are.

Forward selection bets on one subset, and with correlated features many fit equally well. Here a Gibbs sampler
visits the subsets in proportion to their probability. Each of a few slots holds one feature or none, and a
slot's every option is scored at once, with the weights and the noise integrated out.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import betaln

from simshot.data.rows import Array
from simshot.regression.estimate import Estimate, products
from simshot.regression.scaling import centre_and_scale, reined_in

SWEEPS, WARM_UP = 40, 8
USUAL_SIZE = 2  # features in a subset, before any label is seen
SIGNAL_RATIOS = 0.5 * 5.0 ** np.arange(6)  # a weight's variance over the noise's: each is as likely
REACH = 1.0
EMPTY = -1


@dataclass(frozen=True)
class Subsets:
    centre: Array
    scale: Array
    box: Array
    level: float
    weights: Array  # (features,) for standardised features, in the target's unit
    doubts: Array  # (features, any) a factor of the weights' covariance
    noise: float
    inclusion: Array  # (features,) the probability that each matters

    @classmethod
    def fit(cls, features: Array, y: Array, most: int, seed: int) -> Self:
        """`y` is NaN where it is not measured. Such rows only scale the features."""
        labelled = np.isfinite(y)
        if not labelled.any():
            raise FloatingPointError("no label of an output is left to learn from")
        centre, scale = centre_and_scale(features[labelled], features)
        x, level, spread = (features[labelled] - centre) / scale, y[labelled].mean(), y[labelled].std() or 1.0
        sampler = _Sampler(x, (y[labelled] - level) / spread, most, np.random.default_rng(seed))
        weights, covariances, noises = zip(*[sampler.sweep() for _ in range(SWEEPS)][WARM_UP:], strict=True)
        visited = np.flatnonzero(np.any(weights, axis=0))
        covariance = np.zeros((len(centre),) * 2)
        for subset, within in covariances:
            covariance[subset[:, None], subset] += within / len(weights)
        deviations = (weights - np.mean(weights, axis=0))[:, visited]
        values, vectors = np.linalg.eigh(
            covariance[np.ix_(visited, visited)] + deviations.T @ deviations / len(weights)
        )
        doubts = np.zeros((len(centre), len(visited)))
        doubts[visited] = spread * vectors * np.sqrt(np.maximum(values, 0))
        noise = spread**2 * np.mean(noises) * (1 + 1 / len(x))
        box, inclusion = np.array([x.min(axis=0), x.max(axis=0)]), np.not_equal(weights, 0).mean(axis=0)
        return cls(centre, scale, box, level, spread * np.mean(weights, axis=0), doubts, noise, inclusion)

    def estimate(self, features: Array, index: Array, joint: bool) -> Estimate:
        free = (features[index] - self.centre) / self.scale
        x = reined_in(free, self.box, REACH)
        doubts = np.column_stack([x @ self.doubts, (free - x) @ self.weights])  # the trend may also go on
        return Estimate(self.level + x @ self.weights, products(doubts, joint), np.full(len(x), self.noise))


class _Sampler:
    def __init__(self, x: Array, y: Array, most: int, rng: np.random.Generator) -> None:
        both = np.column_stack([x, y])
        self.gram, self.rng = both.T @ both, rng
        self.count, self.features = x.shape
        self.slots = [EMPTY] * min(most, self.features, self.count // 2)
        self.ratio = SIGNAL_RATIOS[2]
        # A beta-binomial prior on the size. An added feature could have gone into any of the empty slots.
        sizes = np.arange(len(self.slots) + 1)
        prior = betaln(1 + sizes, max(self.features / USUAL_SIZE, 1) + self.features - sizes)
        self.adding = np.diff(prior) - np.log(len(self.slots) - sizes[:-1])
        # The chain keeps returning to the same few subsets.
        self.options, self.fits = cache(self._options), cache(self._fits)

    def sweep(self) -> tuple[Array, tuple[Array, Array], float]:
        """The weights of a new subset, their covariance, and the noise's variance."""
        for slot in range(len(self.slots)):
            self.slots[slot] = EMPTY
            chosen = self._draw(self.options(self._subset(), self.ratio))
            self.slots[slot] = EMPTY if chosen == self.features else chosen
        subset = np.array(self._subset(), int)
        chances, inverses, left = self.fits(self._subset())
        best = self._draw(chances)
        self.ratio, noise = SIGNAL_RATIOS[best], left[best] / max(self.count - 3, 1)
        weights = np.zeros(self.features)
        weights[subset] = inverses[best] @ self.gram[subset, -1]
        return weights, (subset, noise * inverses[best]), noise

    def _subset(self) -> tuple[int, ...]:
        return tuple(sorted(self.slots)[self.slots.count(EMPTY) :])

    def _fits(self, members: tuple[int, ...]) -> tuple[Array, Array, Array]:
        """For each signal ratio: the cumulative odds, the weights' inverse precision, and what they leave."""
        subset = np.array(members, int)
        values, vectors = np.linalg.eigh(self.gram[subset][:, subset])
        precisions = np.maximum(values, 0) + 1 / SIGNAL_RATIOS[:, None]
        explained = ((self.gram[subset, -1] @ vectors) ** 2 / precisions).sum(axis=1)
        left = np.maximum(self.gram[-1, -1] - explained, 1e-12)
        volume = np.log(precisions * SIGNAL_RATIOS[:, None]).sum(axis=1)
        inverses = vectors / precisions[:, None] @ vectors.T
        return _cumulative(-(volume + self.count * np.log(left)) / 2), inverses, left

    def _options(self, members: tuple[int, ...], ratio: float) -> Array:
        """(features + 1,) the cumulative odds of adding each feature to a subset, and of adding none."""
        subset, left, overlap = np.array(members, int), self.gram.diagonal(), self.gram[-1]
        if members:  # only what they leave of each column counts
            rows = self.gram[subset]
            within = rows[:, subset]
            within.flat[:: len(subset) + 1] += 1 / ratio
            shares = lapack.dposv(within, rows)[1]
            left, overlap = left - (rows * shares).sum(axis=0), overlap - rows[:, -1] @ shares
        precision = np.maximum(left, 0) + 1 / ratio
        explained, price = overlap**2 / precision, np.log(precision * ratio) / 2 - self.adding[len(subset)]
        explained[-1] = price[-1] = 0  # the target's own column stands for adding none
        logs = -self.count / 2 * np.log(np.maximum(left[-1] - explained, 1e-12)) - price
        logs[subset] = -np.inf
        return _cumulative(logs)

    def _draw(self, cumulative: Array) -> int:
        return int(cumulative.searchsorted(self.rng.random() * cumulative[-1], side="right"))


def _cumulative(logs: Array) -> Array:
    return np.exp(logs - logs.max()).cumsum()
