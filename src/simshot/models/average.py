"""A weighted average of fitted models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Model


def blend(predictions: list[Array], weights: Array) -> Array:
    """Average (rows, outputs) predictions by (members, outputs) weights, over those that have a value."""
    stacked = np.array(predictions)
    shares = weights[:, None] * np.isfinite(stacked)
    with np.errstate(invalid="ignore"):
        return (shares * np.nan_to_num(stacked)).sum(axis=0) / shares.sum(axis=0)


@dataclass(frozen=True)
class AverageModel(Model):
    members: dict[str, Model]
    weights: Array  # (members, outputs)

    def predict(self, rows: Rows) -> Array:
        return self.from_parts(rows, [member.predict(rows) for member in self.parts()])

    def parts(self) -> list[Model]:
        return list(self.members.values())

    def from_parts(self, rows: Rows, predictions: list[Array]) -> Array:
        return blend(predictions, self.weights)

    def settle(self, x: Array, time: float = 0.0) -> Array:
        return blend([member.settle(x, time) for member in self.members.values()], self.weights)

    def findings(self) -> list[dict[str, Any]]:
        rows = [
            {"model": name, **dict(zip(self.process.outputs, weights.tolist(), strict=True))}
            for name, weights in zip(self.members, self.weights, strict=True)
        ]
        return [
            {"title": "Weights of the average", "note": "Set by each model's validation error.", "rows": rows}
        ]
