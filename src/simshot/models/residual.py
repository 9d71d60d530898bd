"""The calibrated simulator plus a learnt correction, fitted together."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from simshot.calibration import solver
from simshot.calibration.discrepancy import error_record
from simshot.calibration.prior import Prior
from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Choice, Model
from simshot.models.belief import Belief, Question
from simshot.models.physics import SimulatorModel, WithSimulator, joint_calibration
from simshot.regression.gaussian import Regression
from simshot.regression.scaling import Logarithms


@dataclass(frozen=True)
class ResidualModel(BayesianModel):
    base: SimulatorModel
    logs: Logarithms
    corrections: list[Regression]  # one for each output
    point: Array  # the parameters' posterior, over the points of their prior
    doubts: Array  # (parameters, parameters) a factor of its covariance
    slopes: list[Array]  # for each output, the simulator's by the point at the labels

    def parts(self) -> list[Model]:
        return [self.base, *self._nudged]

    @cached_property
    def _nudged(self) -> list[Model]:
        """The simulator with each parameter moved a little, to carry their doubt into the prediction."""
        return [
            SimulatorModel.at(self.process, self.base.simulator, at) for at in solver.nudged(self.point)[0]
        ]

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        rows, base, moves = question.rows, parts[0].mean, solver.nudged(self.point)[1]
        inputs, estimates = self.logs(rows.x), []
        for output, (correction, at_labels) in enumerate(zip(self.corrections, self.slopes, strict=True)):
            simulated = np.column_stack([part.outputs[output].mean for part in parts])
            here = np.nan_to_num((simulated[:, 1:] - simulated[:, :1]) / moves)
            record = error_record(self.process, rows, inputs, base, output, question.settled)
            slopes = here @ self.doubts, at_labels @ self.doubts
            error = question.answered(
                partial(correction.estimate, record, joint=question.joint, slopes=slopes)
            )
            estimates.append(parts[0].outputs[output] + error)
        return Belief(estimates)

    def findings(self) -> list[dict[str, Any]]:
        return self.base.findings()


@dataclass(frozen=True)
class Residual(WithSimulator):
    description = "the calibrated simulator plus a learnt correction"
    needs_every_output = True

    def plausibility(self, rows: Rows) -> float:
        return 2 * super().plausibility(rows)  # every simulator lacks something

    def fit(self, train: Rows, choice: Choice) -> Model:
        process, simulator, found = (
            self.context.process,
            self.context.simulator,
            joint_calibration(self.context, train),
        )
        assert simulator
        posterior = found.posterior
        base = SimulatorModel(process, simulator, posterior.estimates(Prior.of(simulator.parameters)))
        doubts, logs = np.linalg.cholesky(posterior.covariance), Logarithms.suiting(train.x)
        return ResidualModel(process, base, logs, found.corrections, posterior.point, doubts, found.slopes)
