"""What the later steps are to call: the simulator itself if it is fast, or else an emulator of it."""

from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from simshot.emulation.base import Emulator
from simshot.emulation.calls import Calls
from simshot.emulation.plan import Plan
from simshot.emulation.pointwise import MOST_POINTS
from simshot.emulation.trial import Trial, try_out
from simshot.errors import SimshotError
from simshot.fitting.emulating import Emulation, rounds
from simshot.fitting.query import Training, screen_of
from simshot.fitting.setup import Setup
from simshot.fitting.support import Support, make_support
from simshot.fitting.table import Table, emulate_table
from simshot.runtime.words import count
from simshot.simulators.base import UNSETTLED, Simulator
from simshot.simulators.origin import is_called_directly
from simshot.simulators.replay import named_inputs
from simshot.support.bounds import Bounds, widened

CASES_PER_DIMENSION, FEWEST_CASES, MOST_CASES = 40, 200, 400
USUAL_RUNS, MOST_RUNS = 100, 300
PLANT_CASES, FEWEST_FIRST = 2, 6


def support_and_emulator(
    setup: Setup, training: Training, ranges: Bounds, table: Table | None = None
) -> tuple[Support, Emulator | None]:
    """`ranges` are those of the training rows' inputs, and `table` holds an outside simulator's cases."""
    emulated = None
    if setup.simulator:
        check_names(setup, setup.simulator)
        emulated = _emulated(setup, setup.simulator, training, ranges)
    support = make_support(
        replace(setup, simulator=emulated[0]) if emulated else setup, ranges, table and table.source
    )
    if table:
        emulated = emulate_table(setup, table)
    if not emulated:
        return support, None
    emulator, about = emulated
    errors = dict(zip(emulator.results, emulator.typical_errors().tolist(), strict=True))
    failures = f" {about['failed']} failed, the first because {about['reason']}." * bool(about["reason"])
    typical = ", ".join(
        f"{errors[name]:.2g} in {setup.process.label(name)}" for name in setup.process.outputs
    )
    note = f"An emulator from {about['calls']} calls stands in for the simulator; it errs by about {typical}."
    setup.progress.say(note + failures)
    found = {"emulator": about | {"errors": errors}, "notes": [*support.about["notes"], note + failures]}
    return replace(support, about=support.about | found), emulator


def check_names(setup: Setup, simulator: Simulator) -> None:
    process = setup.process
    if missing := [name for name in process.outputs if name not in simulator.results]:
        raise SimshotError(
            f"The simulator's results ({', '.join(simulator.results)}) lack the output {', '.join(missing)}. "
            "Use the same names in both, or choose simulator=none."
        )
    if missing := [name for name in simulator.inputs if name not in process.inputs]:
        raise SimshotError(
            f"The simulator needs {', '.join(missing)}, but the process's inputs are "
            f"{', '.join(process.inputs)}. Use the same names in both: add a column, or process.variables."
        )


def _emulated(
    setup: Setup, simulator: Simulator, training: Training, ranges: Bounds
) -> tuple[Emulator, dict[str, Any]] | None:
    settings, wanted = setup.settings, setup.settings.budget.calls
    if is_called_directly(type(simulator).__module__, wanted):
        return None
    rows, bounds = (
        screen_of(settings, training)(training.rows).rows,
        widened(setup.process, ranges, settings.support.widen),
    )
    simulator.check(named_inputs(setup.process, rows.x))
    plan = Plan(simulator, setup.process, rows, bounds, np.random.default_rng(settings.seed))
    budget = _budget(plan, wanted)
    everywhere = plan.everywhere(
        max(int(rounds(plan)[0][0] * budget) - PLANT_CASES, FEWEST_FIRST)
    )  # first, so that new rows keep these
    first = plan.as_in_the_plant(PLANT_CASES) + everywhere
    with setup.cases(simulator) as store:
        calls = Calls(simulator, store, setup.progress)
        trial = try_out(plan, calls, first, settings.budget.check_units)
        if not trial.calls_for_emulator(simulator, wanted):
            return None
        setup.progress.say(_forecast(setup, plan, trial, budget, len(store)))
        emulation = Emulation(plan, calls, first[: trial.count], trial.results)
        with setup.workers() as workers:
            emulator = emulation.spend(first[trial.count :], budget, workers)
    reasons = [each for each in calls.reasons if not (plan.has_memory and each.startswith(UNSETTLED))]
    return emulator, {"calls": len(calls.answers), "failed": len(reasons), "reason": next(iter(reasons), "")}


def _budget(plan: Plan, wanted: int | str | None) -> int:
    """It follows from the size of the problem and never from the clock, so that one seed gives one result."""
    is_run, dimensions = (
        plan.has_memory,
        len(plan.simulator.inputs) + len(plan.simulator.parameters),
    )
    if isinstance(wanted, int):
        return min(wanted, MOST_RUNS if is_run else MOST_POINTS)
    return USUAL_RUNS if is_run else min(max(CASES_PER_DIMENSION * dimensions, FEWEST_CASES), MOST_CASES)


def _forecast(setup: Setup, plan: Plan, trial: Trial, budget: int, stored: int) -> str:
    what = f"runs of {plan.rows_per_case} rows" if plan.rows_per_case > 1 else "cases"
    left = tqdm.format_interval((budget - trial.count) * trial.seconds / (setup.cores or 1))
    sharing = f"on {count(setup.cores, 'worker')}" if setup.cores else "shared by the cluster"
    reuse = " Any that were solved before take no time." * (stored > trial.count)
    return (
        f"The simulator takes {trial.seconds:.2g} s a call. It will be asked for {budget} {what}, which "
        f"takes about {left} {sharing}. Set budget.calls to change that.{reuse}"
    )
