"""Following a drifting plant: a bias that is updated from each laboratory result once it is known."""

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.process import Process

GAINS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
# Another gain takes over once it has saved this many error variances on the latest results.
HEAD_START, LATEST_RESULTS = 10.0, 20


def running_bias(
    process: Process, rows: Rows, predicted: Array, gains: Array, variance: Array | None = None
) -> Array:
    """(rows, outputs) to add to `predicted`: a fading mean of the errors of strictly earlier samples.

    Given the `variance` of the predictions, it leaves `gains` when those samples clearly ask for another:
    a plant that was stable while the model learnt need not stay so.
    """
    bias = np.zeros(predicted.shape)
    errors = rows.targets - predicted
    for record in records(rows):
        for output, gain in enumerate(gains):
            sampled = record[np.isfinite(errors[record, output])]
            if variance is None:
                levels = _fading_mean(errors[sampled, output], gain)
            else:
                levels = _best_so_far(errors[sampled, output], variance[sampled, output], gain)
            # A sample sits on the row that it describes, but is taken a dead time later.
            taken = rows.time[sampled] + process.variables[process.outputs[output]].dead_time_s
            bias[record, output] = levels[np.searchsorted(taken, rows.time[record])]
    return bias


def _fading_mean(errors: Array, gain: float) -> Array:
    """(errors + 1,) before the first error, and after each."""
    if not gain:
        return np.zeros(len(errors) + 1)
    return pd.Series(np.append(0, errors)).ewm(alpha=gain, adjust=False).mean().to_numpy()


def _best_so_far(errors: Array, variance: Array, usual_gain: float) -> Array:
    """The same, each time with the gain that has lately done best."""
    levels = np.array([_fading_mean(errors, gain) for gain in (usual_gain, *GAINS)])
    misses = (errors - levels[:, :-1]) ** 2 / np.fmax(variance, 1e-12 * errors**2 + 1e-300)
    costs = LATEST_RESULTS * np.array([_fading_mean(each, 1 / LATEST_RESULTS) for each in misses])
    costs[0] -= HEAD_START
    return levels[costs.argmin(axis=0), np.arange(len(errors) + 1)]


def records(rows: Rows) -> list[Array]:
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
