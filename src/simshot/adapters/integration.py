"""Integrating a scalar right-hand side under inputs that are held between rows.

A change of input restarts the integration. That costs LSODA some thirty calls and a Runge-Kutta step seven,
so short stretches go to Dormand and Prince's pair. Long, stiff or kinked ones go to LSODA.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.integrate import RK45, ODEintWarning, odeint

from simshot.adapters.cases import Failure, Floats
from simshot.data.rows import Array
from simshot.simulators.base import UNSETTLED

Rates = Callable[[float, Array, Floats, Floats], Any]

# Calibration takes differences of results, so neither method's error may show in them.
STEP_ERROR, LSODA_ERROR = 1e-6, 1e-8  # the first is the estimate for a formula of lower order than is used
LONG_ROWS = 6
MOST_STEPS_IN_A_ROW, MOST_LSODA_STEPS = 10, 5000
ROUGH_STEPS, ROUGH_ERROR = 32, 1e-2
FOR_EVER = 1e10
AT_REST = 1e-5  # how far a settled state may yet move in the second half of that time, for its size
STAGE_TIMES = (*RK45.C.tolist(), 1.0)


class Integrator:
    """Serves one case. Errors are judged against the greatest size that each state has had."""

    def __init__(self, rates: Rates, parameters: Floats, state: Array) -> None:
        self.rates, self.parameters = rates, parameters
        sizes = np.abs(state)
        self.sizes = np.where(sizes > 0, sizes, 1e-3 * sizes[sizes > 0].min(initial=1.0))
        self._steps = 1  # that the last row needed
        self._chatters = False  # whether LSODA has stalled

    def through(self, state: Array, times: list[float], inputs: Floats) -> Iterator[Array]:
        """The states at all but the first of `times`."""
        if len(times) > LONG_ROWS:
            found = None
            with suppress(Exception):  # it is met again below, after the rows that come before it
                found = self._smoothly(state, times, inputs)
            if found is not None:
                yield from found[1:]
                return
        for start, end in pairwise(times):
            ahead = self._runge_kutta(state, start, end, inputs)
            if ahead is None:
                found = self._smoothly(state, [start, end], inputs)
                ahead = self._roughly(state, start, end, inputs) if found is None else found[-1]
            np.maximum(self.sizes, abs(ahead), out=self.sizes)
            yield (state := ahead)

    def at_rest(self, state: Array, inputs: Floats) -> Array:
        """Where `state` leads. It is followed, since a root of the rates may be one that is never reached."""
        for error in (LSODA_ERROR, 100 * LSODA_ERROR):  # where it stalls at a switch is a matter of chance
            if (
                found := self._lsoda(state, [0.0, 1.0, FOR_EVER / 2, FOR_EVER], inputs, 0.0, error)
            ) is not None:
                before, after = found[-2:]
                if (abs(after - before) <= AT_REST * (self.sizes + abs(after))).all():
                    return after
                break
        raise Failure(f"{UNSETTLED}: it keeps moving while the inputs are held")

    def _runge_kutta(self, state: Array, start: float, end: float, inputs: Floats) -> Array | None:
        """Across one row in equal steps. None if that takes too many."""
        while True:
            count = self._steps
            ahead, error = self._steps_across(self.rates, state, start, end, inputs, count, STEP_ERROR)
            needed = count * (2 * error / STEP_ERROR) ** 0.2  # the error goes with the step's fifth power
            self._steps = max(math.ceil(needed), 1) if needed < MOST_STEPS_IN_A_ROW else MOST_STEPS_IN_A_ROW
            if error <= STEP_ERROR:
                return ahead
            if count == MOST_STEPS_IN_A_ROW:
                return None

    def _smoothly(self, state: Array, times: list[float], inputs: Floats) -> Array | None:
        """By LSODA, until it has stalled once. A step longer than a row could miss a timed dose."""
        found = None if self._chatters else self._lsoda(state, times, inputs, float(np.diff(times).max()))
        self._chatters = found is None
        return found

    def _roughly(self, state: Array, start: float, end: float, inputs: Floats) -> Array:
        """Along a switch that the state keeps crossing, such as a tank's rim, no step is short enough."""
        ahead, error = self._steps_across(
            self.defined_rates, state, start, end, inputs, ROUGH_STEPS, ROUGH_ERROR
        )
        if not error <= ROUGH_ERROR:
            raise Failure("the states run away, or swing too fast to follow")
        return ahead

    def _steps_across(
        self, rates: Rates, state: Array, start: float, end: float, inputs: Floats, count: int, allowed: float
    ) -> tuple[Array, float]:
        """The state at `end`, and the greatest error of a step. It gives up at one that is not `allowed`."""
        step, worst, parameters = (end - start) / count, 0.0, self.parameters
        stages, error_weights = _weights(step)
        known = np.zeros((len(stages) + 1, len(state)))  # the state, then the rates at each stage
        for taken in range(count):
            known[0] = state
            try:
                for row, weights, offset in stages:
                    known[row] = rates(start + taken * step + offset, weights.dot(known), inputs, parameters)
            except Exception:  # too long a step may lead where the rates are not defined
                return state, math.inf
            state = weights.dot(known)
            error = float((abs(error_weights.dot(known)) / (self.sizes + abs(state))).max())
            if not error <= allowed:
                return state, error
            worst = max(worst, error)
        return state, worst

    def _lsoda(
        self,
        state: Array,
        times: list[float],
        inputs: Floats,
        longest_step: float,
        error: float = LSODA_ERROR,
    ) -> Array | None:
        """None if it stalls, or the states run away."""
        for rates in (self.rates, self.defined_rates):
            try:
                with warnings.catch_warnings(action="error", category=ODEintWarning):
                    states = odeint(
                        rates,
                        state,
                        times,
                        (inputs, self.parameters),
                        rtol=error,
                        atol=error * self.sizes,
                        hmax=longest_step,
                        mxstep=MOST_LSODA_STEPS,
                        tfirst=True,
                    )
            except ODEintWarning as warning:
                if "Excess work" in str(warning):
                    break
            except Exception:
                if rates is not self.rates:
                    raise
            else:
                if np.isfinite(states).all():
                    return states
        return None

    def defined_rates(self, time: float, state: Array, inputs: Floats, parameters: Floats) -> Any:
        """A level that falls to zero is overshot a little by any solver, and its root is then no number."""
        try:
            if np.isfinite(rates := self.rates(time, state.copy(), inputs, parameters)).all():
                return rates
        except (ArithmeticError, ValueError, TypeError):
            pass
        rates = self.rates(time, np.maximum(state, 0), inputs, parameters)
        if rates is None or isinstance(rates, dict) or not np.isfinite(rates).all():
            raise Failure(
                f"the rates were {np.ravel(rates).tolist()} at {state.tolist()}, not a list of numbers"
            )
        return rates


@lru_cache(maxsize=256)
def _weights(step: float) -> tuple[list[tuple[int, Array, float]], Array]:
    """For each stage its row, how its state is summed from the rows, and its time. Then the error's sum."""
    table = np.zeros((len(STAGE_TIMES), len(STAGE_TIMES) + 1))
    table[:, 0], table[:-1, 1:-2], table[-1, 1:-1] = 1, step * RK45.A, step * RK45.B
    stages = [(stage + 1, table[stage], step * share) for stage, share in enumerate(STAGE_TIMES)]
    return stages, np.append(0, step * RK45.E)
