"""What is believed of a plant that has given no result yet: the simulator, with doubtful parameters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.calibration import solver
from simshot.calibration.discrepancy import STRUCTURE_ERROR
from simshot.calibration.prior import WIDTH, Prior
from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.models.physics import SimulatorModel
from simshot.predictor.domain import Domain
from simshot.predictor.intervals import Intervals
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.regression.estimate import Estimate, products
from simshot.simulators.base import Simulator

DEGREES = 30.0  # near enough to a normal law


@dataclass(frozen=True)
class UntestedModel(BayesianModel):
    """The parameters' prior, carried through the simulator's slopes. It is never stored."""

    base: SimulatorModel
    nudged: list[Model]  # the same, with one parameter moved a little
    moves: Array  # (parameters,) how far
    errors: Array  # (outputs,) what even the right parameters would leave: an assumption

    @classmethod
    def of(cls, process: Process, simulator: Simulator, spread: Array) -> Self:
        """`spread` (outputs,) is the standard deviation of the simulated results over the range."""
        ranges = {
            name: {"value": each.nominal, "low": each.low, "high": each.high}
            for name, each in simulator.parameters.items()
        }
        points, moves = solver.nudged(Prior.of(simulator.parameters).nominal)
        nudged: list[Model] = [SimulatorModel.at(process, simulator, point) for point in points]
        return cls(
            process, SimulatorModel(process, simulator, ranges), nudged, moves, STRUCTURE_ERROR * spread
        )

    def parts(self) -> list[Model]:
        return [self.base, *self.nudged]

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        simulated, estimates = np.stack([part.mean for part in parts], axis=-1), []
        for output, error in enumerate(self.errors):
            mean, others = simulated[:, output, 0], simulated[:, output, 1:]
            effects = WIDTH * np.nan_to_num(others - mean[:, None]) / self.moves
            estimates.append(Estimate(mean, products(effects, question.joint), np.full(len(mean), error**2)))
        return Belief(estimates)


def untested_predictor(process: Process, simulator: Simulator, simulated: Rows) -> Predictor:
    """The `simulated` rows stand for the plant's way of running. Their results are no labels."""
    ones, nothing = np.ones(len(process.outputs)), np.empty((0, len(process.outputs)))
    return Predictor(
        name="simulator",
        model=UntestedModel.of(process, simulator, simulated.y.std(axis=0)),
        intervals=Intervals(ones, 0 * ones, DEGREES * ones, ones),
        domain=Domain.of(process, simulated, np.ones((len(process.inputs), len(ones)))),
        bias_gains=0 * ones,
        seen=nothing,
        held_out=nothing,
        simulator=simulator,
        rows=simulated.keeping_labels(False),
    )
