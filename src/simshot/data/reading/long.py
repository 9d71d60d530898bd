"""Long tables, which have a row for each reading of each tag. Their shape decides, and headers break ties."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from simshot.data.reading.column import Column, key
from simshot.data.reading.dates import read_dates
from simshot.data.reading.flags import apply_flags, flag_name
from simshot.data.reading.layout import RUN, UNIT, Block, is_numeric, with_unit
from simshot.data.reading.numbers import is_number, stated_unit
from simshot.data.reading.times import is_time_name, time_kind
from simshot.data.reading.units import stem
from simshot.process import FileFormat

_TAG = re.compile(
    r".*tag(name|id|path|index)?|(var|variable|param|parameter|signal|point|analyte)(name|id|index)?"
    r"|(item|sensor|channel|metric|entity)(id|no|index)"
)
_VALUE = re.compile(
    r"(var|tag|real|num|numeric|int|float|double|bool|string|[vs])?(value|val)"
    r"|result|reading|measurement|(mess)?wert|valor|valeur"
)
_CONTEXT = re.compile(rf"{RUN.pattern}|(shift|operator|analyst|user|method|sample)(id|no|name)?")


def _kinds(*columns: Column | None) -> int:
    """How many different rows some columns have."""
    return len(np.unique([column.labels()[1] for column in columns if column is not None], axis=1).T)


def _numbers_rows(column: Column) -> bool:
    cells = column[:50].cells()
    return all(map(str.isdecimal, cells)) and bool((np.diff(np.array(cells, float)) == 1).all())


def long_columns(block: Block, variables: frozenset[str]) -> tuple[Column, list[Column]] | None:
    """The tag column and the value columns (a historian may have one for each type), if the block is long."""
    if block.time is None:
        return None
    others = [c for c in block.columns if key(c.name) not in variables and stem(c.name) not in variables]
    free = [c for c in others if not (time_kind(c) or is_time_name(c.name) or UNIT.fullmatch(key(c.name)))]
    values = [column for column in block.columns if _VALUE.fullmatch(stem(column.name))]
    free = [c for c in free if c not in values and not (flag_name(c.name)[1] and c.holds_codes)]
    numeric = [column for column in free if is_numeric(column)]
    words = [column for column in free if column not in numeric]
    tags = [column for column in words if not variables.isdisjoint(map(key, column.labels()[0]))]
    if not tags and len(others) < len(block.columns):  # it has the process's own columns
        return None
    tags += [column for column in words + numeric if _TAG.fullmatch(key(column.name))]
    numeric = [column for column in numeric if column not in tags and not _numbers_rows(column)]
    measured = [column for column in numeric if column.filled.any() and not column.holds_codes]
    if len(measured) + bool(values) <= 1 and not tags:
        moments = _kinds(block.run, block.time)
        for column in words:
            like_tags = values or all(re.search(r"[A-Z]{2}[-_. ]?\d", name) for name in column.sample())
            splits_moments = _kinds(block.run, block.time, column) >= 1.3 * moments
            if splits_moments or (like_tags and _kinds(column) <= len(column) / 2):
                tags.append(column)
        tags.sort(key=lambda column: -_kinds(block.time, column))
    if not values and len(measured or numeric) == 1:
        values = measured or numeric
    return (tags[0], values) if tags and values else None


def _may_be_quality(column: Column, tag: Column) -> bool:
    """Any few codes may be, unless they only describe the tag or say who took the sample."""
    if not column.holds_codes or UNIT.fullmatch(key(column.name)) or _CONTEXT.fullmatch(key(column.name)):
        return False
    few = _kinds(column) <= min(12, len(column) - 1)
    return bool(flag_name(column.name)[1]) or (few and _kinds(tag, column) > _kinds(tag))


def by_tag(
    block: Block, tag: Column, values: list[Column], file_format: FileFormat, notes: list[str]
) -> list[Block]:
    """One block for each tag. Rows that name no tag, or an event such as $RT_OFF$, are in none."""
    time = block.time
    assert time is not None
    if time_kind(time) == "date":  # read once, so that all the rows settle the order of day and month
        time = replace(time, dates=read_dates(time, file_format.day_first, notes), text=None, numbers=None)
    others = [column for column in block.columns if column not in (tag, *values)]
    flags = [column for column in others if _may_be_quality(column, tag)]
    values = apply_flags(values + flags, flags, "long", file_format.good_codes, notes)
    unit = next((column for column in others if UNIT.fullmatch(key(column.name))), None)
    names, index = tag.labels()
    spelling = {name.casefold(): name for name in reversed(names)}  # the first serves for all
    named = pd.Series([spelling[name.casefold()] for name in names], dtype="category").reindex(index)
    blocks = []
    for name, rows in named.groupby(named.array, sort=False).indices.items():
        if re.fullmatch(r"\$.*\$", name):
            continue
        value = max(values, key=lambda column: sum(map(is_number, column[rows[:50]].cells())))
        column = replace(value[rows], name=name, aliases=(), unit=stated_unit(value))
        column = with_unit(column, unit[rows]) if unit else column
        blocks.append(Block([column], time[rows], block.run[rows] if block.run else None))
    return blocks
