"""The simulator as a model: untouched, or calibrated to the plant."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Choice, Context, Model
from simshot.simulators.base import Simulator
from simshot.support.calibration import calibrate
from simshot.support.replay import named_inputs, replay, stack


@dataclass(frozen=True)
class SimulatorModel(Model):
    simulator: Simulator
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)  # empty: every parameter is nominal

    @property
    def parameters(self) -> dict[str, Array]:
        return {name: np.array([estimate["value"]]) for name, estimate in self.estimates.items()}

    def predict(self, rows: Rows) -> Array:
        return stack(replay(self.simulator, self.process, rows, self.parameters), self.process.outputs)[0]

    def settle(self, x: Array, time: float = 0.0) -> Array:
        if self.process.kind == "curve":
            return super().settle(x, time)
        settled = self.simulator.settle(named_inputs(self.process, x), self.parameters)
        return stack(settled.values, self.process.outputs)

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
        note = "A parameter that the data cannot determine rests on its declared range, or trades off with another."
        return [{"title": "Calibrated parameters", "note": note, "rows": rows}] if rows else []


@dataclass(frozen=True)
class Untouched(Candidate):
    def obstacle(self) -> str | None:
        return None if self.context.simulator else "it needs a simulator that is a Python class"

    def fit(self, train: Rows, choice: Choice) -> Model:
        assert self.context.simulator
        return SimulatorModel(self.context.process, self.context.simulator)


@dataclass(frozen=True)
class Calibrated(Untouched):
    def obstacle(self) -> str | None:
        if self.context.simulator and not self.context.simulator.parameters:
            return "the simulator declares no parameters"
        return super().obstacle()

    def fit(self, train: Rows, choice: Choice) -> Model:
        return calibrated_simulator(self.context, train)


def calibrated_simulator(context: Context, train: Rows) -> SimulatorModel:
    """Several candidates build on the same calibration, so the context remembers it."""
    simulator, starts = context.simulator, context.calibration_starts
    assert simulator
    key = f"calibration {train.digest()}"
    if key not in context.memo:
        found = (
            calibrate(simulator, context.process, train, starts, context.seed) if simulator.parameters else {}
        )
        estimates = {name: asdict(estimate) for name, estimate in found.items()}
        context.memo[key] = SimulatorModel(context.process, simulator, estimates)
    return context.memo[key]
