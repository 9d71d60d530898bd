"""Running a simulator on the rows of a table."""

from collections import defaultdict

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.simulators.base import NOTHING, Named, Simulator


def named_inputs(process: Process, x: Array) -> dict[str, Array]:
    return dict(zip(process.inputs, np.moveaxis(x, -1, 0), strict=True))


def simulated_readings(simulator: Simulator, process: Process) -> list[str]:
    """The process's inputs that the simulator gives as results."""
    return [name for name in process.inputs if name in simulator.results]


def replay(
    simulator: Simulator, process: Process, rows: Rows, parameters: Named = NOTHING, settled: bool = False
) -> dict[str, Array]:
    """Each result as (parameter sets, rows), NaN where the simulator failed. Parameters are (sets,).

    With `settled`, each row's inputs are held until the process settles.
    """
    sets = max(map(np.size, parameters.values()), default=1)

    def each_set(array: Array) -> Array:
        return np.concatenate([array] * sets)

    def each_case(cases: int) -> Named:
        return {name: np.repeat(values, cases) for name, values in parameters.items()}

    if settled or process.traits.rows_stand_alone:
        solved = simulator.settle(named_inputs(process, each_set(rows.x)), each_case(len(rows)))
        return {name: values.reshape(sets, -1) for name, values in solved.values.items()}

    results = {name: np.empty((sets, len(rows))) for name in simulator.results}
    for runs in _of_like_length(rows.runs):
        first, stop = np.array([(run.start, run.stop) for run in runs]).T[..., None]
        wanted = first + np.arange((stop - first).max())
        index, real = np.minimum(wanted, stop - 1), wanted < stop  # short runs hold their last row
        time = rows.time[index] + (wanted - index) * (process.step_s or 1.0)
        if process.traits.has_memory:
            time = time - time[:, :1]
        given = each_set(rows.given[index[:, : process.start_rows]])
        start = dict(zip(process.outputs, np.moveaxis(given, -1, 0), strict=True)) if given.size else {}
        inputs = named_inputs(process, each_set(rows.x[index]))
        for name, values in simulator.run(inputs, each_set(time), each_case(len(runs)), start).values.items():
            results[name][:, index[real]] = values.reshape(sets, *index.shape)[:, real]
    return results


def stack(results: Named, names: list[str]) -> Array:
    """The named results side by side on a last axis."""
    return np.stack([results[name] for name in names], axis=-1)


def _of_like_length(runs: list[slice]) -> list[list[slice]]:
    """Groups that can share a batch with at most twice the rows."""
    groups = defaultdict(list)
    for run in runs:
        groups[(run.stop - run.start).bit_length()].append(run)
    return list(groups.values())
