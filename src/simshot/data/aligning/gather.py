"""Reading all the sources of a process, and putting their rows on shared runs and one clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from simshot.data.aligning.timeline import Timeline, carried_forward, distinct_moments, spread
from simshot.data.aligning.variables import match, no_column, read_variable
from simshot.data.reading.column import Column
from simshot.data.reading.layout import Block, Expected, find
from simshot.data.reading.table import Source, Table, name_of, naming, read_table
from simshot.data.reading.times import Times, read_times
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.process import Process

NO_RUN = -1


@dataclass
class Runs:
    """Numbers the runs in order of first appearance."""

    numbers: dict[str, int] = field(default_factory=dict)

    def number(self, name: str) -> int:
        return self.numbers.setdefault(name, len(self.numbers))

    def read(self, column: Column) -> Array:
        """A name written only on a run's first row serves the rows below it."""
        names, index = column.labels()
        index = index[np.maximum.accumulate(np.where(index < 0, 0, np.arange(len(index))))]
        numbers = np.zeros(len(names) + 1, int)
        for place in pd.unique(index):
            numbers[place] = self.number(names[place] if place >= 0 else "")
        return numbers[index]

    def names(self, run: Array) -> Array:
        return np.array(list(self.numbers), object)[run] if self.numbers else run


@dataclass(frozen=True)
class Gathered:
    parts: list[Timeline]  # in file order; a time is NaN where unreadable
    runs: Runs
    clock: Times | None  # how the first source writes its times; None if rows are in file order
    first: Block  # the first source's first block


@dataclass(frozen=True)
class _Piece:
    """One block of one source, with the variables that it holds."""

    source: Source
    table: Table
    block: Block
    columns: dict[str, Column]


def read_pieces(sources: Sequence[Source], process: Process, needed: Sequence[Sequence[str]]) -> list[_Piece]:
    """Each group of `needed` must have a member in some source."""
    if not sources:
        raise SimshotError("There is no data. Name at least one file.")
    pieces = []
    for source in sources:
        with naming(source):
            table = read_table(source, process.file, Expected.of(process))
            matched = match(table, process)
        pieces += [_Piece(source, table, *each) for each in zip(table.blocks, matched, strict=True)]
    present = {name for piece in pieces for name in piece.columns}
    absent = [name for group in needed if present.isdisjoint(group) for name in group]
    if absent:
        where = " or ".join(dict.fromkeys(map(name_of, sources)))
        raise no_column(absent, process, (name for piece in pieces for name in _headers(piece)), where)
    return pieces


def _headers(piece: _Piece) -> list[str]:
    block = piece.block
    return [column.name for column in (block.run, block.time, *block.columns) if column is not None]


def gather(pieces: list[_Piece], process: Process, notes: list[str], predicting: bool) -> Gathered:
    """When `predicting`, the first part holds exactly the first source's rows, as its wide table has them."""
    first = pieces[0]
    for table in {id(piece.table): piece.table for piece in pieces}.values():
        own = [piece for piece in pieces if piece.table is table]
        notes += table.notes
        if not any(piece.columns for piece in own):
            raise no_column(process.outputs, process, _headers(own[0]), name_of(own[0].source))
    pieces = [piece for piece in pieces if piece.columns or (predicting and piece.table is first.table)]
    complete = all(piece.columns.keys() >= set(process.inputs) for piece in pieces)
    timed = _uses_time(pieces, process, complete, notes)
    runs, clocks = Runs(), []
    by_source: dict[int, list[Timeline]] = {}
    constants = []
    for piece in pieces:
        own_notes: list[str] = []
        with naming(piece.source):
            values = {
                name: read_variable(name, process, column, piece.table, own_notes)
                for name, column in piece.columns.items()
            }
            count = len((piece.block.time or piece.block.columns[0]).lines)
            time = np.full(count, np.nan)
            if timed and piece.block.time is not None:
                clocks.append(read_times(piece.block.time, piece.table.numbers, process.time_unit, own_notes))
                time = clocks[-1].seconds
                optional = predicting and complete and process.traits.rows_stand_alone
                _check_clock(clocks, piece, optional)
        several = pieces[0].table is not pieces[-1].table
        notes += [f"In {name_of(piece.source)}: {note}" if several else note for note in own_notes]
        run = runs.read(piece.block.run) if piece.block.run else np.full(count, NO_RUN)
        if timed and piece.block.time is None:
            constants.append(Timeline(run, time, values))
        else:
            by_source.setdefault(id(piece.table), []).append(Timeline(run, time, values))
    sources = {id(piece.table): piece.source for piece in pieces}
    parts: list[Timeline] = []
    owners: list[Source] = []
    for source, blocks in by_source.items():
        merged = _merged(blocks, whole=predicting and not parts)
        parts += merged
        owners += [sources[source]] * len(merged)
    if predicting and constants and first.block.time is None:
        raise SimshotError(f"{name_of(first.source)} has no times to predict at. Name it after the others.")
    parts = [_with_constants(part, constants) for part in parts]
    clock = clocks[0] if clocks else None
    parts = _with_runs(parts, owners, runs, process, clock)
    return Gathered(parts if timed else _in_file_order(parts, process), runs, clock, first.block)


def _uses_time(pieces: list[_Piece], process: Process, complete: bool, notes: list[str]) -> bool:
    """Times are needed to join files, and otherwise only where the process declares them."""
    if complete and process.time is None:
        return False
    for piece in pieces:
        time = piece.block.time
        if time is not None:
            if process.time and piece.table.is_wide and not find([time], process.time):
                notes.append(f"Took '{time.name}' as the time column of {name_of(piece.source)}.")
        elif complete and process.traits.rows_stand_alone:
            return False
        elif complete or piece.block.run is None or not any(each.block.time for each in pieces):
            raise SimshotError(
                f"There is no time column '{process.time or 'time'}' in {name_of(piece.source)}, whose "
                f"columns are: {', '.join(_headers(piece)[:20])}. Add it, or correct process.time."
            )
    return True


