"""Linear models: ridge regression on every input, and forward selection of a few."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Choice, Model
from simshot.models.features import centre_and_scale, feature_names, with_history

BLOCKS = 5


@dataclass(frozen=True)
class LinearModel(Model):
    weights: Array  # (features, outputs), in the process's units
    intercept: Array  # (outputs,), NaN for an output that had no labels

    def predict(self, rows: Rows) -> Array:
        return with_history(self.process, rows, rows.x) @ self.weights + self.intercept

    def findings(self) -> list[dict[str, Any]]:
        if self.weights.all():
            return []
        rows = [
            {"input": name, **dict(zip(self.process.outputs, weights.tolist(), strict=True))}
            for name, weights in zip(feature_names(self.process), self.weights, strict=True)
            if weights.any()
        ]
        return [
            {"title": "Inputs used", "note": "Change in each output for one unit of the input.", "rows": rows}
        ]


@dataclass(frozen=True)
class _Linear(Candidate):
    """Fits a path from simple to complex, and picks a point on it by blocks of the rows it was given."""

    uses_simulator = False

    @abstractmethod
    def path(self, x: Array, y: Array) -> Array:
        """(features, points) weights for centred `x` and `y`."""

    def fit(self, train: Rows, choice: Choice) -> Model:
        features = with_history(self.context.process, train, train.x)
        weights = np.zeros((features.shape[1], train.y.shape[1]))
        intercept = np.full(train.y.shape[1], np.nan)
        for output, labels in enumerate(train.targets.T):
            use = np.isfinite(labels)
            if use.any():
                x, y = features[use], labels[use]
                paths, intercepts = self._fitted(x, y)
                point = self._block_errors(x, y).argmin() if len(y) > 2 else 0
                weights[:, output], intercept[output] = paths[:, point], intercepts[point]
        return LinearModel(self.context.process, weights, intercept)

    def _fitted(self, x: Array, y: Array) -> tuple[Array, Array]:
        centre, scale = centre_and_scale(x)
        weights = self.path((x - centre) / scale, y - y.mean()) / scale[:, None]
        return weights, y.mean() - centre @ weights

    def _block_errors(self, x: Array, y: Array) -> Array:
        errors = []
        for block in np.array_split(np.arange(len(y)), min(BLOCKS, len(y))):
            weights, intercepts = self._fitted(np.delete(x, block, axis=0), np.delete(y, block))
            errors.append((x[block] @ weights + intercepts - y[block, None]) ** 2)
        return np.concatenate(errors).mean(axis=0)


@dataclass(frozen=True)
class Ridge(_Linear):
    def path(self, x: Array, y: Array) -> Array:
        values, vectors = np.linalg.eigh(x.T @ x)
        penalties = len(y) * np.logspace(2, -6, 25)
        return vectors @ ((vectors.T @ x.T @ y)[:, None] / (values[:, None] + penalties))


@dataclass(frozen=True)
class ForwardSelection(_Linear):
    """Adds one input at a time, always the one that lowers the squared error most."""

    most_inputs: int = 10

    def path(self, x: Array, y: Array) -> Array:
        weights = np.zeros((x.shape[1], self.most_inputs + 1))
        chosen: list[int] = []
        rest = x.copy()  # what the chosen inputs leave unexplained of each other one
        for size in range(1, self.most_inputs + 1):
            lengths = (rest**2).sum(axis=0)
            gains = np.where(lengths > 1e-8 * len(y), (y @ rest) ** 2 / (lengths + 1e-300), 0)
            if gains.max() > 0 and size < len(y) - 1:
                chosen.append(best := int(gains.argmax()))
                rest -= np.outer(rest[:, best], rest[:, best] @ rest / lengths[best])
            weights[chosen, size] = np.linalg.lstsq(x[:, chosen], y)[0]
        return weights
