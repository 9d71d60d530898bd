"""Choosing the samples that remove the most variance: a Bayesian I-optimal design (Cohn and others 1996).

How much a sample removes does not depend on its result, so a whole batch can be chosen at once. What one
sample has taught counts for no other, which is what makes the batch varied.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from simshot.data.rows import Array
from simshot.operating.planning.options import Options


@dataclass(frozen=True)
class Doubt:
    """Of one output. The aims are scaled so that their variances sum to their share of the whole error."""

    results: Array  # (samples, samples) the covariance of what would be measured
    with_aims: Array  # (samples, aims) its covariance with what is to be known

    def gains(self, taken: list[int]) -> Array:
        """(samples,) the variance of the aims that each would remove, after those `taken`."""
        whitening = self._whitening(taken)
        shared = self.results[:, taken] @ whitening.T
        left = self.with_aims - shared @ (whitening @ self.with_aims[taken])
        own = np.diag(self.results)
        return np.einsum("ij,ij->i", left, left) / np.maximum(own - (shared**2).sum(axis=1), 1e-9 * own)

    def removed(self, taken: list[int]) -> float:
        return float(((self._whitening(taken) @ self.with_aims[taken]) ** 2).sum())

    def _whitening(self, taken: list[int]) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.results[np.ix_(taken, taken)]))


def choose(
    doubts: Sequence[Doubt], options: Options, allowed: Array, count: int, apart: float = 0.0
) -> list[list[int]]:
    """The samples of `count` of the `allowed` (tests,), the most useful first.

    While they can, any two differ in some input by the share `apart` of its range among the tests.
    """
    x, gaps, chosen = options.places, np.where(allowed, np.inf, -1.0), list[list[int]]()
    for _ in range(count):
        chosen.append(_best_test(doubts, options, gaps >= min(apart, gaps.max()), list(chain(*chosen))))
        test = options.test[chosen[-1][0]]
        gaps = np.minimum(gaps, np.abs(x - x[test]).max(axis=1, initial=0))
        gaps[test] = -1.0
    return chosen


def _best_test(doubts: Sequence[Doubt], options: Options, allowed: Array, taken: list[int]) -> list[int]:
    test, samples_each = options.test, options.samples_each
    worth = np.where(allowed, np.bincount(test, _gains(doubts, taken)) / np.bincount(test), -np.inf)
    left, samples = np.flatnonzero(test == worth.argmax()).tolist(), list[int]()
    if len(left) <= samples_each:
        return left
    while len(samples) < samples_each:
        samples.append(left.pop(_gains(doubts, taken + samples)[left].argmax()))
    return sorted(samples)


def _gains(doubts: Sequence[Doubt], taken: list[int]) -> Array:
    return np.sum([doubt.gains(taken) for doubt in doubts], axis=0)
