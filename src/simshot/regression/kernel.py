"""The Gaussian process's covariance: what lasts, and what will not repeat.

    lasting   s s' (1 + impulse responses + Matérn 5/2 of the state + a bend of the base)
    passing   t t' (drift in time + an offset for each run + noise) + the unknown past of a run
              + s s' (for each curve, its own Matérn 5/2)

`s` and `t` are powers of the base's size, so an error may be anything from a sum to a factor. Each impulse
response is a sum of moving means with independent weights that fade with the span: the stable-spline prior of
Pillonetto and De Nicolao (2010), with a rise that allows for a dead time.

A measured curve is smooth, and so is its whole departure from its neighbours. Without a part of its own for
that, the lasting Matérn would take up each curve's luck, and pass it on to conditions nearby.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simshot.data.rows import Array
from simshot.regression.terms import Terms


@dataclass(frozen=True)
class Kernel:
    """Variances are shares of the scaled target's."""

    spans: Array
    trends: Array  # (columns,) the variance of each column's linear effect
    stretches: Array  # (features,) one over the squared length in which the smooth part changes
    smooth: float
    bend: float
    bend_length: float
    fade_rows: float
    rise: float
    lasting_growth: float  # by this factor `s` grows when the base grows by e
    passing_growth: float
    drift: float
    drift_s: float
    run_offset: float
    noise: float
    start: float
    run_shape: float = 0.0  # only for curves

    @cached_property
    def span_weights(self) -> Array:
        """(spans,) each moving mean's share of a linear effect's variance."""
        if len(self.spans) == 1:
            return np.ones(1)
        logs = self.rise * np.log(self.spans) - self.spans / self.fade_rows + np.log(np.gradient(self.spans))
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    @cached_property
    def _deviations(self) -> Array:
        """(spans, columns) of each moving mean's weight."""
        return np.sqrt(np.outer(self.span_weights, self.trends))

    def linear_features(self, terms: Terms) -> Array:
        """(rows, spans × columns), whose weights are standard normal."""
        return (terms.trend * self._deviations).reshape(len(terms.base), -1)

    def distances(self, a: Terms, b: Terms) -> Array:
        """(a, b) √5 times the distance between states, in lengths of the smooth part."""
        left, right = (terms.state * np.sqrt(5 * self.stretches) for terms in (a, b))
        # a² − 2ab + b², as one product
        left = np.column_stack([left, (left**2).sum(axis=1), np.ones(len(left))])
        right = np.column_stack([-2 * right, np.ones(len(right)), (right**2).sum(axis=1)])
        squares = left @ right.T
        return np.sqrt(np.abs(squares, out=squares), out=squares)

    def bend_gaps(self, a: Terms, b: Terms) -> Array:
        """(a, b) the squared gap between the bases, in lengths of the bend."""
        gaps = np.subtract.outer(a.base / self.bend_length, b.base / self.bend_length)
        return np.square(gaps, out=gaps)

    def lasting(self, a: Terms, b: Terms) -> Array:
        """(a, b)"""
        features = self.linear_features(a)
        covariance = features @ (features if b is a else self.linear_features(b)).T
        covariance += 1
        if self.smooth:
            covariance += self.smooth_part(self.distances(a, b))[0]
        if self.bend:
            covariance += self.bend_part(self.bend_gaps(a, b))
        if a.level.any() or b.level.any():
            covariance *= (self.lasting_growth**a.level)[:, None]
            covariance *= self.lasting_growth**b.level
        return covariance

    def smooth_part(self, distance: Array) -> tuple[Array, Array]:
        """With its factor smooth · exp(−distance), which derivatives need too."""
        decay = np.log(self.smooth) - distance
        return matern(distance, np.exp(decay, out=decay)), decay

    def bend_part(self, gaps: Array) -> Array:
        part = gaps * -0.5
        part += np.log(self.bend)
        return np.exp(part, out=part)

    def lasting_variance(self, terms: Terms) -> Array:
        linear = (terms.trend**2 @ self.trends) @ self.span_weights
        return (1 + linear + self.smooth + self.bend) * self.lasting_growth ** (2 * terms.level)

    def passing_variance(self, terms: Terms) -> Array:
        steady = (self.drift + self.run_offset + self.noise) * self.passing_growth ** (2 * terms.level)
        own_shape = self.run_shape * self.lasting_growth ** (2 * terms.level)
        return steady + own_shape + self.start * terms.start**2


def matern(distance: Array, fading: Array) -> Array:
    """(1 + distance + distance² / 3) · `fading`, which is exp(−distance). Large, so made in place."""
    result = distance * (1 / 3)
    result += 1
    result *= distance
    result += 1
    result *= fading
    return result
