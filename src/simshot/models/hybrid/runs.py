"""The measured runs, arranged by run rather than by row."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.process import Process
from simshot.simulators.base import Named
from simshot.simulators.replay import named_inputs, stack
from simshot.simulators.semi_empirical import SemiEmpirical
from simshot.support.extension import extend

MOST_DRIFT = 0.2  # how far an input may stray from its run's mean, as a share of it
FLOOR = 0.01  # of the largest measurement: relative errors mean little below this


@dataclass(frozen=True)
class Runs:
    """The runs that have labels."""

    names: list[str]
    inputs: Named  # (runs,)
    tabulated: Named  # (runs,) for each output but the curve, NaN where a run has none
    point_run: Array  # (points,) the run of each measured point of a curve
    point_time: Array
    point_value: Array

    @classmethod
    def of(cls, process: Process, simulator: SemiEmpirical, rows: Rows) -> Self:
        outputs = dict(zip(process.outputs, rows.y.T, strict=True))
        curve = outputs.pop(simulator.curve_name, np.full(len(rows), np.nan))
        on_curve = np.isfinite(curve) & (rows.time != 0)  # the model gives 0 there, whatever is fitted
        used = np.isfinite([np.where(on_curve, curve, np.nan), *outputs.values()]).any(axis=0)
        _, first, run = np.unique(rows.run[used], return_index=True, return_inverse=True)
        names = [str(name) for name in rows.run_name[used][first]]
        if len(names) < 2:
            raise SimshotError(
                f"The hybrid model needs at least two measured runs to train on, not {len(names)}: a lone "
                "run cannot show how the conditions matter. Add runs, or name their column in process.run."
            )

        def refuse(wrong: Array, fault: str) -> None:
            if wrong.any():
                raise SimshotError(f"In run {names[run[wrong][0]]}, {fault}")

        logged = named_inputs(process, rows.x[used])
        simulator.check(logged)
        inputs = {name: _means(values, run) for name, values in logged.items()}
        for name, values in logged.items():
            drifts = np.abs(values / inputs[name][run] - 1) > MOST_DRIFT
            refuse(drifts, f"{name} changes, but a curve needs fixed conditions. Split or remove the run.")
        for name, values in outputs.items():
            refuse(values[used] <= 0, f"{name} is zero or negative. Correct it, or leave it blank.")
        refuse(rows.time[used] < 0, "a time is negative. Count time from the start of the run.")
        if on_curve.any() and curve[on_curve].max() <= 0:
            raise SimshotError(f"{simulator.curve_name} never rises above zero. Give the cumulative amount.")
        tabulated = {name: _means(values[used], run) for name, values in outputs.items()}
        return cls(names, inputs, tabulated, run[on_curve[used]], rows.time[on_curve], curve[on_curve])

    @property
    def floor(self) -> float:
        return FLOOR * self.point_value.max(initial=0.0)

    def own_properties(self, simulator: SemiEmpirical) -> dict[str, Array]:
        """Each run's state and the user's values of the properties there: the argument of `conditions`."""
        given = [name for name in simulator.properties(self.inputs) if name in self.tabulated]
        own = {name: self.tabulated[name] for name in given if np.isfinite(self.tabulated[name]).any()}
        return own | {name: self.inputs[name] for name in simulator.state}


def conditions(simulator: SemiEmpirical, own: Named, inputs: Named) -> dict[str, Array]:
    """The inputs with their properties, corrected by MEM to agree with the user's `own` values.

    Measured, generated and predicted points all pass through here, which keeps them consistent.
    """
    properties, state = simulator.properties(inputs), list(simulator.state)
    if given := [name for name in properties if name in own]:

        def estimated(points: Array) -> Array:
            return logs(simulator.properties(dict(zip(state, points.T, strict=True))), given)

        corrected = extend("mem", stack(inputs, state), stack(own, state), logs(own, given), estimated)
        properties |= dict(zip(given, np.exp(corrected.T), strict=True))
    return {**inputs, **properties}


def logs(named: Named, names: Iterable[str]) -> Array:
    """The logarithms of the named arrays, side by side on a last axis."""
    return np.log(stack(named, list(names)))


def take(named: Named, index: Array) -> dict[str, Array]:
    return {name: values[index] for name, values in named.items()}


def _means(values: Array, run: Array) -> Array:
    """Each run's mean of its finite values, taken about one of them so that equal values stay exact."""
    known = np.isfinite(values)
    one = np.full(run.max() + 1, np.nan)
    one[run[known]] = values[known]
    return one + np.bincount(run, np.where(known, values - one[run], 0)) / np.bincount(run, known).clip(1)
