"""What the model expects of a move from the present state, and how sure it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from simshot.data.rows import Array
from simshot.operating.advice.answer import Value
from simshot.operating.advice.readings import Readings
from simshot.predictor.intervals import INTERVAL_LEVEL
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
    """A state is a row of the inputs, the model's outputs, and then each fold model's outputs."""

    predictor: Predictor
    readings: Readings
    x: Array  # (inputs,) the latest row
    time: float  # s along a curve

    @cached_property
    def names(self) -> list[str]:
        return self.predictor.process.inputs + self.predictor.process.outputs

    @cached_property
    def limits(self) -> Array:
        """(2, inputs) where each may be operated: by default, the range of the plant's data."""
        process, box = self.predictor.process, self.predictor.domain.plant.box
        ends = [process.variables[name].limits or box[:, i] for i, name in enumerate(process.inputs)]
        return np.clip(np.array(ends, float).T, *self._physical[:, : len(self.x)])

    def follow(self, x: Array) -> Array:
        return self.readings.follow(x, self.time)

    def states(self, x: Array) -> Array:
        """(cases, state) for (cases, inputs), in one batch for each model. NaN where a model fails."""
        models = [self.predictor.model, *self.predictor.fold_models]
        solved = np.isfinite(x).all(axis=1)
        outputs = np.full((len(models), len(x), len(self.names) - len(self.x)), np.nan)
        if solved.any():
            outputs[:, solved] = [model.settle(x[solved], self.time) for model in models]
        return np.hstack([x, *np.clip(outputs, *self._physical[:, len(self.x) :])])

    def effect(self, states: Array, now: Array) -> Effect:
        """Of going from the state `now` to each of `states`.

        The variance of a change has two parts. The delete-a-fold jackknife gives what the labels leave open.
        What every fold gets wrong alike is as large as the held-out error, but cancels over a short move:
        its correlation is taken as exp(-d²/2), for a move of d standard deviations (RMS over the inputs).
        """
        inputs, variables, folds = len(self.x), len(self.names), len(self.predictor.fold_models)
        level, change = states[:, :variables], (states - now)[:, :variables]
        shape = (len(states), folds, variables - inputs)
        fold_levels = states[:, variables:].reshape(shape)
        fold_changes = (states - now)[:, variables:].reshape(shape)
        spread = jackknife = np.zeros_like(level[:, inputs:])
        if folds > 1:
            spread = np.sqrt(((fold_levels - level[:, None, inputs:]) ** 2).mean(axis=1))
            student = stdtrit(folds - 1, (1 + INTERVAL_LEVEL) / 2)
            jackknife = student * np.sqrt(folds - 1) * fold_changes.std(axis=1)

        intervals = self.predictor.intervals
        squared_distance = ((change[:, :inputs] / self._deviation) ** 2).mean(axis=1, keepdims=True)
        held_out = intervals.half_width(level[:, inputs:], np.zeros(1)) * np.sqrt(
            -2 * np.expm1(-squared_distance / 2)
        )
        # An output that was never measured has no held-out error.
        level_width = np.fmax(intervals.half_width(level[:, inputs:], spread), spread)
        change_width = np.hypot(jackknife, np.nan_to_num(held_out))
        exact = np.zeros((len(states), inputs))
        return Effect(level, change, np.hstack([exact, level_width]), np.hstack([exact, change_width]))

    def values(self, state: Array, now: Array) -> dict[str, Value]:
        effect = self.effect(state[None], now)
        change, width = effect.change[0], effect.change_width[0]
        table = np.array([now[: len(change)], effect.level[0], change, change - width, change + width]).T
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

    def _place(self, states: Array) -> Array:
        x = states[:, : len(self.x)]
        return (
            np.column_stack([x, np.full(len(x), self.time)])
            if self.predictor.process.traits.time_is_input
            else x
        )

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
