"""Choosing the cases to simulate, and simulating them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy  # which imports `stats` only when it is used

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.process import Process
from simshot.runtime.words import count
from simshot.simulators.base import NOTHING, Named, Parameter, Simulator
from simshot.simulators.replay import replay, stack
from simshot.support.bounds import TIME, Bounds

MEMORIES_PER_RUN = 4
POINTS_PER_CURVE = 12
FEWEST_RUNS = 10  # so that whole runs can be split 80/10/10


def design(process: Process, bounds: Bounds, count: int, seed: int) -> Rows:
    """About `count` unlabelled rows: a Latin hypercube, or for a dynamic process random steps and ramps."""
    rng = np.random.default_rng(seed)
    low, high = np.array([bounds[name] for name in process.inputs]).T
    length = POINTS_PER_CURVE if process.traits.time_is_input else 1
    if process.traits.has_memory:
        length = MEMORIES_PER_RUN * process.memory_rows
    runs = max(count // length, FEWEST_RUNS)
    if process.traits.has_memory:
        unit = np.array(
            [[steps_and_ramps(length, process.memory_rows, rng) for _ in low] for _ in range(runs)]
        )
        unit = unit.transpose(0, 2, 1).reshape(-1, len(low))
    else:
        unit = scipy.stats.qmc.LatinHypercube(len(low), seed=rng).random(runs).repeat(length, axis=0)
    if process.traits.time_is_input:
        time = np.sort(rng.uniform(*bounds[TIME], (runs, length))).ravel()
    else:
        time = np.tile(np.arange(length) * (process.step_s or 0.0), runs)
    return Rows.of(process, low + unit * (high - low), time=time, run=np.arange(runs).repeat(length))


def cases_to_export(
    process: Process, bounds: Bounds, count: int, seed: int, parameters: Mapping[str, Parameter]
) -> pd.DataFrame:
    """A Latin hypercube of the free inputs and the parameters, with blank columns for the results."""
    free = process.with_role("manipulated", "disturbance")
    limits = {name: bounds[name] for name in free}
    if process.traits.time_is_input and process.time:
        limits[process.time] = (0.0, bounds[TIME][1] / process.seconds_per_time_unit)
    low, high = np.array(list(limits.values())).T
    unit = scipy.stats.qmc.LatinHypercube(len(limits) + len(parameters), seed=seed).random(count)
    cases = pd.DataFrame(low + unit[:, : len(limits)] * (high - low), columns=list(limits))
    for shares, (name, declared) in zip(unit[:, len(limits) :].T, parameters.items(), strict=True):
        spaced = np.geomspace if declared.low > 0 else np.linspace  # as its prior is
        cases[name] = spaced(declared.low, declared.high, count)[shares.argsort().argsort()]
    return cases.reindex(columns=[*cases, *process.with_role("reading", "output")])


def steps_and_ramps(length: int, memory: int, rng: np.random.Generator) -> Array:
    """Values in [0, 1] that change both faster and slower than the process can follow."""
    typical_hold = memory * np.exp(rng.uniform(np.log(1 / 8), np.log(2)))
    changes = np.flatnonzero(np.append(True, rng.random(length - 1) < 1 / typical_hold))
    levels = rng.random(len(changes))
    if rng.random() < 0.5:
        return levels.repeat(np.diff(changes, append=length))
    return np.interp(np.arange(length), changes, levels)


def simulate(
    simulator: Simulator, process: Process, cases: Rows, parameters: Named = NOTHING
) -> tuple[Rows, int]:
    """Fill in the outputs and readings of a design. Gives the rows that were solved, and how many failed."""
    results = {name: values[0] for name, values in replay(simulator, process, cases, parameters).items()}
    x = cases.x.copy()
    for column, name in enumerate(process.inputs):
        x[:, column] = results.get(name, x[:, column])
    y = stack(results, process.outputs)
    solved = np.asarray(np.isfinite(y).all(axis=1))
    if not solved.any():
        raise SimshotError(
            f"{type(simulator).__name__} solved none of {count(len(cases), 'case')}. Check that the data is "
            "in the simulator's units, or narrow the ranges with support.widen=0."
        )
    return as_examples(process, replace(cases, x=x, y=y)), int((~solved).sum())


def as_examples(process: Process, cases: Rows) -> Rows:
    """The solved rows of a design as runs to learn from.

    To teach what measured starts say, every other run is picked up under way, and one in four has none.
    """
    run, keep = cases.run, np.asarray(np.isfinite(cases.y).all(axis=1))
    if process.traits.has_memory:
        if process.start_rows:
            keep &= (run % 2 == 0) | (cases.position >= process.memory_rows)
        run = np.cumsum((cases.position == 0) | ~np.roll(keep, 1))  # a failed row splits its run
    kept = replace(cases, run=run)[keep]
    rows = Rows.of(process, kept.x, kept.y, kept.time, kept.run, kept.run_name)
    return replace(rows, given=np.where(starts_unmeasured(cases)[keep, None], np.nan, rows.given))


def starts_unmeasured(cases: Rows) -> Array:
    """(rows,) of a design."""
    return cases.run % 4 == 0


def with_biased_readings(process: Process, rows: Rows, share: float, seed: int) -> Rows:
    """Offset each reading in each run by about `share` of its spread.

    In a simulator, readings follow exactly from the other inputs. A network that relied on that would be
    misled by the plant's sensors.
    """
    columns = [process.inputs.index(name) for name in process.with_role("reading")]
    offsets = np.random.default_rng(seed).normal(0, share, (rows.run.max() + 1, len(columns)))
    x = rows.x.copy()
    x[:, columns] += offsets[rows.run] * x[:, columns].std(axis=0)
    return replace(rows, x=x)


def held_steady(process: Process, cases: Rows, bounds: Bounds, seed: int) -> Rows:
    """Support rows from an exported table of steady states, whose row order means nothing.

    An input that the table lacks is drawn at random, so that a network learns to ignore it.
    """
    low, high = np.array([bounds[name] for name in process.inputs]).T
    x = np.where(np.isnan(cases.x), np.random.default_rng(seed).uniform(low, high, cases.x.shape), cases.x)
    hold = process.settling_rows
    time = np.add.outer(
        cases.time * (process.traits.time_is_input), np.arange(hold) * (process.step_s or 0.0)
    )
    run = np.arange(len(cases)).repeat(hold)
    return Rows.of(process, x.repeat(hold, axis=0), cases.y.repeat(hold, axis=0), time.ravel(), run)
