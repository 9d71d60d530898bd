"""Trees on the calibrated simulator's error, or without a simulator on the outputs themselves."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from simshot.calibration.discrepancy import bridged
from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Candidate, Choice, Model
from simshot.models.belief import Belief, Question
from simshot.models.physics import Calibrated, Untouched
from simshot.process import Process
from simshot.regression.forest import Forest
from simshot.regression.history import with_history


@dataclass(frozen=True)
class TreesModel(BayesianModel):
    base: Model | None
    forests: list[Forest]  # one for each output

    def parts(self) -> list[Model]:
        return [self.base] if self.base else []

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        base = parts[0].mean if parts else None
        features = _features(self.process, question.rows, base)
        learnt = [
            question.answered(partial(forest.estimate, features, joint=question.joint))
            for forest in self.forests
        ]
        if base is None:
            return Belief(learnt)
        return Belief([own + error for own, error in zip(parts[0].outputs, learnt, strict=True)])

    def findings(self) -> list[dict[str, Any]]:
        return self.base.findings() if self.base else []


@dataclass(frozen=True)
class Trees(Candidate):
    needs_every_output = True

    @property
    def uses_simulator(self) -> bool:  # type: ignore[override]
        return self.context.simulator is not None

    @property
    def description(self) -> str:
        return "the calibrated simulator, corrected by " * self.uses_simulator + "randomised trees"

    def fit(self, train: Rows, choice: Choice) -> Model:
        process, simulator, base = self.context.process, self.context.simulator, None
        if simulator:
            base = (Calibrated if simulator.parameters else Untouched)(self.context).fit(train, {})
        simulated = base.predict(train) if base else None
        features = _features(process, train, simulated)
        targets = train.targets if simulated is None else train.targets - simulated
        return TreesModel(process, base, [Forest.fit(features, y, self.context.seed) for y in targets.T])


def _features(process: Process, rows: Rows, base: Array | None) -> Array:
    return with_history(process, rows, rows.x if base is None else np.hstack([rows.x, bridged(base)]))
