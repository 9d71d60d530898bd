"""What the reader makes of a file, with no process description: a clean wide table and an account of it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simshot.data.aligning.gather import Runs
from simshot.data.aligning.timeline import Timeline, distinct_moments, spread
from simshot.data.reading.column import Column
from simshot.data.reading.layout import Block, Expected, find, is_numeric
from simshot.data.reading.numbers import describe_missing
from simshot.data.reading.sheet import MAX_CELLS, check_size
from simshot.data.reading.table import Source, Table, name_of, naming, read_table
from simshot.data.reading.times import Times, read_times
from simshot.data.rows import Array
from simshot.data.write import iso_text
from simshot.errors import SimshotError
from simshot.process import FileFormat
from simshot.runtime.words import agreeing, count


@dataclass(frozen=True)
class Tag:
    """One column of the clean table."""

    name: str
    unit: str
    numeric: bool
    read: int  # cells that hold a value
    missing: Counter[str]  # the other cells, by reason


@dataclass(frozen=True, eq=False)
class Inspection:
    name: str
    form: str
    wide: bool  # the file had one time axis, and a column for each tag
    table: pd.DataFrame  # run, time and tags, in order of run and time
    run: str | None
    time: str | None
    timeline: Timeline  # the table's runs, and its times in seconds
    tags: list[Tag]
    row_counts: Counter[str]  # what each row of the file was
    record_counts: Counter[str]  # what became of each data row; side by side, of each block's
    notes: list[str]

    def text(self) -> str:
        lines = [
            f"{self.name}: {self.form}",
            f"{count(self.row_counts.total(), 'row')}: {_listed(self.row_counts)}",
            f"{count(self.record_counts.total(), 'record')}: {_listed(self.record_counts)}",
            f"Clean table: {count(len(self.table), 'row')}, {count(len(self.tags), 'tag')}",
        ]
        if self.run:
            lines.append(f"Runs: {self.table[self.run].nunique():,}, named in '{self.run}'")
        if self.time:
            span = self.table[self.time].agg(["min", "max"])
            first, last = iso_text(pd.DatetimeIndex(span)).to_pylist() if span.dtype.kind == "M" else span
            pace = f", usually {self.timeline.period:g} s apart" if self.timeline.period < np.inf else ""
            lines.append(f"Time: '{self.time}', from {first} to {last}{pace}")
        rows = [("tag", "unit", "values", "lowest", "highest", "missing"), *map(self._row, self.tags)]
        widths = [max(len(row[place]) for row in rows) for place in range(6)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        shown = [*lines, "", *table, *[""] * bool(self.notes), *self.notes]
        # A file's text must not steer the terminal.
        return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in shown)

    def _row(self, tag: Tag) -> tuple[str, ...]:
        values = self.table[tag.name]
        ends = (f"{values.min():.6g}", f"{values.max():.6g}") if tag.numeric and tag.read else ("", "")
        unit = tag.unit if tag.numeric else "(text)"
        return tag.name, unit, f"{tag.read:,}", *ends, describe_missing(tag.missing)


def _listed(counts: Counter[str]) -> str:
    return "; ".join(f"{number:,} {what}" for what, number in counts.items())


def inspect_file(source: Source, file_format: FileFormat, expected: Expected | None = None) -> Inspection:
    expected = expected or Expected()
    with naming(source):
        return _inspect(name_of(source), read_table(source, file_format, expected), expected.time)


def _inspect(source: str, table: Table, named_time: str | None) -> Inspection:
    notes, runs, first = list(table.notes), Runs(), table.blocks[0]
    clocks = [_clock(block, table, named_time, notes) for block in table.blocks]
    clock = clocks[0]
    if len({each and (each.dated, each.zone is None) for each in clocks}) > 1:
        raise SimshotError("Its blocks do not write their times alike. Save each as a file of its own.")
    run_name = first.run.name if first.run else None
    time_name = first.time.name if first.time and clock else None
    taken = {run_name, time_name}
    tags: list[Tag] = []
    words: dict[str, list[str]] = {}  # text columns travel as indices into these
    parts = []
    for block, times in zip(table.blocks, clocks, strict=True):
        values = {}
        for column in [block.time] * bool(block.time and not times) + block.columns:
            assert column is not None
            name = unique(column.name, taken)
            tag, values[name] = _read(replace(column, name=name), table, words)
            tags.append(tag)
        count = len((block.time or block.run or block.columns[0]).lines)
        run = runs.read(block.run) if block.run else np.zeros(count, int)
        parts.append(Timeline(run, times.seconds if times else np.arange(count, dtype=float), values))
    rows, records = _one_table(parts, table.is_wide, notes)
    clean: dict[str, object] = {run_name: runs.names(rows.run)} if run_name else {}
    if time_name and clock:
        clean[time_name] = replace(clock, seconds=rows.time).written()
    for name, column_values in rows.values.items():
        clean[name] = column_values
        if name in words:
            clean[name] = np.array([*words[name], None])[np.nan_to_num(column_values, nan=-1).astype(int)]
    return Inspection(
        name=source,
        form=table.form,
        wide=table.is_wide,
        table=pd.DataFrame(clean, copy=False),
        run=run_name,
        time=time_name,
        timeline=Timeline(rows.run, rows.time),
        tags=tags,
        row_counts=table.row_counts,
        record_counts=records,
        notes=list(dict.fromkeys(notes)),
    )


def unique(name: str, taken: set[str | None]) -> str:
    """The name, or the name with a number if it is taken. It is then taken."""
    free = next(each for n in range(1, len(taken) + 2) if (each := name + f"_{n}" * (n > 1)) not in taken)
    taken.add(free)
    return free


def _clock(block: Block, table: Table, named_time: str | None, notes: list[str]) -> Times | None:
    if block.time is None:
        return None
    times = read_times(block.time, table.numbers, "s", notes)
    if not table.is_wide or find([block.time], named_time):
        return times
    known = ~np.isnan(times.seconds)
    run = Runs().read(block.run) if block.run else np.zeros(len(known), int)
    return times if known.any() and (times.dated or _is_axis(Timeline(run, times.seconds)[known])) else None


def _is_axis(rows: Timeline) -> bool:
    """Whether numbers headed 'Time' order the rows. In designed experiments they are a factor instead."""
    ordered = rows.ordered()
    steps, sorted_steps = (each.steps[each.steps < np.inf] for each in (rows, ordered))
    if len(steps) < 2:
        return True
    one_way = max(np.mean(steps > 0), np.mean(steps < 0))
    even = np.mean(np.abs(sorted_steps - ordered.period) <= 0.1 * ordered.period)
    return bool(np.mean(sorted_steps > 0) > 0.5 and max(one_way, even) >= 0.6)


def _read(column: Column, table: Table, words: dict[str, list[str]]) -> tuple[Tag, Array]:
    if is_numeric(column):
        values, missing, unit = table.numbers(column)
    else:
        words[column.name], index = column.labels()
        unit, values = "", np.where(index < 0, np.nan, index)
        missing = +Counter(blank=int((index < 0).sum()))
    return Tag(column.name, unit, column.name not in words, len(column) - missing.total(), missing), values


def _one_table(parts: list[Timeline], wide: bool, notes: list[str]) -> tuple[Timeline, Counter[str]]:
    """A wide table keeps different rows of one time, as they may be separate samples. Blocks cannot."""
    timed = [part[~np.isnan(part.time)] for part in parts]
    counts = Counter({"kept": 0, "without a readable time": sum(map(len, parts)) - sum(map(len, timed))})
    if any(part.order() is not None for part in timed):
        notes.append("The rows were out of order, and are now sorted.")
    if wide:
        rows = timed[0].ordered().without_copies()
        copies = len(timed[0]) - len(rows)
        counts[agreeing(copies, "exact repeat", "exact repeats")] = copies
        if shared := np.count_nonzero(rows.steps == 0):
            notes.append(f"Kept {count(shared, 'row')} with the time of another, but other values.")
    else:
        rows = distinct_moments(timed)
        check_size(len(rows) * sum(len(part.values) for part in timed), MAX_CELLS, "cells as a wide table")
        rows = spread(timed, rows)
        repeated = sum(len(part) - len(distinct_moments([part])) for part in timed)
        counts["at a repeated time (the last good value stays)"] = repeated
    counts["kept"] = sum(map(len, parts)) - counts.total()
    return rows, +counts
