"""Trying a simulator on a few cases before any training: does it work, in the plant's units, and how fast?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.calls import Calls
from simshot.emulation.cases import Cases
from simshot.emulation.plan import Plan
from simshot.errors import SimshotError
from simshot.simulators.base import Simulator

BATCH_ENDS = (0, 1, 2, 6, 22, 70)  # growing, since a simulator that works on arrays is slow for one case
# At these speeds, calling it directly for a small data set takes a few minutes.
SLOW_CASE_S, SLOW_ROW_S = 5e-3, 1e-3
LONG_BATCH_S = 0.3
FEWEST_TO_REFUSE = 6
WRONG_FACTOR, KELVIN, HOTTEST_C = 20.0, 273.15, 1000.0


@dataclass(frozen=True)
class Trial:
    count: int  # how many of the cases were solved
    results: Array
    seconds: float  # for one
    is_slow: bool

    def calls_for_emulator(self, simulator: Simulator, budget: int | str | None) -> bool:
        return budget != "unlimited" and bool(budget or self.is_slow or simulator.is_outside)


def try_out(plan: Plan, calls: Calls, cases: Cases, check_units: bool = True) -> Trial:
    """Ask for more and more of `cases`, until the answer is plain. Refuses a simulator that cannot serve."""
    slow_s, found = max(SLOW_CASE_S, SLOW_ROW_S * plan.rows_per_case), []
    for first, end in pairwise(np.unique(np.minimum(BATCH_ENDS, len(cases))).tolist()):
        found.append(calls.together(batch := cases[first:end]))
        results, seconds = np.concatenate(found), calls.seconds(batch)
        fault = next(_faults(plan, calls, results, check_units), None)
        # The first call may load or compile something. Of a doubtful one that is quick, more is asked.
        takes_long = first > 0 and seconds * len(batch) > LONG_BATCH_S and seconds > 4 * slow_s
        if (takes_long and (not fault or end >= FEWEST_TO_REFUSE)) or (seconds < slow_s and not fault):
            break
    if fault:
        calls.forget_failures()
        raise SimshotError(fault)
    return Trial(len(results), results, seconds, seconds >= slow_s)


def _faults(plan: Plan, calls: Calls, results: Array, check_units: bool) -> Iterator[str]:
    if np.isnan(results).all():
        yield (
            f"The simulator solved none of {len(results)} cases, the first because {calls.reasons[0]}. "
            "Mend that, and check that its inputs are in the units of the plant's data."
        )
        return
    for name, labels in zip(plan.process.outputs, plan.plant.y.T, strict=True):
        simulated = results[..., plan.simulator.results.index(name)]
        simulated, measured = simulated[np.isfinite(simulated)], labels[np.isfinite(labels)]
        if check_units and len(measured) and (hint := _other_unit(simulated, measured)):
            yield (
                f"The simulator gives {plan.process.label(name)} from {simulated.min():.4g} to "
                f"{simulated.max():.4g}, but the plant measured {measured.min():.4g} to {measured.max():.4g}"
                f"{hint}. Give its inputs and results in the plant's units, or widen its parameters' ranges. "
                "If it really is so far off, set budget.check_units=false."
            )


def _other_unit(simulated: Array, measured: Array) -> str:
    """A hint, if the two are so far apart that no correction should be asked to bridge them."""
    if simulated.max() >= measured.min() and simulated.min() <= measured.max():
        return ""
    lower, higher = sorted([np.median(simulated), np.median(measured)])
    if abs(higher - lower - KELVIN) < 0.15 * KELVIN and -200 < lower < HOTTEST_C:
        return ", as if one were in K and the other in °C"
    ours, theirs = np.abs(simulated), np.abs(measured)
    is_far = 0 < WRONG_FACTOR * ours.max() < theirs.max() or ours.min() > WRONG_FACTOR * theirs.max()
    return f", more than {WRONG_FACTOR:g} times apart" if is_far else ""
