"""Ridge regression on every input."""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Choice, Model
from simshot.regression.history import with_history
from simshot.regression.scaling import centre_and_scale

BLOCKS = 5
PENALTIES = np.logspace(2, -6, 25)


@dataclass(frozen=True)
class LinearModel(Model):
    weights: Array  # (features, outputs), in the process's units
    intercept: Array  # (outputs,), NaN for an output that had no labels

    def predict(self, rows: Rows) -> Array:
        return with_history(self.process, rows, rows.x) @ self.weights + self.intercept


@dataclass(frozen=True)
class Ridge(Candidate):
    """The penalty is chosen on blocks of the rows that the fit was given."""

    description = "ridge regression"

    def fit(self, train: Rows, choice: Choice) -> Model:
        features = with_history(self.context.process, train, train.x)
        weights = np.zeros((features.shape[1], train.y.shape[1]))
        intercept = np.full(train.y.shape[1], np.nan)
        for output, labels in enumerate(train.targets.T):
            if (use := np.isfinite(labels)).any():
                x, y = features[use], labels[use]
                centre, scale = centre_and_scale(x, features)
                if len(y) > 2:
                    weights[:, output] = _weights((x - centre) / scale, y - y.mean()) / scale
                intercept[output] = y.mean() - centre @ weights[:, output]
        return LinearModel(self.context.process, weights, intercept)


def _weights(x: Array, y: Array) -> Array:
    """(features,) for standardised `x` and centred `y`, whose rows are in time order."""
    errors = np.zeros(len(PENALTIES))
    for block in np.array_split(np.arange(len(y)), min(BLOCKS, len(y))):
        rest, labels = np.delete(x, block, axis=0), np.delete(y, block)
        centre, mean = rest.mean(axis=0), labels.mean()
        predicted = (x[block] - centre) @ _ridge_path(rest - centre, labels - mean) + mean
        errors += ((predicted - y[block, None]) ** 2).sum(axis=0)
    return _ridge_path(x, y)[:, errors.argmin()]


def _ridge_path(x: Array, y: Array) -> Array:
    """(features, penalties)"""
    if len(x) < x.shape[1]:  # the same weights, from the smaller matrix
        values, vectors = np.linalg.eigh(x @ x.T)
        return x.T @ (vectors @ ((y @ vectors)[:, None] / (values[:, None] + len(y) * PENALTIES)))
    values, vectors = np.linalg.eigh(x.T @ x)
    return vectors @ ((vectors.T @ (y @ x))[:, None] / (values[:, None] + len(y) * PENALTIES))
