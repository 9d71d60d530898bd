"""How the Gaussian process sees a row: its inputs, their history, and what a base model says of it."""

from copy import copy
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.regression.history import MovingMeans, spans, with_history
from simshot.regression.scaling import centre_and_scale, reined_in

LOWEST_LEVEL = 0.05  # as a share of the base's usual size: errors do not vanish where the base does
LONG_PAUSE = 5  # in usual waits between labels: a weekend is none
START_FADES = 0.15  # the time constant, in memories, in which a run forgets its unknown past


@dataclass(frozen=True)
class Terms:
    """Standardised features of some rows."""

    trend: Array  # (rows, spans, columns) moving means; without a memory, the columns themselves
    state: Array  # (rows, features) the columns and their lags
    base: Array  # (rows,)
    level: Array  # (rows,) the logarithm of the base's size
    start: Array  # (rows,) from 1 at the start of a run to 0 once its past no longer matters

    def __getitem__(self, index: slice | Array) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


class Record:
    """Some rows with their whole history, from which `Terms` are made a block at a time."""

    def __init__(
        self, process: Process, rows: Rows, columns: Array, base: Array | None = None, settled: bool = False
    ) -> None:
        """`columns` is (rows, any) and `base` (rows,). `settled` rows have held their inputs for ever."""
        self.rows, self.base, self.spans = rows, base, spans(process)
        self.time, self.run = rows.time, rows.run  # in which errors drift, and by which they share an offset
        self.start, self.of_curves = np.zeros(len(rows)), process.traits.time_is_input
        if self.of_curves:
            columns = np.column_stack([columns, np.sqrt(np.abs(rows.time))])
        self.columns, self.state, self.means = columns.shape[1], columns, None
        if process.traits.has_memory:
            age = rows.position
            self.state, self.means = (
                with_history(process, rows, columns),
                MovingMeans(columns, age, self.spans),
            )
            self.start = np.exp(-np.minimum(age / (START_FADES * process.memory_rows), 30)) * (not settled)

    def without_gaps(self, labelled: Array) -> Self:
        """As if the log had never been broken, and no long pause lay between the `labelled` rows."""
        joined, waits = copy(self), np.diff(self.time[labelled])
        joined.run = np.unique(self.rows.run_name, return_inverse=True)[1]
        if not self.of_curves and (waits > 0).any():
            usual, skipped = np.median(waits[waits > 0]), np.zeros(len(self.time))
            skipped[labelled[1:]] = np.where(waits > LONG_PAUSE * usual, waits - usual, 0)
            joined.time = self.time - np.cumsum(skipped)
        return joined

    def trend(self, index: Array) -> Array:
        return self.means.at(index) if self.means else self.state[index, None]


@dataclass(frozen=True)
class Standardiser:
    centre: Array  # (features,) of the state, whose first features are the columns
    scale: Array
    box: Array  # (2, columns) the standardised trend's range at the labels
    reach: float  # how far beyond that box a trend goes on, in widths of it
    base: Array  # its mean, standard deviation and root mean square

    @classmethod
    def of(cls, record: Record, labelled: Array, reach: float) -> Self:
        centre, scale = centre_and_scale(record.state[labelled], record.state)
        trend = (record.trend(labelled) - centre[: record.columns]) / scale[: record.columns]
        box = np.array([trend.min(axis=(0, 1)), trend.max(axis=(0, 1))])
        base = np.ones(1) if record.base is None else record.base[labelled]
        sizes = np.array([base.mean(), base.std() or 1.0, np.sqrt((base**2).mean()) or 1.0])
        return cls(centre, scale, box, reach, sizes)

    def __call__(self, record: Record, index: Array) -> Terms:
        trend = (record.trend(index) - self.centre[: record.columns]) / self.scale[: record.columns]
        base = np.ones(len(index)) if record.base is None else record.base[index]
        mean, deviation, size = self.base
        return Terms(
            trend=reined_in(trend, self.box, self.reach),
            state=(record.state[index] - self.centre) / self.scale,
            base=(base - mean) / deviation,
            level=np.log(LOWEST_LEVEL + (1 - LOWEST_LEVEL) * np.abs(base) / size),
            start=record.start[index],
        )
