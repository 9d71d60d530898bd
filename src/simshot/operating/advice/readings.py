"""Readings follow a move: where each settles, given the manipulated variables and disturbances."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.physics import SimulatorModel
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.simulators.replay import named_inputs, replay, stack

RIDGE = 1e-3  # on the correlation matrix, so that inputs which always moved together share an effect
WARM_UP = 4  # the simulator follows this many memories of rows, so that it forgets how it started


def following(process: Process) -> list[str]:
    """The inputs that follow a move: the readings, and any column of an outside simulator's predictions."""
    return list(dict.fromkeys([*process.with_role("reading"), *process.predictions.values()]))


@dataclass(frozen=True)
class Readings:
    """A reading is what the simulator, or else a regression, says of it, plus how far off that was lately."""

    process: Process
    physics: SimulatorModel | None
    centre: Array  # (inputs,)
    slopes: Array  # (inputs, inputs) of each input on the free ones
    offset: Array  # (inputs,)

    @classmethod
    def after(cls, predictor: Predictor, rows: Rows) -> Self:
        """Anchor the readings to the end of `rows`.

        A dynamic process may be mid-transient and is noisy, so its offset is a mean over its memory, taken
        against the simulator's own transient.
        """
        process, plant, count = predictor.process, predictor.domain.plant, len(predictor.process.inputs)
        physics = predictor.model.calibrated()
        if physics is None and predictor.simulator:
            physics = SimulatorModel(process, predictor.simulator)
        slopes = _regression(process, plant.centre[:count], plant.covariance[:count, :count])
        readings = cls(process, physics, plant.centre[:count], slopes, np.zeros(count))

        memory = process.history_rows
        recent = rows[rows.runs[-1]][-WARM_UP * memory :]
        if rows.runs[-1].stop - rows.runs[-1].start > len(recent):
            recent = replace(recent, given=np.full_like(recent.given, np.nan))
        expected = readings._regressed(recent.x)
        if physics and readings.simulated:
            results = replay(physics.simulator, process, recent, physics.parameters)
            expected[:, readings._columns] = stack(results, readings.simulated)[0]
        errors = np.ma.masked_invalid((recent.x - expected)[-memory:])
        return replace(readings, offset=errors.mean(axis=0).filled(0.0))

    @property
    def simulated(self) -> list[str]:
        results = self.physics.simulator.results if self.physics else ()
        return [name for name in self.process.with_role("reading") if name in results]

    @property
    def regressed(self) -> list[str]:
        return [name for name in following(self.process) if name not in self.simulated]

    def follow(self, x: Array, time: float) -> Array:
        """(cases, inputs) with every reading settled, or for a curve at `time` s. NaN where that fails."""
        x = self._regressed(x) + self.offset
        if self.physics and self.simulated:
            simulator, parameters = self.physics.simulator, self.physics.parameters
            if self.process.traits.time_is_input:
                result = simulator.run(named_inputs(self.process, x[:, None]), [time], parameters)
            else:
                result = simulator.settle(named_inputs(self.process, x), parameters)
            settled = stack(result.values, self.simulated).reshape(len(x), -1)
            x[:, self._columns] = settled + self.offset[self._columns]
        return x

    @property
    def _columns(self) -> list[int]:
        return [self.process.inputs.index(name) for name in self.simulated]

    def _regressed(self, x: Array) -> Array:
        is_reading = np.isin(self.process.inputs, following(self.process))
        return np.where(is_reading, self.centre + (x - self.centre) @ self.slopes, x)


def _regression(process: Process, centre: Array, covariance: Array) -> Array:
    scale = np.sqrt(np.diag(covariance))
    free = ~np.isin(process.inputs, following(process)) & (scale > 1e-9 * np.abs(centre))
    scaled = covariance[free] / scale[free, None]
    correlation = scaled[:, free] / scale[free] + RIDGE * np.eye(free.sum())
    slopes = np.zeros_like(covariance)
    slopes[free] = np.linalg.solve(correlation, scaled) / scale[free, None]
    return slopes
