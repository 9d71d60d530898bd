"""A Gaussian process for a result that is smooth and has next to no noise, as a simulator's is.

covariance = 1 + a trend in each coordinate + size × correlation(distance) + noise
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # which imports `optimize` only when it is used
from scipy.linalg import lapack, solve_triangular

from simshot.data.rows import Array
from simshot.regression.estimate import BLOCK_ROWS, products
from simshot.regression.kernel import matern

TUNING_CASES = 400  # the cost is cubic
MOST_ITERATIONS = 40
# The natural logarithms of the trend, the size, the noise and each stretch: medians, deviations and ends.
MEDIANS, DEVIATIONS = np.array([0.0, 0.0, -12.0, -1.0]), np.array([3.0, 3.0, 5.0, 3.0])
LOWEST, HIGHEST = np.array([-10.0, -12.0, -18.0, -14.0]), np.array([8.0, 8.0, 0.0, 6.0])


@dataclass(frozen=True)
class Covariance:
    logs: Array  # of the trend, the size, the noise, and then one over each coordinate's squared length
    is_rough: bool  # Matérn 5/2, for a result with kinks; else a Gaussian

    def __call__(self, a: Array, b: Array) -> Array:
        trend, size = np.exp(self.logs[:2])
        return 1 + trend * a @ b.T + size * self.correlation(a, b)[0]

    def variance(self, z: Array) -> Array:
        trend, size = np.exp(self.logs[:2])
        return 1 + trend * (z**2).sum(axis=1) + size

    @property
    def noise(self) -> float:
        return float(np.exp(self.logs[2]))

    def correlation(self, a: Array, b: Array) -> tuple[Array, Array]:
        """(a, b), and its slope by the squared distance."""
        a, b = (each * np.exp(self.logs[3:] / 2) for each in (a, b))
        squares = np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T, 0)
        if not self.is_rough:
            return (value := np.exp(-squares / 2)), -value / 2
        fading = np.exp(-(distance := np.sqrt(5 * squares)))
        return matern(distance, fading), -5 / 6 * (1 + distance) * fading

    def tuned(self, z: Array, y: Array) -> tuple[Self, float]:
        """The most probable one, starting from this, and its negative log posterior."""
        which = np.minimum(np.arange(len(self.logs)), 3)

        def cost(logs: Array) -> tuple[float, Array]:
            value, gradient = type(self)(logs, self.is_rough)._evidence(z, y)
            strays = (logs - MEDIANS[which]) / DEVIATIONS[which]
            return (value + strays @ strays / 2) / len(y), (gradient + strays / DEVIATIONS[which]) / len(y)

        bounds, options = list(zip(LOWEST[which], HIGHEST[which], strict=True)), {"maxiter": MOST_ITERATIONS}
        best = scipy.optimize.minimize(
            cost, self.logs, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4, options=options
        )
        return type(self)(best.x, self.is_rough), best.fun * len(y)

    def _evidence(self, z: Array, y: Array) -> tuple[float, Array]:
        (trend, size, noise), (correlation, slope) = np.exp(self.logs[:3]), self.correlation(z, z)
        linear = trend * z @ z.T
        factor, failed = lapack.dpotrf(1 + linear + size * correlation + noise * np.eye(len(y)), lower=True)
        if failed:
            return 1e6 * len(y), np.zeros(len(self.logs))
        inverse = lapack.dpotri(factor, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        weights = inverse @ y
        pull = (inverse - np.outer(weights, weights)) / 2  # the slope by each entry of the covariance
        by_square = pull * size * slope
        spread = by_square.sum(axis=1) @ z**2 - ((by_square @ z) * z).sum(axis=0)
        sizes = [np.vdot(pull, linear), size * np.vdot(pull, correlation), noise * np.trace(pull)]
        value = y @ weights / 2 + np.log(np.diag(factor)).sum()
        return value, np.concatenate([sizes, 2 * np.exp(self.logs[3:]) * spread])


@dataclass(frozen=True)
class Interpolator:
    """Of one result, or of its logarithm if that is the smoother. Coordinates span about -1 to 1."""

    cases: Array  # (cases, coordinates)
    covariance: Covariance
    is_logarithm: bool
    centre: float
    scale: float
    weights: Array  # (cases,)
    highest: float  # of the values that it learnt

    @classmethod
    def fit(cls, z: Array, y: Array, like: "Interpolator | None" = None) -> Self:
        """An earlier one, of fewer cases, is `like` it: that spares the choice of a form."""
        start = MEDIANS[np.minimum(np.arange(3 + z.shape[1]), 3)]
        positive = bool(y.min() > 0)
        forms = [(Covariance(start, rough), log) for rough in (False, True) for log in {False, positive}]
        if like and (positive or not like.is_logarithm):
            forms = [(like.covariance, like.is_logarithm)]
        return min((cls._in_form(z, y, *form) for form in forms), key=lambda fit: fit[1])[0]

    @classmethod
    def _in_form(cls, z: Array, y: Array, start: Covariance, is_logarithm: bool) -> tuple[Self, float]:
        values = np.log(y) if is_logarithm else y
        centre, scale = float(values.mean()), float(values.std()) or 1.0
        standard = (values - centre) / scale
        some = np.unique(np.linspace(0, len(y) - 1, TUNING_CASES).astype(int))
        covariance, cost = start.tuned(z[some], standard[some])
        weights = np.linalg.solve(covariance(z, z) + covariance.noise * np.eye(len(y)), standard)
        stretching = len(some) * np.log(scale) + is_logarithm * values[some].sum()  # so that forms compare
        return cls(
            z, covariance, is_logarithm, centre, scale, weights, float(values.max())
        ), cost + stretching

    def mean(self, z: Array) -> Array:
        blocks = np.array_split(z, len(z) // BLOCK_ROWS + 1)
        standard = np.concatenate([self.covariance(block, self.cases) @ self.weights for block in blocks])
        values = self.centre + self.scale * standard
        if not self.is_logarithm:
            return values
        top = self.highest + 1  # from there on a straight line, so that it cannot explode
        return np.exp(np.minimum(values, top)) * (1 + np.maximum(values - top, 0))

    def error(self, z: Array, joint: bool = False) -> Array:
        """The variance (rows,) of its error, or the covariance (rows, rows)."""
        if len(z) > BLOCK_ROWS and not joint:
            return np.concatenate([self.error(each) for each in np.array_split(z, len(z) // BLOCK_ROWS + 1)])
        explained = self.covariance(z, self.cases) @ self._whitening.T
        prior = self.covariance(z, z) if joint else self.covariance.variance(z) + self.covariance.noise
        size = self.scale * (self.mean(z) if self.is_logarithm else np.ones(len(z)))
        return (prior - products(explained, joint)) * products(size[:, None], joint)

    def left_out_errors(self) -> Array:
        """(cases,) the error at each case, had it been left out."""
        errors = self.scale * self.weights / (self._whitening**2).sum(axis=0)
        return errors * self.mean(self.cases) if self.is_logarithm else errors

    @cached_property
    def _whitening(self) -> Array:
        identity = np.eye(len(self.cases))
        covariance = self.covariance(self.cases, self.cases) + self.covariance.noise * identity
        return solve_triangular(np.linalg.cholesky(covariance), identity, lower=True)
