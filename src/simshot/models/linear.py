"""Linear models: ridge regression on every input, and forward selection of a few."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Choice, Model
from simshot.models.features import centre_and_scale, feature_names, with_history

BLOCKS = 5
PENALTIES = np.logspace(2, -6, 25)
SWAP_ROUNDS = 3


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
    uses_simulator = False

    @abstractmethod
    def weights(self, x: Array, y: Array) -> Array:
        """(features,) for standardised `x` and centred `y`, whose rows are in time order."""

    def fit(self, train: Rows, choice: Choice) -> Model:
        features = with_history(self.context.process, train, train.x)
        weights = np.zeros((features.shape[1], train.y.shape[1]))
        intercept = np.full(train.y.shape[1], np.nan)
        for output, labels in enumerate(train.targets.T):
            if (use := np.isfinite(labels)).any():
                x, y = features[use], labels[use]
                centre, scale = centre_and_scale(x, features)
                if len(y) > 2:
                    weights[:, output] = self.weights((x - centre) / scale, y - y.mean()) / scale
                intercept[output] = y.mean() - centre @ weights[:, output]
        return LinearModel(self.context.process, weights, intercept)


@dataclass(frozen=True)
class Ridge(_Linear):
    """The penalty is chosen on blocks of the rows that the fit was given."""

    description = "ridge regression"

    def weights(self, x: Array, y: Array) -> Array:
        errors = np.zeros(len(PENALTIES))
        for block in np.array_split(np.arange(len(y)), min(BLOCKS, len(y))):
            rest, labels = np.delete(x, block, axis=0), np.delete(y, block)
            centre, mean = rest.mean(axis=0), labels.mean()
            predicted = (x[block] - centre) @ _ridge_path(rest - centre, labels - mean) + mean
            errors += ((predicted - y[block, None]) ** 2).sum(axis=0)
        return _ridge_path(x, y)[:, errors.argmin()]


def _ridge_path(x: Array, y: Array) -> Array:
    values, vectors = np.linalg.eigh(x.T @ x)
    return vectors @ ((vectors.T @ (y @ x))[:, None] / (values[:, None] + len(y) * PENALTIES))


@dataclass(frozen=True)
class ForwardSelection(_Linear):
    """Adds one input at a time, and then lets each earlier one be swapped for a better.

    The first pick is often a stand-in for several causes, which the swaps replace. The size is chosen by BIC,
    with a further charge for each input having been picked from many.
    """

    description = "a regression on a few selected inputs"
    most_inputs: int = 10

    def weights(self, x: Array, y: Array) -> Array:
        gram, moments = x.T @ x, y @ x

        def with_best_added(chosen: list[int]) -> list[int]:
            shares = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen])
            left = np.diag(gram) - (gram[chosen] * shares).sum(axis=0)  # what `chosen` leaves of each input
            new = left > 1e-8 * len(y)
            gains = np.where(new, (moments - moments[chosen] @ shares) ** 2 / np.where(new, left, 1), -1)
            return [*chosen, int(gains.argmax())] if new.any() else chosen

        chosen: list[int] = []
        path = np.zeros((min(self.most_inputs, len(y) // 3) + 1, x.shape[1]))
        for weights in path[1:]:
            chosen = with_best_added(chosen)
            for _ in range(SWAP_ROUNDS * len(chosen)):
                chosen = with_best_added(chosen[1:])
            weights[chosen] = np.linalg.lstsq(x[:, chosen], y)[0]
        variance = ((y - path @ x.T) ** 2).mean(axis=1) + 1e-12 * y.var() + 1e-300
        charge = np.count_nonzero(path, axis=1) * (np.log(len(y)) + 2 * np.log(x.shape[1]))
        return path[(len(y) * np.log(variance) + charge).argmin()]
