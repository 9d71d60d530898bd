"""The blocks of a table: one for a wide table, several side by side, or one for each tag of a long one."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simshot.data.reading.column import Column, key
from simshot.data.reading.dates import read_dates
from simshot.data.reading.flags import flag_name, is_status
from simshot.data.reading.numbers import is_number
from simshot.data.reading.times import is_time_name, time_kind
from simshot.data.reading.units import bare, split_unit
from simshot.errors import SimshotError
from simshot.process import Process

_RUN = re.compile(r"(run|batch|experiment|exp|lot|campaign|trial|curve)(id|no|nr|number|name)?")
_TAG = re.compile(r".*tag(name|id|path)?|(var|variable|param|parameter|signal|point|analyte)(name|id)?")
_LIKE_TAG = re.compile(r"(item|sensor|channel|component|test|analysis|property|metric)?(name|id)?")
_VALUE = re.compile(r"(var|tag|real|num|numeric)?(value|val)|result|reading|measurement|wert|valor|valeur")


@dataclass(frozen=True)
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
    wanted = key(name)
    return (
        [column for column in columns if column.name == name]
        or [column for column in columns if key(column.name) == wanted]
        or [column for column in columns if key(split_unit(column.name)[0]) == wanted]
        or [column for column in columns if wanted in map(key, column.aliases)]
    )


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
        groups[-1].append(column if column.name else replace(column, name=_unnamed(dated, place)))
        after_gap = False
    if len(groups) == 1:
        return groups
    filled = (np.flatnonzero(np.any([column.filled for column in group], axis=0)) for group in groups)
    return [[column[rows] for column in group] for group, rows in zip(groups, filled, strict=True)]


def _unnamed(dated: bool, place: int) -> str:
    return "time" if dated else f"column_{place + 1}"


def as_block(columns: list[Column], expected: Expected) -> Block:
    """Pick out the time and run columns: those named, else those that look the part and are no variable."""
    time, run = expected.time, expected.run
    free = [column for column in columns if key(column.name) not in expected.names]
    kinds = {column: time_kind(column) for column in free}
    dates = [column for column in free if kinds[column] == "date"]
    clocks = [column for column in free if kinds[column] == "clock"]
    named = [column for column in free if is_time_name(column.name)]
    exact = [column for column in columns if column.name == time]
    axis = next(
        iter(exact or find(free, time) or [c for c in dates if c in named] or dates or named or clocks), None
    )
    used = [axis]
    if dates and clocks and axis in (dates[0], clocks[0]) and not _has_clock(dates[0]):
        used = [dates[0], clocks[0]]
        axis = replace(axis, text=_joined(dates[0], clocks[0]), numbers=None, dates=None)
    runs = (
        find(free, run)
        if run
        else [c for c in free if not expected.described and _RUN.fullmatch(key(c.name))]
    )
    used += runs[:1]
    return Block([column for column in columns if column not in used], axis, next(iter(runs), None))


def _has_clock(dates: Column) -> bool:
    return any(re.search(r"\d:\d", re.sub(r"[ T]0?0:00(:00)?$", "", cell)) for cell in dates.sample())


def _joined(dates: Column, clocks: Column) -> pa.Array:
    """Separate date and time-of-day columns as one. A date written once serves the rows below it."""
    days = pa.array(dates.dates.strftime("%Y-%m-%d")) if dates.dates is not None else dates.text
    days = pc.replace_substring_regex(pc.fill_null_forward(days), r"[ T]0?0:00(:00)?$", "")
    assert clocks.text is not None
    return pc.binary_join_element_wise(days.cast(pa.string()), clocks.text.cast(pa.string()), " ")


def long_columns(block: Block, variables: frozenset[str]) -> tuple[Column, Column] | None:
    """The tag and value columns, if the block has a row for each reading of each tag."""
    if block.time is None:
        return None
    # A table with the process's own columns is wide, unless its rows name the variables too.
    if any(key(column.name) in variables for column in block.columns) and not any(
        _TAG.fullmatch(key(column.name)) and variables.intersection(map(key, column.labels()[0]))
        for column in block.columns
    ):
        return None
    numeric = [column for column in block.columns if is_numeric(column)]
    values = [column for column in block.columns if _VALUE.fullmatch(key(split_unit(column.name)[0]))]
    measured = [c for c in numeric if c in values or not (flag_name(c.name) or is_time_name(c.name))]
    words = [column for column in block.columns if column not in numeric and column not in values]
    tags = [column for column in words + numeric if _TAG.fullmatch(key(column.name))]
    if not tags and len(measured) == 1:
        tags = [column for column in words if values and _LIKE_TAG.fullmatch(key(column.name))]
        if not tags and len(words) == 1 and len(block.time.labels()[0]) <= len(block.time) / 2:
            tags = words
    values = values or (measured if len(measured) == 1 else [])
    return (tags[0], values[0]) if tags and values and tags[0] is not values[0] else None


def by_tag(block: Block, tag: Column, value: Column, day_first: bool | None, notes: list[str]) -> list[Block]:
    """One block for each tag. Rows that name no tag, or an event such as $RT_OFF$, are in none."""
    time = block.time
    assert time is not None
    if time_kind(time) == "date":  # read once, so that all the rows settle the order of day and month
        time = replace(time, dates=read_dates(time, day_first, notes), text=None, numbers=None)
    unit = next((c for c in block.columns if key(c.name) in ("unit", "units", "uom", "engunits")), None)
    names, index = tag.labels()
    spelling: dict[str, int] = {}
    index = np.array([*(spelling.setdefault(n.casefold(), place) for place, n in enumerate(names)), -1])[
        index
    ]
    order = np.argsort(index, kind="stable")
    edges = np.searchsorted(index[order], np.arange(len(names) + 1))
    blocks = []
    for place, name in enumerate(names):
        rows = order[edges[place] : edges[place + 1]]
        if not len(rows) or re.fullmatch(r"\$.*\$", name):
            continue
        units = list(dict.fromkeys(filter(None, map(bare, unit[rows].labels()[0])))) if unit else []
        if len({each.casefold() for each in units}) > 1:
            raise SimshotError(f"'{name}' is in both '{units[0]}' and '{units[1]}'. Export it in one unit.")
        column = replace(value[rows], name=name, aliases=(), unit=next(iter(units), value.unit))
        blocks.append(Block([column], time[rows], block.run[rows] if block.run else None))
    return blocks