def _check_clock(clocks: list[Times], piece: _Piece, optional: bool) -> None:
    column, first, last = piece.block.time, clocks[0], clocks[-1]
    assert column is not None
    if not optional and np.isnan(last.seconds).all():
        raise SimshotError(f"{column.describe(0)} is no date or number. Write times like 2024-01-31 08:30.")
    if last.dated != first.dated:
        raise SimshotError("One source counts time in numbers and another has dates. Write them all one way.")
    if (last.zone is None) != (first.zone is None):
        raise SimshotError(
            "One source's times have an offset from UTC and another's have none. "
            "Name the zone of the local ones with --timezone or process.file.timezone, as in Europe/Berlin."
        )


def _merged(blocks: list[Timeline], whole: bool) -> list[Timeline]:
    """Blocks of one file that mostly share their times are one table. `whole` gives it all the times."""
    if len(blocks) == 1:
        return blocks
    longest = distinct_moments([max(blocks, key=len)])
    shared = [(longest.latest(block.run, block.time)[1] <= 0).sum() for block in blocks]
    dense = [block for block, count in zip(blocks, shared, strict=True) if count >= 0.7 * len(longest)]
    dense = dense or [max(blocks, key=len)]
    table = spread(dense, distinct_moments(blocks if whole else dense))
    return [table, *(block for block in blocks if block not in dense and block.values)]


def _with_constants(part: Timeline, constants: list[Timeline]) -> Timeline:
    """A table with runs but no times, such as a list of conditions, gives its values to each whole run."""
    for table in constants:
        last_of_run = pd.Series(np.arange(len(table)), table.run).groupby(level=0).last()
        row = last_of_run.reindex(part.run, fill_value=-1)
        added = {name: np.append(values, np.nan)[row] for name, values in table.values.items()}
        part = replace(part, values=added | part.values)
    return part


def _with_runs(
    parts: list[Timeline], owners: list[Source], runs: Runs, process: Process, clock: Times | None
) -> list[Timeline]:
    """Give a run to the parts that have no run column."""
    parts, inputs = list(parts), set(process.inputs)
    if not any(part.run[0] != NO_RUN for part in parts if inputs & part.values.keys()):
        parts = [replace(part, run=np.full(len(part), NO_RUN)) for part in parts]
        runs.numbers.clear()
    whole = [p for p, part in enumerate(parts) if part.run[0] == NO_RUN and part.values.keys() >= inputs]
    if clock is None:
        apart = process.traits.has_memory
    else:  # numbered times that start again in each file are separate records
        apart = process.traits.time_is_input or (not clock.dated and _overlap([parts[p].time for p in whole]))
    if process.run or (apart and len(whole) > 1):
        for place in whole:
            name = "1" if isinstance(owner := owners[place], pd.DataFrame) else Path(owner).stem
            number = runs.number(f"{name} ({place + 1})" if name in runs.numbers else name)
            parts[place] = replace(parts[place], run=np.full(len(parts[place]), number))
    named = [part for part in parts if part.run[0] != NO_RUN and inputs & part.values.keys()]
    for place, part in enumerate(parts):
        if part.run[0] == NO_RUN:
            run = _run_by_time(part, named, process, owners[place]) if named else np.zeros(len(part), int)
            parts[place] = replace(part, run=run)
    return parts


def _overlap(times: list[Array]) -> bool:
    spans = sorted((np.fmin.reduce(time), np.fmax.reduce(time)) for time in times)
    return any(later[0] < earlier[1] for earlier, later in pairwise(spans))


def _run_by_time(part: Timeline, named: list[Timeline], process: Process, source: Source) -> Array:
    """The run that was going on when each row's sample was taken."""
    rows = distinct_moments(named)
    starts = np.flatnonzero(np.diff(rows.run, prepend=-1))
    if _overlap(np.split(rows.time, starts[1:])):
        raise SimshotError(
            f"The times in {name_of(source)} fit more than one run. Add a column that names the run, "
            "and set process.run to its name."
        )
    starts = starts[np.argsort(rows.time[starts])]
    taken = part.time - min(process.variables[name].dead_time_s for name in part.values or process.inputs)
    return rows.run[starts[np.maximum(np.searchsorted(rows.time[starts], taken, side="right") - 1, 0)]]


def _in_file_order(parts: list[Timeline], process: Process) -> list[Timeline]:
    """Without a time column, each run's rows are one step apart."""
    run = np.concatenate([part.run for part in parts])
    order = np.argsort(run, kind="stable")
    place = np.empty(len(run))
    place[order] = np.arange(len(run)) - np.searchsorted(run[order], run[order])
    times = np.split(place * (process.step_s or 1.0), list(accumulate(map(len, parts[:-1]))))
    return [Timeline(part.run, time, part.values) for part, time in zip(parts, times, strict=True)]


def with_conditions(part: Timeline, process: Process) -> Timeline:
    """A curve's conditions, written on one of its rows, apply to all of them."""
    order = np.argsort(part.run, kind="stable")
    run, values = part.run[order], dict(part.values)
    for name in process.inputs:
        if name in values and np.isnan(values[name]).any():
            downward = carried_forward(values[name][order], run)
            values[name] = np.empty(len(part))
            values[name][order] = carried_forward(downward[::-1], run[::-1])[::-1]
    return replace(part, values=values)
