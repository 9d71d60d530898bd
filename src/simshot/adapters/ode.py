"""Differential equations, as they are written for SciPy."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np

from simshot.adapters.arguments import (
    check_call,
    duration_of,
    function_of,
    name_of,
    parameter_of,
    parameters_of,
)
from simshot.adapters.base import Adapter
from simshot.adapters.cases import Course, Failure, Floats, picked
from simshot.adapters.hidden import estimated
from simshot.adapters.integration import Integrator, Rates
from simshot.adapters.solver import TimeLimit
from simshot.data.rows import Array
from simshot.errors import SimshotError, unknown
from simshot.runtime.words import count
from simshot.simulators.base import NOTHING, Parameter

Start = float | str | Parameter | Callable[[Floats, Floats], float]
BEGINNINGS = ("estimated", "declared", "settled")
SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}


class Ode(Adapter):
    """`rates(t, x, u, p)` gives dx/dt, for an array `x` in the order of `states`, and dicts `u` and `p`.

    `states` maps each name to its starting value: a number, a `Parameter`, the name of an input, parameter
    or other state, or a function of (u, p). A measured output overrides it. `begin` says what becomes of the
    other plain numbers: they are "estimated" from the measured outputs, left as "declared", or "settled".
    `derived` maps further results to functions of (t, x, u, p). With `duration_s`, a number or an input's
    name, the state after that time stands for the settled one, as suits a batch.
    """

    has_state = True

    def __init__(
        self,
        rates: Rates | str,
        inputs: Sequence[str],
        states: Mapping[str, Start],
        parameters: Mapping[str, Parameter] = NOTHING,
        *,
        derived: Mapping[str, Rates | str] = NOTHING,
        begin: Literal["estimated", "declared", "settled"] = "estimated",
        duration_s: float | str | None = None,
        time_unit: Literal["s", "min", "h", "d"] = "s",
        time_limit_s: TimeLimit = "auto",
    ) -> None:
        if not (isinstance(states, Mapping) and states and isinstance(derived, Mapping)):
            raise SimshotError(
                "Give `states` as a dict of starting values, and `derived` as one of functions."
            )
        for what, chosen, choices in (("begin", begin, BEGINNINGS), ("time_unit", time_unit, SECONDS)):
            if chosen not in choices:
                raise unknown(what, str(chosen), choices)
        declared, starts = parameters_of(parameters), dict(states)
        for name, start in states.items():
            if isinstance(start, Parameter | Mapping):
                declared[f"{name}_start"], starts[name] = parameter_of(name, start), f"{name}_start"
        super().__init__(inputs, [*states, *derived], declared, time_limit_s)
        self.rates = function_of(rates, "rates")
        self.derived = {name: function_of(each, "derived") for name, each in derived.items()}
        for function in (self.rates, *self.derived.values()):
            check_call(function, "Write it as (t, x, u, p): time, states, inputs, parameters.", *"txup")
        self.states = {name: self._start_of(name, start, starts) for name, start in starts.items()}
        self.begin, self.unit_s = begin, SECONDS[time_unit]
        self.duration_s = duration_of(duration_s, self.inputs)
        options = {"derived": self.derived, "begin": begin, "duration_s": duration_s, "time_unit": time_unit}
        self.rebuilt_from(self.rates, self.inputs, self.states, self.parameters, **options)

    def _start_of(self, name: str, start: Any, starts: Mapping[str, Any]) -> Any:
        if isinstance(start, Real) and math.isfinite(start):
            return float(start)
        others = [state for state, each in starts.items() if not (isinstance(each, str) and each in starts)]
        names = [*self.inputs, *self.parameters, *others]
        if isinstance(start, str) and start in names:
            return start
        if isinstance(start, str) and "." not in start:
            raise unknown(f"starting value of {name}", start, names)
        if not (callable(start) or isinstance(start, str)):
            raise SimshotError(f"The state '{name}' starts at {start!r}. Give a number, if only a guess.")
        function = function_of(start, "starting value")
        check_call(function, f"Write the starting value of {name} as a function of (u, p).", *"up")
        return function

    def solve(self, inputs: Floats, parameters: Floats) -> Sequence[float]:
        state = self._declared(inputs, parameters, {})
        integrator, end = self._integrator(state, inputs, parameters), 0.0
        if self.duration_s is None:
            state = integrator.at_rest(state, inputs)
        else:
            end = (
                inputs[self.duration_s] if isinstance(self.duration_s, str) else self.duration_s
            ) / self.unit_s
            *_, state = integrator.through(state, np.linspace(0, end, 20).tolist(), inputs)
        return [*state, *self._derive(end, state, inputs, parameters)]

    def follow(self, course: Course) -> Iterator[Sequence[float] | Array]:
        times, parameters = (course.time / self.unit_s).tolist(), course.parameters
        held = course.held(self.inputs, 0)
        state, integrator = self._begun(held, parameters, course.measured(0))
        if course.begins_s < course.time[0]:
            (state,) = integrator.through(state, [0.0, times[0]], held)
        for first, last in pairwise([*course.changes(), course.rows]):
            held = course.held(self.inputs, first)
            if measured := course.measured(first):
                state = np.array([measured.get(name, x) for name, x in zip(self.states, state, strict=True)])
            ahead = integrator.through(state, times[first : last + 1], held)
            for time in times[first:last]:
                yield [*state, *self._derive(time, state, held, parameters)] if self.derived else state
                state = next(ahead, state)

    def _begun(self, inputs: Floats, parameters: Floats, measured: Floats) -> tuple[Array, Integrator]:
        state = self._declared(inputs, parameters, measured)
        seen = np.array([measured.get(name, np.nan) for name in self.states])
        integrator = self._integrator(np.where(np.isnan(seen), state, seen), inputs, parameters)
        is_guess = np.isnan(seen) & [isinstance(start, float) for start in self.states.values()]
        if self.begin == "settled" and is_guess.any():
            state = np.where(is_guess, integrator.at_rest(state, inputs), state)
        elif self.begin == "estimated" and is_guess.any() and np.isfinite(seen).any():
            with suppress(Exception):  # it never comes to rest, so the declared values are all there is
                state = np.where(is_guess, estimated(integrator, state, seen, inputs), state)
        return state, integrator

    def _declared(self, inputs: Floats, parameters: Floats, measured: Floats) -> Array:
        def value(start: Any) -> float:
            if not isinstance(start, str):
                return start(inputs, parameters) if callable(start) else start
            known = inputs | parameters | measured
            return known[start] if start in known else value(self.states[start])

        return np.array([value(start) for start in self.states.values()], float)

    def _integrator(self, state: Array, inputs: Floats, parameters: Floats) -> Integrator:
        integrator = Integrator(self.rates, parameters, state)
        rates = integrator.defined_rates(0.0, state, inputs, parameters)
        if np.size(rates) != len(state):
            raise Failure(
                f"{name_of(self.rates)} returned {count(np.size(rates), 'rate')}; it must return a list with "
                f"one for each of {', '.join(self.states)}"
            )
        return integrator

    def _derive(self, time: float, state: Array, inputs: Floats, parameters: Floats) -> Sequence[float]:
        found = {name: each(time, state.copy(), inputs, parameters) for name, each in self.derived.items()}
        return picked(found, list(found))
