"""The simulator as a model: untouched, or calibrated to the plant."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from simshot.calibration.calibrate import calibrate, calibrate_sensors, through_sensors
from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Choice, Context, Model
from simshot.simulators.base import Simulator
from simshot.simulators.replay import named_inputs, replay, stack

MOST_SHARED_ROWS = 2000  # beyond this a call's fixed cost no longer matters, and sharing only takes memory


@dataclass(frozen=True)
class SimulatorModel(Model):
    simulator: Simulator
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)  # empty: every parameter is nominal
    sensor_curves: dict[str, Array] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, Array]:
        return {name: np.array([estimate["value"]]) for name, estimate in self.estimates.items()}

    def predict(self, rows: Rows) -> Array:
        process, curves = self.process, self.sensor_curves
        rows = replace(rows, given=through_sensors(process, curves, rows.given, back=True))
        simulated = stack(replay(self.simulator, process, rows, self.parameters), process.outputs)[0]
        return through_sensors(process, curves, simulated)

    @classmethod
    def predict_many(cls, models: Sequence[Self], rows: Rows) -> list[Array]:
        """In one call of the simulator, with a set of parameters for each model."""
        process, simulator = models[0].process, models[0].simulator
        # With a sensor curve, a model reads the starting measurements its own way, so it needs its own call.
        alike = [
            each for each in models if each.estimates and not (each.sensor_curves and process.start_rows)
        ]
        if not alike or len(rows) > MOST_SHARED_ROWS:
            return super().predict_many(models, rows)
        sets = {
            name: np.concatenate([each.parameters[name] for each in alike]) for name in alike[0].estimates
        }
        simulated = stack(replay(simulator, process, rows, sets), process.outputs)
        shared = {
            id(each): through_sensors(process, each.sensor_curves, y)
            for each, y in zip(alike, simulated, strict=True)
        }
        return [shared[id(each)] if id(each) in shared else each.predict(rows) for each in models]

    def calibrated(self) -> Self | None:
        return self if self.estimates else None

    def settle(self, x: Array, time: float = 0.0) -> Array:
        if self.process.traits.time_is_input:
            return super().settle(x, time)
        settled = self.simulator.settle(named_inputs(self.process, x), self.parameters)
        return through_sensors(self.process, self.sensor_curves, stack(settled.values, self.process.outputs))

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
class Untouched(Candidate):
    description = "the simulator, untouched"

    def obstacle(self) -> str | None:
        return None if self.context.simulator else "it needs a simulator that is a Python class"

    def fit(self, train: Rows, choice: Choice) -> Model:
        assert self.context.simulator
        return SimulatorModel(self.context.process, self.context.simulator)


@dataclass(frozen=True)
class Calibrated(Untouched):
    description = "the simulator, calibrated to the plant"

    def obstacle(self) -> str | None:
        if self.context.simulator and not self.context.simulator.parameters:
            return "the simulator declares no parameters"
        return super().obstacle()

    def fit(self, train: Rows, choice: Choice) -> Model:
        return calibrated_simulator(self.context, train)


def calibrated_simulator(context: Context, train: Rows, sensors: bool = False) -> SimulatorModel:
    """Several candidates build on the same calibration, so the context remembers it."""
    simulator, process = context.simulator, context.process
    assert simulator
    if not simulator.parameters:
        return SimulatorModel(process, simulator)
    key = f"calibration {train.digest()}"
    if key not in context.memo:
        context.memo[key] = calibrate(simulator, process, train, context.calibration_starts, context.seed)
    found = calibrate_sensors(simulator, process, train, context.memo[key]) if sensors else context.memo[key]
    estimates = {name: asdict(estimate) for name, estimate in found.estimates.items()}
    return SimulatorModel(process, simulator, estimates, found.sensor_curves)
