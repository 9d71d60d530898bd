"""Following a drifting plant: a bias that is updated from each laboratory result once it is known."""

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.process import Process

GAINS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)


def running_bias(process: Process, rows: Rows, predicted: Array, gains: Array) -> Array:
    """(rows, outputs) to add to `predicted`: a fading mean of the errors of strictly earlier samples."""
    bias = np.zeros(predicted.shape)
    errors = rows.targets - predicted
    for record in _records(rows) if gains.any() else []:
        for output in np.flatnonzero(gains):
            sampled = record[np.isfinite(errors[record, output])]
            # A sample sits on the row that it describes, but is taken a dead time later.
            taken = rows.time[sampled] + process.variables[process.outputs[output]].dead_time_s
            levels = pd.Series(np.append(0, errors[sampled, output])).ewm(alpha=gains[output], adjust=False)
            bias[record, output] = levels.mean().to_numpy()[np.searchsorted(taken, rows.time[record])]
    return bias


def _records(rows: Rows) -> list[Array]:
    """The rows that share a clock, in time order: all of them, unless it starts again in each run."""
    times = pd.Series(rows.time).dropna().sort_values(kind="stable")
    runs = times.groupby(pd.Series(rows.run_name), sort=False)
    if (runs.min().to_numpy()[1:] > runs.max().to_numpy()[:-1]).all():
        return [times.index.to_numpy()]
    return [run.index.to_numpy() for _, run in runs]


def best_gains(process: Process, rows: Rows, held_out: Array) -> Array:
    """(outputs,) the gain that would have corrected the held-out predictions best."""
    outputs = len(process.outputs)
    corrected = [held_out + running_bias(process, rows, held_out, np.full(outputs, gain)) for gain in GAINS]
    return np.array(GAINS)[np.nansum((np.array(corrected) - rows.targets) ** 2, axis=1).argmin(axis=0)]
