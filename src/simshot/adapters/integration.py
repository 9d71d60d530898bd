"""Integrating a scalar right-hand side under inputs that are held between rows.

A change of input restarts the integration. That costs LSODA some thirty calls and a Runge-Kutta step seven,
so short stretches go to Dormand and Prince's pair. Long, stiff or kinked ones go to LSODA.
"""

import warnings
from collections.abc import Callable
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
MOST_STEPS_IN_A_ROW, MOST_LSODA_STEPS = 8, 5000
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

    def through(self, state: Array, times: list[float], inputs: Floats) -> list[Array]:
        """The states at all but the first of `times`."""
        states = []
        if len(times) <= LONG_ROWS:
            for start, end in pairwise(times):
                if (ahead := self._runge_kutta(state, start, end, inputs)) is None:
                    break
                states.append(state := ahead)
        if len(rest := times[len(states) :]) > 1:
            # No step may span a row, or it could miss what `rates` does at a set time.
            states += list(self._lsoda(state, rest, inputs, longest_step=float(np.diff(rest).max()))[1:])
            np.maximum(self.sizes, abs(states[-1]), out=self.sizes)
        return states

    def at_rest(self, state: Array, inputs: Floats) -> Array:
        """Where `state` leads. It is followed, since a root of the rates may be one that is never reached."""
        try:
            _, before, after = self._lsoda(state, [0.0, 1.0, FOR_EVER / 2, FOR_EVER], inputs, 0.0)[1:]
        except Failure as failure:
            raise Failure(f"{UNSETTLED}: {failure}") from None
        if (abs(after - before) > AT_REST * (self.sizes + abs(after))).any():
            raise Failure(f"{UNSETTLED}: it keeps moving while the inputs are held")
        return after

    def _runge_kutta(self, state: Array, start: float, end: float, inputs: Floats) -> Array | None:
        """Across one row in equal steps. None if that takes too many."""
        while True:
            ahead, step, error = state, (end - start) / self._steps, 0.0
            for taken in range(self._steps):
                ahead, error = self._step(ahead, start + taken * step, step, inputs)
                if not error <= STEP_ERROR:
                    break
            else:
                if error < STEP_ERROR / 100:  # twice the step has 32 times the error
                    self._steps = max(self._steps // 2, 1)
                np.maximum(self.sizes, abs(ahead), out=self.sizes)
                return ahead
            if self._steps == MOST_STEPS_IN_A_ROW:
                return None
            self._steps *= 2

    def _step(self, state: Array, time: float, step: float, inputs: Floats) -> tuple[Array, float]:
        stages, error_weights = _weights(step)
        known = np.zeros((len(stages) + 1, len(state)))  # the state, then the rates at each stage
        known[0] = state
        rates, parameters = self.rates, self.parameters
        try:
            for row, weights, offset in stages:
                known[row] = rates(time + offset, weights.dot(known), inputs, parameters)
        except Exception:  # too long a step may lead where the rates are not defined
            return state, np.inf
        ahead = weights.dot(known)
        return ahead, (abs(error_weights.dot(known)) / (self.sizes + abs(ahead))).max()

    def _lsoda(self, state: Array, times: list[float], inputs: Floats, longest_step: float) -> Array:
        for rates in (self.rates, self.defined_rates):
            try:
                with warnings.catch_warnings(action="error", category=ODEintWarning):
                    states = odeint(
                        rates,
                        state,
                        times,
                        (inputs, self.parameters),
                        rtol=LSODA_ERROR,
                        atol=LSODA_ERROR * self.sizes,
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
        raise Failure("the states run away, or never stop swinging or switching")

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
