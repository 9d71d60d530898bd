"""The blocks of a table: one for a wide table, or several side by side."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simshot.data.reading.column import Column, key
from simshot.data.reading.flags import is_status
from simshot.data.reading.numbers import is_number, stated_unit
from simshot.data.reading.times import counts_time, is_time_name, time_kind
from simshot.data.reading.units import bare, looks_like_unit, stem
from simshot.process import Process

UNIT = re.compile(r"(eng|engineering)?(units?|uom|einheit)\d?$")
RUN = re.compile(r"(run|batch|experiment|exp|lot|campaign|trial|curve)(id|no|nr|number|name)?")


@dataclass(eq=False)
class Block:
    """Columns that share their rows."""

    columns: list[Column]  # all but the time and the run
    time: Column | None = None
    run: Column | None = None


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a source, which settles doubts about its layout."""

    names: frozenset[str] = frozenset()  # keys of the columns that are measurements
    time: str | None = None
    run: str | None = None
    described: bool = False  # by a process, so there is no run column unless it is named
    cases: bool = False  # a simulator's cases, whose status is never a measurement

    @classmethod
    def of(cls, process: Process, cases: bool = False) -> Self:
        names = (text for name, variable in process.variables.items() for text in (name, variable.tag))
        return cls(frozenset(key(text) for text in names if text), process.time, process.run, True, cases)


def find(columns: list[Column], name: str | None) -> list[Column]:
    """The columns that best answer to a name: exactly, else in any case and spacing, else by an alias."""
    if name is None:
        return []
    for spelling in (str, key, stem):
        if found := [column for column in columns if spelling(column.name) == spelling(name)]:
            return found
    return [column for column in columns if key(name) in map(key, column.aliases)]


def is_numeric(column: Column) -> bool:
    """Whether a column holds measurements, however many of them are status text."""
    if column.text is None:
        return column.dates is None
    cells = column.sample()
    words = [cell.lower() for cell in cells if not is_number(cell) and not is_status(cell)]
    return set(words) <= {"true", "false"} or len(set(words)) <= sum(map(is_number, cells))


def side_by_side(columns: list[Column]) -> list[list[Column]]:
    """Split where a second time axis starts. A mere second date, such as 'Reported', starts nothing."""
    groups: list[list[Column]] = [[]]
    axis: Column | None = None
    after_gap = has_values = False
    for place, column in enumerate(columns):
        if not column.name and not column.filled.any():
            after_gap = True
            continue
        dated = time_kind(column) == "date"
        if axis is not None and has_values and place + 1 < len(columns):
            same = key(column.name) == key(axis.name) and is_time_name(column.name)
            like_axis = not column.name or is_time_name(column.name) or key(axis.name) in key(column.name)
            if same or (dated and (after_gap or like_axis) and not time_kind(columns[place + 1])):
                groups.append([])
                axis, has_values = None, False
        if axis is None and (dated or is_time_name(column.name)):
            axis = column
        else:
            has_values |= axis is not None and not dated and not is_time_name(column.name)
        name = column.name or ("time" if dated else f"column_{place + 1}")
        groups[-1].append(column if column.name else replace(column, name=name))
        after_gap = False
    if len(groups) == 1:
        return groups
    filled = (np.flatnonzero(np.any([column.filled for column in group], axis=0)) for group in groups)
    return [[column[rows] for column in group] for group, rows in zip(groups, filled, strict=True)]


def as_block(columns: list[Column], expected: Expected) -> Block:
    """Pick out the time and run columns: those named, else those that look the part and are no variable."""
    free = [column for column in columns if key(column.name) not in expected.names]
    dates = [column for column in free if time_kind(column) == "date"]
    clocks = [column for column in free if time_kind(column) == "clock"]
    named = [column for column in free if is_time_name(column.name)]
    exact = [column for column in columns if column.name == expected.time]
    likely = (
        exact or find(free, expected.time) or [c for c in dates if c in named] or dates or named or clocks
    )
    axis = likely[0] if likely else next((c for c in free if counts_time(c, c is columns[0])), None)
    used = [axis]
    if dates and clocks and axis in (dates[0], clocks[0]) and (stamps := _joined(dates[0], clocks[0])):
        used = [dates[0], clocks[0]]
        axis = replace(axis, text=stamps, numbers=None, dates=None)
    guessing = not (expected.run or expected.described)
    runs = [c for c in free if RUN.fullmatch(key(c.name))] if guessing else find(free, expected.run)
    used += runs[:1]
    rest = [column for column in columns if column not in used]
    for place, units in enumerate(rest[1:]):
        if units in free and UNIT.search(key(units.name)) and all(map(_is_plainly_unit, units.sample())):
            rest[place] = with_unit(rest[place], units)
    return Block(rest, axis, next(iter(runs), None))


def _is_plainly_unit(cell: str) -> bool:
    """Plants have units too, called A or 2."""
    return looks_like_unit(cell) and not re.fullmatch(r"[A-E]|\d+", cell)


def with_unit(column: Column, units: Column) -> Column:
    """A column whose unit is stated on each row, in a column of its own."""
    stated = {unit.casefold(): unit for unit in map(bare, units.labels()[0]) if unit}
    first, *others = stated.values() or [stated_unit(column)]
    question = others and f"'{column.name}' is in both '{first}' and '{others[0]}'. Export it in one unit."
    return replace(column, unit=first, question=column.question or question or "")


def _joined(dates: Column, clocks: Column) -> pa.Array | None:
    """Date and time of day as one, unless the dates have their own. A date serves the blank rows below it."""
    days = dates.text if dates.dates is None else pa.array(dates.dates.strftime("%Y-%m-%d %H:%M:%S"))
    days = pc.replace_substring_regex(pc.fill_null_forward(days), r"[ T]0?0:00(:00)?$", "")
    if clocks.text is None or pc.match_substring_regex(days, r"\d:\d").true_count:
        return None
    return pc.binary_join_element_wise(days.cast(pa.string()), clocks.text.cast(pa.string()), " ")
