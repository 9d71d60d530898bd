"""The doubt of a model that states none of its own, from its errors in validation."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.regression.estimate import Estimate, products

SPREAD_MODELS = 3  # each costs one more pass at prediction time
# The share of the error variance that grows with the prediction's square: from constant to relative errors.
RELATIVE_SHARES = np.array([0.0, 0.5, 0.9, 0.99, 0.999])


@dataclass(frozen=True)
class ValidatedModel(BayesianModel):
    """Variance = constant + relative · prediction² + how far the folds' models lie from this one."""

    knows_its_error = False
    model: Model
    fold_models: list[Model]  # the same, each fitted without one fold
    constant: Array  # (outputs,) NaN for one that was never measured: nothing is known of its error
    relative: Array

    @classmethod
    def of(cls, model: Model, fold_models: list[Model], rows: Rows, held_out: Array) -> Self:
        fits = [
            _error_variance(y, predicted) for y, predicted in zip(rows.targets.T, held_out.T, strict=True)
        ]
        return cls(model.process, model, fold_models, *np.array(fits).T)

    def parts(self) -> list[Model]:
        return [self.model, *self.fold_models[:: max(-(-len(self.fold_models) // SPREAD_MODELS), 1)]]

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        mean, *folds = (part.mean for part in parts)
        belief = self.about(mean, folds, question.joint)
        if self.model.knows_its_error:  # only in format 1, where validation alone gave the doubt
            return belief
        pairs = zip(belief.outputs, parts[0].outputs, strict=True)
        return Belief([replace(found, lasting=found.lasting + own.lasting) for found, own in pairs])

    def about(self, mean: Array, folds: list[Array], joint: bool = False) -> Belief:
        """From the (rows, outputs) predictions of the model, and of any of its folds' models."""
        gaps = np.nan_to_num(np.reshape(folds, (-1, *mean.shape)) - mean).T / np.sqrt(len(folds) or 1)
        passing = self.constant + self.relative * mean**2
        return Belief(
            [
                Estimate(y, products(gap, joint), rest)
                for y, gap, rest in zip(mean.T, gaps, passing.T, strict=True)
            ]
        )

    def predict(self, rows: Rows) -> Array:
        return self.model.predict(rows)

    def settle(self, x: Array, time: float = 0.0) -> Array:
        return self.model.settle(x, time)

    def findings(self) -> list[dict[str, Any]]:
        return self.model.findings()

    def semi_empirical(self) -> dict[str, Array]:
        return self.model.semi_empirical()


def _error_variance(measured: Array, predicted: Array) -> tuple[float, float]:
    """Its constant and its relative part, in the shape that makes the errors likeliest."""
    use = np.isfinite(measured - predicted)
    if not use.any():
        return np.nan, np.nan
    errors, squares = (measured - predicted)[use], predicted[use] ** 2
    typical = squares.mean() or 1.0
    shapes = 1 - RELATIVE_SHARES[:, None] * (1 - squares / typical)
    variances = (errors**2 / shapes).mean(axis=1)
    best = (np.log(variances + 1e-300) + np.log(shapes).mean(axis=1)).argmin()
    return variances[best] * (1 - RELATIVE_SHARES[best]), variances[best] * RELATIVE_SHARES[best] / typical
