"""What the model expects of a move from the present state, and how sure it is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.models.belief import Question
from simshot.operating.advice.answer import Value
from simshot.operating.advice.readings import Readings
from simshot.predictor.predictor import Predictor


@dataclass(frozen=True)
class Effect:
    """Each array is (cases, variables): the inputs and then the outputs. Only outputs have a width."""

    level: Array
    change: Array
    level_width: Array  # half the 90% range
    change_width: Array


@dataclass(frozen=True)
class Response:
    """A state is a row of the inputs, the outputs, and the outputs' variances: see `states`."""

    predictor: Predictor
    readings: Readings
    x: Array  # (inputs,) the latest row
    time: float  # s along a curve
    offset: Array  # (outputs,) how far the plant now lies above the model
    offset_variance: Array

    @cached_property
    def names(self) -> list[str]:
        return self.predictor.process.inputs + self.predictor.process.outputs

    @cached_property
    def limits(self) -> Array:
        """(2, inputs) where each may be operated: by default, the range of the plant's data."""
        process, box = self.predictor.process, self.predictor.domain.plant.box
        ends = [process.variables[name].limits or box[:, i] for i, name in enumerate(process.inputs)]
        return np.clip(np.array(ends, float).T, *self._physical[:, : len(self.x)])

    @cached_property
    def settles(self) -> bool:
        """Whether holding the latest inputs leads anywhere. Only a simulator can tell that it does not."""
        physics = self.readings.physics
        if not (physics and self.predictor.process.traits.has_memory):
            return True
        return bool(np.isfinite(physics.settle(self.x[None])).any())

    def at(self, time: float | None) -> Self:
        """At another time along a curve, in the process's unit, if one is given."""
        return replace(self, time=time * self.predictor.process.seconds_per_time_unit) if time else self

    def follow(self, x: Array) -> Array:
        return self.readings.follow(x, self.time)

    def states(self, x: Array, origins: Array | None = None) -> Array:
        """(cases, state) for (cases, inputs). NaN where the model fails.

        The variances are of what is passing, of what is lasting, and of the lasting part's change from the
        case's row of `origins`: by default, from where the present inputs lead.
        """
        origins = self._present if origins is None else origins
        both, outputs = np.vstack([origins, x]), len(self.names) - len(self.x)
        solved = np.isfinite(both).all(axis=1)
        asked = np.where(np.isfinite(both), both, self.x)
        belief = self.predictor.belief(
            Question.settling(self.predictor.process, asked, self.time, joint=True)
        )
        case = np.arange(len(origins), len(both))
        origin = np.arange(len(x)) if len(origins) > 1 else np.zeros(len(x), int)
        parts = np.empty((len(x), 4, outputs))
        for output, each in enumerate(belief.outputs):
            lasting = each.lasting[case, case]
            change = lasting + each.lasting[origin, origin] - 2 * each.lasting[case, origin]
            passing = np.nan_to_num(each.passing[case])  # an output that was never measured has none
            parts[..., output] = np.column_stack([each.mean[case], passing, lasting, change])
        parts[:, 0] += self.offset
        parts[:, 2] += self.offset_variance
        parts[:, 0] = np.clip(parts[:, 0], *self._physical[:, len(self.x) :])
        parts[~(solved[case] & self.settles)] = np.nan
        return np.hstack([x, parts.reshape(len(x), -1)])

    def effect(self, states: Array, now: Array) -> Effect:
        """Of going from the state `now`, which must be their origin, to each of `states`.

        Some of what seems to be passing may be a fault of the model, which cancels only over a short move:
        its correlation is taken as exp(-d²/2), for a move of d standard deviations (RMS over the inputs).
        """
        inputs, variables = len(self.x), len(self.names)
        level, change = states[:, :variables], (states - now)[:, :variables]
        passing, lasting, lasting_change = np.split(np.maximum(states[:, variables:], 0), 3, axis=1)
        squared_distance = ((change[:, :inputs] / self._deviation) ** 2).mean(axis=1, keepdims=True)
        change_variance = lasting_change * (squared_distance > 0) - 2 * passing * np.expm1(
            -squared_distance / 2
        )
        exact, factor = np.zeros((len(states), inputs)), self.predictor.intervals.factor
        widths = [np.hstack([exact, factor * np.sqrt(each)]) for each in (passing + lasting, change_variance)]
        return Effect(level, change, *widths)

    def values(self, state: Array, now: Array) -> dict[str, Value]:
        effect = self.effect(state[None], now)
        change, width = effect.change[0], effect.change_width[0]
        level, spare = effect.level[0], effect.level_width[0]
        ends = np.clip([level - spare, level + spare], *self._physical)
        table = np.array([now[: len(change)], level, change, change - width, change + width, *ends]).T
        variables = self.predictor.process.variables
        return {
            name: Value(name, variables[name].unit, *row)
            for name, row in zip(self.names, table.tolist(), strict=True)
        }

    def distance(self, states: Array) -> Array:
        """(cases,) above 1 outside the domain."""
        domain, place = self.predictor.domain, self._place(states)
        return np.minimum(domain.plant.distance(place), domain.simulator_distance(place))

    def domain(self, state: Array) -> str:
        return str(self.predictor.domain.label(self._place(state[None]))[0])

    def oddest(self, state: Array) -> str:
        """The input that most keeps a state from the plant's data."""
        process, column = self.predictor.process, self.predictor.domain.plant.oddest(self._place(state[None]))
        return [*process.inputs, str(process.time)][column[0]]

    def _place(self, states: Array) -> Array:
        x = states[:, : len(self.x)]
        return (
            np.column_stack([x, np.full(len(x), self.time)])
            if self.predictor.process.traits.time_is_input
            else x
        )

    @cached_property
    def _present(self) -> Array:
        return self.follow(self.x[None])

    @cached_property
    def _deviation(self) -> Array:
        return (
            np.sqrt(np.diag(self.predictor.domain.plant.covariance)[: len(self.x)])
            + 1e-9 * np.abs(self.x)
            + 1e-30
        )

    @cached_property
    def _physical(self) -> Array:
        """(2, variables)"""
        ends = np.array([self.predictor.process.variables[name].physical for name in self.names], float).T
        return np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends)
