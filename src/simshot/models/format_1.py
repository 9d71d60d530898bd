"""Models that only format 1 stored. Nothing fits them now, but they still predict as they did."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from simshot.calibration.discrepancy import bridged
from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.models.physics import SimulatorModel
from simshot.regression.history import with_history

CHUNK = 512


@dataclass(frozen=True)
class ThroughSensors(SimulatorModel):
    """The simulator, read through a table for some outputs: (2, points) simulated values and readings."""

    sensor_curves: dict[str, Array] = field(default_factory=dict)

    def predict(self, rows: Rows) -> Array:
        return self._read(super().predict(replace(rows, given=self._read(rows.given, back=True))))

    def settle(self, x: Array, time: float = 0.0) -> Array:
        return self._read(super().settle(x, time))

    @classmethod
    def believe_many(cls, models: Sequence[Self], question: Question) -> list[Belief]:
        return [model.believe(question, []) for model in models]

    def _read(self, y: Array, back: bool = False) -> Array:
        y = y.copy()
        for name, table in self.sensor_curves.items():
            (before, after), column = table[::-1] if back else table, self.process.outputs.index(name)
            y[:, column] += np.interp(y[:, column], before, after - before)
        return y


@dataclass(frozen=True)
class Corrected(BayesianModel):
    """A base model plus the mean of a Gaussian process, as a sum or as a factor."""

    base: Model
    corrections: list[dict[str, Array]]
    multiplies: list[bool]

    def parts(self) -> list[Model]:
        return [self.base]

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        base, rows = parts[0].mean, question.rows
        features = with_history(self.process, rows, np.hstack([rows.x, bridged(base)]))
        learnt = np.column_stack([_correction(fitted, features) for fitted in self.corrections])
        mean = np.where(self.multiplies, base * np.exp(learnt * self.multiplies), base + learnt)
        return Belief.exact(mean, question.joint)

    def findings(self) -> list[dict[str, Any]]:
        return self.base.findings()


def _correction(fitted: dict[str, Array], features: Array) -> Array:
    y, points = np.empty(len(features)), fitted["points"]
    for start in range(0, len(y), CHUNK):
        x = (features[start : start + CHUNK] - fitted["centre"]) / fitted["scale"]
        stretched = x * fitted["stretch"]
        exponent = (
            stretched @ points.T - (stretched**2).sum(axis=1)[:, None] / 2 - (points**2).sum(axis=1) / 2
        )
        y[start : start + CHUNK] = (
            fitted["offset"] + x @ fitted["slopes"] + np.exp(exponent) @ fitted["heights"]
        )
    return y
