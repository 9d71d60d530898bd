"""The simulator as a model: untouched, or calibrated to the plant."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from simshot.calibration.discrepancy import Calibration, calibrate
from simshot.calibration.least_squares import best_fit, with_readings
from simshot.calibration.prior import Prior
from simshot.calibration.simulations import Simulations
from simshot.data.rows import Array, Rows
from simshot.emulation.base import Emulator
from simshot.models.base import Candidate, Choice, Context, Model
from simshot.models.belief import Belief, Question
from simshot.process import Process
from simshot.regression.estimate import Estimate
from simshot.regression.scaling import Logarithms
from simshot.simulators.base import Named, Simulator
from simshot.simulators.replay import named_inputs, replay, stack

MOST_SHARED_CASES = 50_000  # beyond this a call's fixed cost no longer matters, and sharing only takes memory


@dataclass(frozen=True)
class SimulatorModel(Model):
    simulator: Simulator
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)  # empty: every parameter is nominal

    @classmethod
    def at(cls, process: Process, simulator: Simulator, point: Array) -> Self:
        """With the parameters at a point of their prior, and nothing said of their ranges."""
        values = Prior.of(simulator.parameters).values(point[None])
        return cls(process, simulator, {name: {"value": value.item()} for name, value in values.items()})

    @property
    def parameters(self) -> dict[str, Array]:
        return {
            name: np.array([self.estimates[name]["value"] if self.estimates else declared.nominal])
            for name, declared in self.simulator.parameters.items()
        }

    def predict(self, rows: Rows) -> Array:
        return self._simulate(Question(rows), self.parameters)[0]

    def settle(self, x: Array, time: float = 0.0) -> Array:
        return self._simulate(Question.settling(self.process, x, time), self.parameters)[0]

    @classmethod
    def believe_many(cls, models: Sequence[Self], question: Question) -> list[Belief]:
        """In as few calls of the simulator as suit, with one set of parameters for each distinct model."""
        names = list(models[0].simulator.parameters)
        values = np.array([[model.parameters[name].item() for name in names] for model in models])
        distinct, which = np.unique(values, axis=0, return_inverse=True)
        calls = min(len(distinct), len(distinct) * len(question.rows) // MOST_SHARED_CASES + 1)
        batches = (dict(zip(names, batch.T, strict=True)) for batch in np.array_split(distinct, calls))
        simulated = [each for batch in batches for each in models[0]._simulate(question, batch)]
        doubts = models[0]._emulation_errors(question)
        return [
            Belief(
                [
                    Estimate(y, doubt, np.zeros(len(y)))
                    for y, doubt in zip(simulated[index].T, doubts, strict=True)
                ]
            )
            for index in which
        ]

    def _emulation_errors(self, question: Question) -> list[Array]:
        """For each output, the variance of the gap between an emulator and the simulator."""
        rows, outputs = question.rows, self.process.outputs
        variances: Named = dict.fromkeys(outputs, np.zeros(len(rows)))
        if isinstance(self.simulator, Emulator):
            variances = self.simulator.error_variance(
                named_inputs(self.process, rows.x), rows.time, self.parameters
            )
        return [np.diag(variances[name]) if question.joint else variances[name] for name in outputs]

    def _simulate(self, question: Question, parameters: Named) -> Array:
        """(parameter sets, rows, outputs)"""
        settled = question.settled and self.process.traits.has_memory
        return stack(
            replay(self.simulator, self.process, question.rows, parameters, settled), self.process.outputs
        )

    def calibrated(self) -> Self | None:
        return self if self.estimates else None

    def findings(self) -> list[dict[str, Any]]:
        rows = [
            {
                "parameter": name,
                "nominal": self.simulator.parameters[name].nominal,
                "calibrated": estimate["value"],
                "90% low": estimate["low"],
                "90% high": estimate["high"],
                "determined by the data": "yes" if estimate["determined"] else "no",
            }
            for name, estimate in self.estimates.items()
        ]
        note = "An undetermined parameter rests on its declared range, or trades off with another."
        return [{"title": "Calibrated parameters", "note": note, "rows": rows}] if rows else []


@dataclass(frozen=True)
class WithSimulator(Candidate):
    uses_simulator = True

    def obstacle(self) -> str | None:
        return (
            None
            if self.context.simulator
            else "it needs a simulator, or a table of ten cases with every output"
        )


@dataclass(frozen=True)
class Untouched(WithSimulator):
    description = "the simulator, untouched"

    def obstacle(self) -> str | None:
        if simulator := self.context.simulator:
            nominal = Prior.of(simulator.parameters).nominal
            if not np.allclose(simulator.nearest_valid(nominal), nominal):
                return "the simulator's emulator holds only near the calibrated parameters"
        return super().obstacle()

    def fit(self, train: Rows, choice: Choice) -> Model:
        assert self.context.simulator
        return SimulatorModel(self.context.process, self.context.simulator)


@dataclass(frozen=True)
class Calibrated(WithSimulator):
    description = "the simulator, calibrated to the plant"

    def obstacle(self) -> str | None:
        if self.context.simulator and not self.context.simulator.parameters:
            return "the simulator declares no parameters"
        return super().obstacle()

    def fit(self, train: Rows, choice: Choice) -> Model:
        simulator, joint = self.context.simulator, joint_calibration(self.context, train)
        assert simulator
        # The fit's own curvature would take the simulator's structure for right.
        posterior = joint.posterior.about(least_squares_point(self.context, train))
        return SimulatorModel(
            self.context.process, simulator, posterior.estimates(Prior.of(simulator.parameters))
        )


def least_squares_point(context: Context, train: Rows, simulations: Simulations | None = None) -> Array:
    """Several candidates build on it, so the context remembers it."""

    def fit() -> Array:
        return best_fit(simulations or _simulations(context, train), context.calibration_starts, context.seed)

    assert context.simulator
    return context.remembered("least squares", train, fit) if context.simulator.parameters else np.empty(0)


def joint_calibration(context: Context, train: Rows) -> Calibration:
    def fit() -> Calibration:
        simulations = _simulations(context, train)
        start = with_readings(simulations, least_squares_point(context, train, simulations))
        return calibrate(simulations, Logarithms.suiting(train.x), start)

    return context.remembered("joint", train, fit)


def _simulations(context: Context, train: Rows) -> Simulations:
    assert context.simulator
    return Simulations(context.simulator, context.process, train)
