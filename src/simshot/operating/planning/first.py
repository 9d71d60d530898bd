"""The first tests of a plant, planned from its simulator alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simshot.data.holding_out import FEWEST_RUNS
from simshot.data.load import Source
from simshot.data.rows import Rows
from simshot.emulation.calls import Calls
from simshot.emulation.plan import Plan
from simshot.emulation.pointwise import PointwiseEmulator, Scales
from simshot.emulation.trial import try_out
from simshot.errors import SimshotError
from simshot.fitting.emulating import FEWEST_SOLVED
from simshot.fitting.setup import Setup
from simshot.fitting.split import FEWEST_LABELS
from simshot.fitting.stand_in import check_names
from simshot.operating.advice.settings import AdviceSettings
from simshot.operating.planning.before_data import untested_predictor
from simshot.operating.planning.listed import without_results
from simshot.operating.planning.suggest import check_count, suggest
from simshot.process import Process
from simshot.simulators.base import Simulator
from simshot.simulators.origin import is_called_directly
from simshot.simulators.replay import simulated_readings
from simshot.support.bounds import TIME, Bounds, data_ranges
from simshot.support.design import design, simulate

MOST_CASES = 200  # that a slow simulator is asked for
RANGE_ROWS = 240  # which stand for the plant's way of running


def first_tests(
    setup: Setup,
    advice: AdviceSettings,
    count: int,
    among: Source | None = None,
    problem: str | None = None,
    duration: float | None = None,
) -> pd.DataFrame:
    """As `suggest`. A curve lasts `duration` s: by default, as long as the listed ones or a problem's."""
    check_count(count)
    process, simulator = setup.process, setup.simulator
    if simulator is None:
        raise SimshotError(
            "With no results yet, tests are planned from a simulator. Name one under `simulator`."
        )
    check_names(setup, simulator)
    # A test that is held until it settles is a steady case, whatever the process does on the way there.
    cases = (
        process.model_copy(update={"kind": "steady", "start_rows": 0})
        if process.traits.has_memory
        else process
    )
    if among is None:
        bounds = _declared(process, simulator, duration or _longest(advice, process))
        rows = _over_the_limits(cases, bounds, setup.settings.seed)
    else:
        rows = without_results(process, among)[0].rows
        if not len(rows := rows[np.flatnonzero(np.isfinite(rows.x).all(axis=1))]):
            raise SimshotError("Every listed row lacks an input. Fill them in.")
        bounds = data_ranges(process, rows)
    simulator = _stand_in(
        setup, Plan(simulator, cases, rows, bounds, np.random.default_rng(setup.settings.seed))
    )
    predictor = untested_predictor(process, simulator, simulate(simulator, cases, rows)[0])

    anywhere = {  # there is no present state to stay near
        name: each.model_copy(update={"largest_move": 1.0}) for name, each in advice.resolved(process).items()
    }
    settings = advice.model_copy(update={"problems": anywhere}).model_dump()
    table = suggest(replace(predictor, advice=settings), count, among, problem)
    fewest = f"{FEWEST_RUNS} curves" if process.traits.whole_runs else f"{FEWEST_LABELS} results"
    table.attrs["notes"][0] = (
        "No result is known yet, so the expected values are the untested simulator's. A first fit needs at "
        f"least {fewest}, besides any that it holds out."
    )
    return table


def _longest(advice: AdviceSettings, process: Process) -> float:
    times = [each.time for each in advice.problems.values() if each and each.time]
    if process.traits.time_is_input and not times:
        raise SimshotError(
            "Nothing says how long a curve lasts. Give an advice problem a `time`, or choose --among curves."
        )
    return max(times, default=0.0) * process.seconds_per_time_unit


def _declared(process: Process, simulator: Simulator, duration: float) -> Bounds:
    bounds = {TIME: (0.0, duration)} | dict.fromkeys(simulated_readings(simulator, process), (0.0, 0.0))
    for name in process.inputs:
        variable = process.variables[name]
        if limits := (0.0, 1.0) if variable.equals is not None else variable.limits or bounds.get(name):
            bounds[name] = limits
    if lacking := [name for name in process.inputs if name not in bounds or np.isinf(bounds[name]).any()]:
        raise SimshotError(
            f"With no results yet, every input needs finite `limits`. Add them for {', '.join(lacking)}."
        )
    return bounds


def _over_the_limits(process: Process, bounds: Bounds, seed: int) -> Rows:
    """The last row, which a problem takes for `now`, is in the middle and at the end of a curve."""
    rows = design(process, bounds, RANGE_ROWS, seed)
    x, time = rows.x.copy(), rows.time.copy()
    x[rows.runs[-1]], time[-1] = [np.mean(bounds[name]) for name in process.inputs], bounds[TIME][1]
    for levels in process.levels.values():
        columns = [process.inputs.index(name) for name in levels]
        x[:, columns] = np.eye(len(columns))[x[:, columns].argmax(axis=1)]
    return replace(rows, x=x, time=time)


def _stand_in(setup: Setup, plan: Plan) -> Simulator:
    """The simulator itself if it is fast; or else an emulator, from cases all over the ranges."""
    simulator, wanted = plan.simulator, setup.settings.budget.calls
    if is_called_directly(type(simulator).__module__, wanted):
        return simulator
    cases = plan.everywhere(min(wanted, MOST_CASES) if isinstance(wanted, int) else MOST_CASES)
    with setup.cases(simulator) as store:
        calls = Calls(simulator, store, setup.progress)
        trial = try_out(plan, calls, cases)
        if not trial.calls_for_emulator(simulator, wanted):
            return simulator
        setup.progress.say(
            f"The simulator takes {trial.seconds:.2g} s a call, and is asked for {len(cases)} cases."
        )
        with setup.workers() as workers:
            results = calls.on(workers, cases, "simulate")
        if failed := calls.reasons:
            failures = (
                f"The simulator failed on {len(failed)} of {len(cases)} cases, the first because {failed[0]}."
            )
            if len(cases) - len(failed) < FEWEST_SOLVED:
                calls.forget_failures()
                raise SimshotError(f"{failures} Mend that, or narrow the limits and the parameters' ranges.")
            setup.progress.say(f"{failures} Check that it can solve the tests below.")
    names = tuple(simulator.inputs), tuple(simulator.results), dict(simulator.parameters)
    return PointwiseEmulator.fit(names, Scales.of(plan.box, plan.duration_s), cases, results)
