"""From files and DataFrames to the rows of a process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from simshot.data.aligning import dynamic, steady
from simshot.data.aligning.gather import Gathered, gather, with_conditions
from simshot.data.aligning.labels import Aligned
from simshot.data.aligning.variables import match, no_column, read_variable
from simshot.data.reading.layout import Expected
from simshot.data.reading.table import Source, name_of, naming, read_table
from simshot.data.rows import Array, Rows
from simshot.data.write import iso_text
from simshot.errors import SimshotError
from simshot.process import Process
from simshot.runtime.words import agreeing, count

__all__ = ["Loaded", "Request", "Source", "load_cases", "load_for_prediction", "load_measured"]


@dataclass(frozen=True)
class Loaded:
    rows: Rows
    notes: list[str]
    dated: bool  # time is seconds since the epoch, not a column of numbers


@dataclass(frozen=True)
class Request:
    """`rows.y` holds each result at the time of its sample, which is `dead_time_s` before it was known."""

    rows: Rows
    position: Array  # for each row of the first source, its index in `rows`, or -1 if it cannot be computed
    notes: list[str]
    _gathered: Gathered
    _process: Process

    @cached_property
    def keys(self) -> dict[str, Array]:
        """The first source's run and time columns, with dates as ISO text."""
        asked, block, clock = self._gathered.parts[0], self._gathered.first, self._gathered.clock
        keys = {}
        if block.run is not None and self._process.run:
            keys[self._process.run] = self._gathered.runs.names(asked.run)
            if block.run.text is None and block.run.numbers is not None:
                keys[self._process.run] = pd.to_numeric(keys[self._process.run], errors="coerce")
        if clock is not None and block.time is not None:
            times = replace(clock, seconds=asked.time).written()
            dated = isinstance(times, pd.DatetimeIndex)
            keys[self._process.time or block.time.name] = iso_text(times).to_pandas() if dated else times
        return {name: np.asarray(values) for name, values in keys.items()}


def load_measured(sources: Sequence[Source], process: Process, stand_alone: bool = True) -> Loaded:
    """Read, clean and align plant data. Rows that only add to a model's own do not `stand_alone`."""
    notes: list[str] = []
    gathered = gather(sources, process, notes, predicting=False)
    rows, _ = _rows(gathered, process, notes, predicting=False)
    for name, values in zip(process.inputs, rows.x.T, strict=True):
        if stand_alone and len(rows) > 1 and values.min() == values.max():
            notes.append(f"{name} is constant at {values[0]:g}, so these rows cannot show its effect.")
    for name, values in zip(process.outputs, rows.y.T, strict=True):
        if np.isnan(values).all():
            notes.append(f"{name} has no measured value.")
    dated = gathered.clock is not None and gathered.clock.dated and not process.traits.time_is_input
    return Loaded(rows, list(dict.fromkeys(notes)), dated)


def load_for_prediction(source: Source | Sequence[Source], process: Process) -> Request:
    """Read the rows to predict. Sources after the first only lend it inputs and measured outputs."""
    notes: list[str] = []
    sources = [source] if isinstance(source, str | Path | pd.DataFrame) else source
    gathered = gather(sources, process, notes, predicting=True)
    rows, position = _rows(gathered, process, notes, predicting=True)
    if blank := np.count_nonzero(position < 0):
        are = agreeing(blank, "is", "are")
        notes.append(f"{blank:,} of {count(len(position), 'row')} cannot be computed, and {are} left blank.")
    return Request(rows, position, list(dict.fromkeys(notes)), gathered, process)


def _rows(gathered: Gathered, process: Process, notes: list[str], predicting: bool) -> tuple[Rows, Array]:
    parts, timed = gathered.parts, gathered.clock is not None
    if (untimed := sum(np.count_nonzero(np.isnan(part.time)) for part in parts)) and not (
        predicting and process.traits.rows_stand_alone
    ):
        notes.append(f"Left out {count(untimed, 'row')} with no readable time.")
    for name, variable in process.variables.items():
        if variable.dead_time_s and (variable.role != "output" or not (timed or process.traits.has_memory)):
            notes.append(f"{name}: dead_time_s has no effect, as it moves only outputs that have times.")
    if process.traits.time_is_input:
        parts = [with_conditions(part, process) for part in parts]
    if process.traits.has_memory:
        aligned = dynamic.align(parts, process, notes)
    else:
        aligned = (steady.for_prediction if predicting else steady.for_training)(parts, process, timed, notes)
    if not len(aligned.x) or (predicting and (aligned.position < 0).all()):
        raise _no_rows(gathered, process, notes)
    names = gathered.runs.names(aligned.grid.run)
    rows = Rows(aligned.x, aligned.y, aligned.given, _time(aligned, gathered, process), aligned.piece, names)
    return rows, aligned.position


def _time(aligned: Aligned, gathered: Gathered, process: Process) -> Array:
    """A dated curve counts from its first row."""
    time, run = aligned.grid.time, aligned.grid.run
    if process.traits.time_is_input and gathered.clock is not None and gathered.clock.dated:
        return time - time[np.searchsorted(run, run)]
    return time.copy()


def _no_rows(gathered: Gathered, process: Process, notes: list[str]) -> SimshotError:
    blank = [
        f"'{name}'"
        for name in process.inputs
        if all(np.isnan(part.column(name)).all() for part in gathered.parts)
    ]
    cause = f"{', '.join(blank)} has no usable value" if blank else "at no time does every input have a value"
    remedy = "Fill it in." if blank else "Fill the blanks, and check that the files cover the same period."
    return SimshotError(" ".join([f"No row can be computed: {cause}.", remedy, *dict.fromkeys(notes)]))


def load_cases(path: Source, process: Process) -> tuple[Rows, list[str]]:
    """Read a simulator's case table: steady states, each its own run. Inputs that it lacks are NaN."""
    notes: list[str] = []
    with naming(path):
        table = read_table(path, process.file, Expected.of(process, cases=True))
        columns = max(match(table, process).values(), key=len)
        values = {n: read_variable(n, process, c, table, notes) for n, c in columns.items()}
    for needed in (process.outputs, process.inputs):
        if values.keys().isdisjoint(needed):
            raise no_column(needed, process, [table])
    # A column with no value at all was not exported; it does not make every case a failure.
    blank = [name for name, column in values.items() if np.isnan(column).all()]
    total = len(next(iter(values.values())))
    values = {name: column for name, column in values.items() if name not in blank}
    solved = ~np.any([np.isnan(column) for column in values.values()], axis=0)
    if values.keys().isdisjoint(process.outputs) or not solved.any():
        raise SimshotError(" ".join([f"Every case in {name_of(path)} failed. Run them again.", *notes]))
    if not solved.all():
        notes.insert(0, f"Left out {count(total - solved.sum(), 'failed case')} of {total:,}.")
    if absent := [name for name in process.variables if name not in values]:
        notes.append(f"{name_of(path)} has no values of {', '.join(absent)}.")
    x, y = (
        np.column_stack([values.get(name, np.full(total, np.nan))[solved] for name in names])
        for names in (process.inputs, process.outputs)
    )
    return Rows.of(process, x, y, np.zeros(len(x)), np.arange(len(x))), list(
        dict.fromkeys(notes + table.notes)
    )
