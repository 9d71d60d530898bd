"""What models without a state of their own see of a process's history."""

import numpy as np
from scipy.signal import lfilter

from simshot.data.rows import Array, Rows
from simshot.process import Process

LAG_SHARES = (1 / 16, 1 / 6, 1 / 2)  # time constants, as shares of the process's memory


def with_history(process: Process, rows: Rows, columns: Array) -> Array:
    """(rows, features): `columns`, then for a curve the time, and for a dynamic process lagged copies."""
    if process.traits.rows_stand_alone:
        return columns
    if process.traits.time_is_input:
        return np.column_stack([columns, rows.time, np.sqrt(np.abs(rows.time))])
    features = np.empty((len(rows), 1 + len(LAG_SHARES), columns.shape[1]))
    features[:, 0] = columns
    for run in rows.runs:
        first = columns[run.start]
        for lag, share in enumerate(LAG_SHARES, start=1):
            kept = np.exp(-1 / (share * process.memory_rows))
            features[run, lag] = first + lfilter([1 - kept], [1, -kept], columns[run] - first, axis=0)
    return features.reshape(len(rows), -1)


def feature_names(process: Process) -> list[str]:
    """The names of the columns of `with_history(process, rows, rows.x)`."""
    if process.traits.has_memory:
        lags = [f" (lag {share * process.memory_rows:.3g} rows)" for share in LAG_SHARES]
        return [name + lag for lag in ("", *lags) for name in process.inputs]
    return process.inputs + (["time", "√time"] if process.traits.time_is_input else [])


def centre_and_scale(labelled: Array, everywhere: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of the labelled rows' features.

    A feature may move mostly between samples, and show at them only as a faint tail. It is not magnified
    much, and if the labels hardly see it its scale is infinite: its effect is unknown.
    """
    centre, seen, whole = labelled.mean(axis=0), labelled.std(axis=0), everywhere.std(axis=0)
    visible = seen > np.maximum(1e-9 * np.abs(centre), 0.01 * whole)
    return centre, np.where(visible, np.maximum(seen, 0.3 * whole), np.inf)
