"""Reading all the sources of a process, and putting their rows on shared runs and one clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from simshot.data.aligning.timeline import Timeline, distinct_moments, spread
from simshot.data.aligning.variables import match, no_column, read_variable
from simshot.data.reading.column import Column
from simshot.data.reading.layout import Block, Expected, find
from simshot.data.reading.table import Source, Table, name_of, naming, read_table
from simshot.data.reading.times import Times, read_times
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.process import Process

NO_RUN = -1
Matched = dict[Table, dict[Block, dict[str, Column]]]  # each block's columns, by variable


class Runs(dict[str, int]):
    """Numbers the runs in order of first appearance."""

    def number(self, name: str) -> int:
        return self.setdefault(name, len(self))

    def read(self, column: Column) -> Array:
        """A name written only on a run's first row serves the rows below it."""
        names, index = column.labels()
        index = index[np.maximum.accumulate(np.where(index < 0, 0, np.arange(len(index))))]
        run, places = pd.factorize(index)
        return np.array([self.number(names[place] if place >= 0 else "") for place in places], int)[run]

    def names(self, run: Array) -> Array:
        return np.array(list(self), object)[run] if self else run


@dataclass(frozen=True)
class Gathered:
    parts: list[Timeline]  # in file order; a time is NaN where unreadable
    runs: Runs
    clock: Times | None  # how the first source writes its times; None if rows are in file order
    first: Block  # the first source's first block


def gather(sources: Sequence[Source], process: Process, notes: list[str], predicting: bool) -> Gathered:
    """When `predicting`, the first part holds exactly the first source's rows, as its wide table has them."""
    tables = _read(sources, process, predicting)
    first = next(iter(tables))
    complete = all(
        set(process.inputs) <= set(columns) for each in tables.values() for columns in each.values()
    )
    timed = _uses_time(tables, process, complete, notes)
    optional = predicting and complete and process.traits.rows_stand_alone
    runs, clocks, constants = Runs(), list[Times](), list[Timeline]()
    owners: dict[Timeline, Source] = {}
    for table, matched in tables.items():
        blocks, own = list[Timeline](), list[str]()
        for block, columns in matched.items():
            with naming(table.source):
                values = {name: read_variable(name, process, columns[name], table, own) for name in columns}
                time = np.full(len(block.time or block.columns[0]), np.nan)
                if timed and block.time:
                    clocks.append(read_times(block.time, table.numbers, process.time_unit, own))
                    _check_clock(clocks[-1], clocks[0], block.time, optional)
                    time = clocks[-1].seconds
            run = runs.read(block.run) if block.run else np.full(len(time), NO_RUN)
            (constants if timed and not block.time else blocks).append(Timeline(run, time, values))
        notes += table.notes + [f"In {name_of(table.source)}: {n}" if len(tables) > 1 else n for n in own]
        owners |= dict.fromkeys(_merged(blocks, whole=predicting and not owners), table.source)
    if predicting and constants and first.blocks[0].time is None:
        raise SimshotError(f"{name_of(first.source)} has no times to predict at. Name it after the others.")
    clock = clocks[0] if clocks else None
    parts = [_with_constants(part, constants) for part in owners]
    parts = _with_runs(parts, list(owners.values()), runs, process, clock)
    return Gathered(parts if timed else _in_file_order(parts, process), runs, clock, first.blocks[0])


def _read(sources: Sequence[Source], process: Process, predicting: bool) -> Matched:
    """Each table's blocks that hold a variable, and all those of the table to predict."""
    if not sources:
        raise SimshotError("There is no data. Name at least one file.")
    tables: Matched = {}
    for source in sources:
        with naming(source):
            table = read_table(source, process.file, Expected.of(process))
            keep_all = predicting and not tables
            tables[table] = {
                block: found for block, found in match(table, process).items() if found or keep_all
            }
    present = {name for matched in tables.values() for columns in matched.values() for name in columns}
    absent = [name for name in process.inputs if name not in present]
    if not predicting and present.isdisjoint(process.outputs):
        absent += process.outputs
    if absent:
        raise no_column(absent, process, list(tables), may_join=True)
    if useless := [table for table, matched in tables.items() if not any(matched.values())]:
        raise no_column(process.outputs, process, useless[:1])
    return tables


def _uses_time(tables: Matched, process: Process, complete: bool, notes: list[str]) -> bool:
    """Times are needed to join files, and otherwise only where the process declares them."""
    if complete and process.time is None:
        return False
    blocks = {block: table for table in tables for block in tables[table]}
    for block, table in blocks.items():
        if block.time is not None:
            if process.time and table.is_wide and not find([block.time], process.time):
                notes.append(f"Took '{block.time.name}' as the time column of {name_of(table.source)}.")
        elif complete and process.traits.rows_stand_alone:
            return False
        elif complete or block.run is None or not any(each.time for each in blocks):
            raise SimshotError(
                f"There is no time column '{process.time or 'time'}' in {name_of(table.source)}, whose "
                f"columns are: {', '.join(table.headers[:20])}. Add it, or correct process.time."
            )
    return True


def _check_clock(clock: Times, first: Times, column: Column, optional: bool) -> None:
    if not optional and np.isnan(clock.seconds).all():
        raise SimshotError(f"{column.describe(0)} is no date or number. Write times like 2024-01-31 08:30.")
    if clock.dated != first.dated:
        raise SimshotError("One source counts time in numbers and another has dates. Write them all one way.")
    if (clock.zone is None) != (first.zone is None):
        raise SimshotError(
            "One source's times have an offset from UTC and another's have none. "
            "Name the zone of the local ones with --timezone or process.file.timezone, as in Europe/Berlin."
        )


def _merged(blocks: list[Timeline], whole: bool) -> list[Timeline]:
    """Blocks of one file that mostly share their times are one table. `whole` gives it all the times."""
    if len(blocks) <= 1:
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
        rows = pd.DataFrame(table.values).groupby(table.run).last().reindex(part.run)
        part = replace(part, values={name: rows[name].to_numpy() for name in table.values} | part.values)
    return part


def _with_runs(
    parts: list[Timeline], owners: list[Source], runs: Runs, process: Process, clock: Times | None
) -> list[Timeline]:
    """Give a run to the parts that have no run column."""
    parts, inputs = list(parts), set(process.inputs)
    if not any(part.run[0] != NO_RUN for part in parts if inputs & part.values.keys()):
        parts = [replace(part, run=np.full(len(part), NO_RUN)) for part in parts]
        runs.clear()
    whole = [p for p, part in enumerate(parts) if part.run[0] == NO_RUN and part.values.keys() >= inputs]
    if clock is None:
        apart = process.traits.has_memory
    else:  # numbered times that start again in each file are separate records
        apart = process.traits.time_is_input or (not clock.dated and _overlap([parts[p].time for p in whole]))
    if process.run or (apart and len(whole) > 1):
        for place in whole:
            name = "1" if isinstance(owner := owners[place], pd.DataFrame) else Path(owner).stem
            number = runs.number(f"{name} ({place + 1})" if name in runs else name)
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
    values = dict(part.values)
    for name in process.inputs:
        if name in values and np.isnan(values[name]).any():
            downward = pd.Series(values[name]).groupby(part.run).ffill()
            values[name] = downward.groupby(part.run).bfill().to_numpy()
    return replace(part, values=values)
