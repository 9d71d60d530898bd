"""A linear model, plus one layer of tanh units, fitted by weighted least squares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from simshot.data.rows import Array
from simshot.operating.export.form import Value, apply

WEAKEST = 1e-2  # the units magnify no direction of the standardised features whose variance is below this
FAINTEST = 1e-4  # and do not see those below this
RIDGE = 1e-7
DECAY = 3e-3  # the cost of the inner weights' squares, beside the logarithm of the squared error


@dataclass(frozen=True)
class Network:
    """level + features · slopes + tanh(features · inner + offsets) · outer"""

    level: float
    slopes: Array  # (features,)
    inner: Array  # (features, units)
    offsets: Array  # (units,)
    outer: Array  # (units,)

    @classmethod
    def fit(cls, x: Array, y: Array, weights: Array, units: int = 0, iterations: int = 0) -> Self:
        """`x` is (rows, features). `y` is (rows,), and `weights` multiply its errors."""
        centre, scale = x.mean(axis=0), standard_deviations(x)
        standard, weights = (x - centre) / scale, weights / np.linalg.norm(weights)
        design = np.column_stack([np.ones(len(x)), standard]) * weights[:, None]
        inner, offsets, outer = np.empty((x.shape[1], 0)), np.empty(0), np.empty(0)
        if units:
            inner, offsets, outer = _Units(standard, y, weights, design).fitted(units, iterations)
        rest = (y - np.tanh(standard @ inner + offsets) @ outer) * weights
        linear = np.linalg.lstsq(design, rest, rcond=np.sqrt(RIDGE) if units else 1e-7)[0]
        slopes, inner = linear[1:] / scale, inner / scale[:, None]
        return cls(linear[0] - centre @ slopes, slopes, inner, offsets - centre @ inner, outer)

    def __call__(self, features: Value) -> Value:
        linear = features @ self.slopes[:, None] + self.level
        if not len(self.outer):
            return linear
        units = apply("tanh", features @ self.inner + self.offsets).called("unit")
        return linear + units @ self.outer[:, None]


def standard_deviations(x: Array) -> Array:
    """Infinite for a column that only rounding moves, so that it comes to nothing."""
    return np.where(x.std(axis=0) > 1e-9 * np.abs(x.mean(axis=0)), x.std(axis=0), np.inf)


class _Units:
    """Variable projection (Golub and Pereyra 1973): the inner weights are searched, the rest solved."""

    def __init__(self, standard: Array, y: Array, weights: Array, design: Array) -> None:
        values, vectors = np.linalg.eigh(standard.T @ standard / len(standard))
        self.whitening = (vectors / np.sqrt(np.abs(values) + WEAKEST))[:, values > FAINTEST]
        self.white = np.column_stack([standard @ self.whitening, np.ones(len(y))]).astype(np.float32)
        basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
        self.basis = np.ascontiguousarray(basis[:, sizes > np.sqrt(RIDGE) * sizes[0]])  # of the linear part
        self.weights, self.target = weights, y * weights - self.basis @ ((y * weights) @ self.basis)
        self.size = np.linalg.norm(self.target) + 1e-300

    def fitted(self, units: int, iterations: int) -> tuple[Array, Array, Array]:
        rng = np.random.default_rng(0)
        first = rng.standard_normal((self.white.shape[1], units)) / np.sqrt(
            (self.white**2).mean(axis=0).sum()
        )
        first[-1] = rng.standard_normal(units)
        options = {"maxiter": iterations, "maxcor": 30, "ftol": 1e-7}
        found = minimize(self._cost, first.ravel(), jac=True, method="L-BFGS-B", options=options).x
        found = found.reshape(-1, units)
        return (
            self.whitening @ found[:-1],
            found[-1],
            self.size * self._solved(np.tanh(self.white @ found))[0],
        )

    def _solved(self, activity: Array) -> tuple[Array, Array]:
        """The best outer weights, and the errors that they leave, both as shares of the target's size."""
        weighted = activity * self.weights[:, None]
        explained = self.basis.T @ weighted
        gram = weighted.T @ weighted - explained.T @ explained + RIDGE * np.eye(activity.shape[1])
        outer = np.linalg.solve(gram, self.target @ weighted) / self.size
        return outer, weighted @ outer - self.basis @ (explained @ outer) - self.target / self.size

    def _cost(self, point: Array) -> tuple[float, Array]:
        inner = point.reshape(self.white.shape[1], -1).astype(np.float32)  # enough here, and twice as quick
        activity = np.tanh(self.white @ inner)
        outer, errors = self._solved(activity)
        squares = errors @ errors + RIDGE * outer @ outer + 1e-300
        slope = (
            self.white.T @ ((1 - activity**2) * (errors * self.weights).astype(np.float32)[:, None]) * outer
        )
        return np.log(squares) + DECAY * point @ point, 2 * (slope.ravel() / squares + DECAY * point)
