"""What a model without a state of its own sees of a process's history."""

import numpy as np
from scipy.linalg import lapack

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.runtime.words import rounded_count

LAG_SHARES = (1 / 16, 1 / 6, 1 / 2)  # time constants, as shares of the process's memory
LONGEST_SPAN = 1.5  # of a moving mean, in memories
EVERY_SPAN_UP_TO = 100  # rows of memory; beyond it, each span is `SPAN_GROWTH` times the last
SPAN_GROWTH = 1.12
FORGOTTEN = 3  # memories, after which the past no longer matters


def with_history(process: Process, rows: Rows, columns: Array) -> Array:
    """(rows, features): `columns`, then for a curve the time, and for a dynamic process lagged copies."""
    if process.traits.time_is_input:
        return np.column_stack([columns, rows.time, np.sqrt(np.abs(rows.time))])
    if not process.traits.has_memory:
        return columns
    return np.hstack([columns, *(lagged(rows, columns, share * process.memory_rows) for share in LAG_SHARES)])


def feature_names(process: Process) -> list[str]:
    """The names of the columns of `with_history(process, rows, rows.x)`."""
    if process.traits.has_memory:
        lags = [f" (lag {rounded_count(share * process.memory_rows, 'row')})" for share in LAG_SHARES]
        return [name + lag for lag in ("", *lags) for name in process.inputs]
    return process.inputs + (["time", "√time"] if process.traits.time_is_input else [])


def lagged(rows: Rows, columns: Array, lag_rows: float) -> Array:
    """`columns` through a first-order lag. Each run starts settled."""
    kept, result = np.exp(-1 / lag_rows), columns.astype(float)
    for run in rows.runs:
        if (count := run.stop - run.start) > 1:
            # y[k] − kept · y[k − 1] = (1 − kept) · x[k] is bidiagonal. scipy.signal is slow to import.
            bands, first = np.full((2, count), -kept), columns[run.start]
            moves = lapack.dtbtrs(bands, (1 - kept) * (columns[run] - first), uplo="L", diag="U")[0]
            result[run] = first + moves
    return result


def reaching(process: Process, rows: Rows, wanted: Array) -> slice:
    """The stretch that a model must be shown, to predict the (rows,) `wanted` ones."""
    first, last = np.flatnonzero(wanted)[[0, -1]].tolist()
    age = int(rows.position[first])
    needs_start = process.start_rows or process.traits.time_is_input
    return slice(first - (age if needs_start else min(age, FORGOTTEN * (process.history_rows - 1))), last + 1)


def spans(process: Process) -> Array:
    """The lengths, in rows, of the moving means that together make up an impulse response."""
    lengths = [1]
    growth = SPAN_GROWTH if process.memory_rows > EVERY_SPAN_UP_TO else 1
    while process.traits.has_memory and lengths[-1] < int(LONGEST_SPAN * process.memory_rows):
        lengths.append(max(lengths[-1] + 1, int(lengths[-1] * growth)))
    return np.array(lengths)


class MovingMeans:
    """Means of each column over the last `spans` rows. Before a run began, its first row is taken to hold."""

    def __init__(self, columns: Array, age: Array, spans: Array) -> None:
        self.age, self.spans = age, spans
        self.first = columns[np.arange(len(age)) - age]
        self.sums = np.vstack([np.zeros(columns.shape[1]), np.cumsum(columns - self.first, axis=0)])

    def at(self, index: Array) -> Array:
        """(index, spans, columns)"""
        after = index[:, None] + 1
        covered = np.minimum(self.spans, self.age[index, None] + 1)
        return self.first[index, None] + (self.sums[after] - self.sums[after - covered]) / self.spans[:, None]
