"""A process's variables among a table's columns, in the process's units."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from simshot.data.reading.column import Column, key
from simshot.data.reading.layout import Block, find
from simshot.data.reading.numbers import describe_missing
from simshot.data.reading.table import Table, name_of
from simshot.data.reading.units import conversion, narrows, split_unit, without_gauge
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.process import Process


def match(table: Table, process: Process) -> dict[Block, dict[str, Column]]:
    """For each block, its columns by variable. A column with one variable's exact name is no other's."""
    block_of = {column: block for block in table.blocks for column in block.columns}
    exact: dict[str, list[Column]] = {}
    for column in block_of:
        exact.setdefault(column.name, []).append(column)
    tags = {name: variable.tag or name for name, variable in process.variables.items()}
    found = {name: exact.get(tag) or exact.get(name, []) for name, tag in tags.items()}
    taken = {column for each in found.values() for column in each}
    free = [column for column in block_of if column not in taken]
    claims: dict[Column, str] = {}
    for name in [name for name in tags if not found[name]]:
        found[name] = find(free, tags[name]) or find(free, name)
        for column in found[name]:
            if tags[rival := claims.setdefault(column, name)] != tags[name]:  # levels share their column
                raise SimshotError(
                    f"The column '{column.name}' could be '{rival}' or '{name}'. Give it the exact name."
                )
    matched: dict[Block, dict[str, Column]] = {block: {} for block in table.blocks}
    for name, each in found.items():
        for column in each:
            first = matched[block_of[column]].setdefault(name, column)
            if first is not column and first.cells() != column.cells():
                raise SimshotError(
                    f"Two columns, '{first.name}' and '{column.name}', could be '{name}'. Remove one."
                )
    return matched


def no_column(
    names: Sequence[str], process: Process, tables: Sequence[Table], may_join: bool = False
) -> SimshotError:
    """The error for columns that are wanted and absent, with the nearest header to each."""
    tags = {name: variable.tag for name, variable in process.variables.items()}
    in_use = {key(text) for pair in tags.items() for text in pair if text}
    headers = list(dict.fromkeys(header for table in tables for header in table.headers))
    where = " or ".join(dict.fromkeys(name_of(table.source) for table in tables))
    spare = {key(header): header for header in headers if key(header) not in in_use}
    wanted = []
    for name in {tags[name] or name: name for name in names}.values():  # once for all the levels of a column
        near = get_close_matches(key(tags.get(name) or name), spare, n=1)
        tag = f" or '{tags[name]}'" if tags.get(name) else ""
        wanted.append(f"'{name}'{tag}" + "".join(f" (did you mean '{spare[each]}'?)" for each in near))
    shown = ", ".join(headers[:20]) + ", ..." * (len(headers) > 20)
    add = "If another file has it, name that file as well. Otherwise add it" if may_join else "Add it"
    return SimshotError(
        f"There is no column {', '.join(wanted)} in {where}, whose columns are: {shown}. "
        f"{add}, or give its header as the variable's tag in the process description."
    )


def level_key(text: str) -> str:
    """Case and spaces make no other level, but punctuation does: A+ is not A-."""
    return "".join(text.casefold().split())


def _read_level(name: str, levels: dict[str, str], column: Column, notes: list[str]) -> Array:
    """1 at the variable's own level and 0 at the column's others. Any other cell is NaN."""
    meanings = {level_key(level): float(level == levels[name]) for level in levels.values()}
    cells, index = column.labels()
    values = np.array([*(meanings.get(level_key(cell), np.nan) for cell in cells), np.nan])[index]
    if column.flagged is not None:
        values[column.flagged] = np.nan
    if lost := Counter(f"'{cells[each]}'" if each >= 0 else "blank" for each in index[np.isnan(values)]):
        notes.append(
            f"{column.name}: {lost.total():,} of {len(values):,} missing ({describe_missing(lost)}). "
            f"The known levels are {', '.join(levels.values())}."
        )
    return values


def read_variable(name: str, process: Process, column: Column, table: Table, notes: list[str]) -> Array:
    """A column's values in the variable's unit, NaN where missing or physically impossible."""
    variable = process.variables[name]
    is_coded = column.name == name != variable.tag  # a level's own column, of 0 and 1
    if variable.tag and variable.equals is not None and not is_coded:
        return _read_level(name, process.levels[variable.tag], column, notes)
    values, missing, stated = table.numbers(column)
    target = variable.unit or variable.file_unit or split_unit(variable.tag or name)[1]
    unit = stated or variable.file_unit or target
    try:
        # A file's own word outranks `file_unit`, which serves all the files, unless that is more exact.
        if variable.file_unit and unit != variable.file_unit and narrows(variable.file_unit, unit):
            unit = variable.file_unit
        elif not variable.file_unit and unit != target and without_gauge(target)[1] and narrows(target, unit):
            raise SimshotError("it may be gauge or absolute")
        scale, offset = conversion(unit, target) if target and unit != target else (1, 0)
    except SimshotError as error:
        raise SimshotError(
            f"Cannot convert '{column.name}' from '{unit}' to '{target}': {error}. "
            f"Correct the header, or the unit or file_unit of '{name}'."
        ) from None
    if (scale, offset) != (1, 0):
        values = values * scale + offset
        notes.append(f"Converted {name} from {unit} to {target}.")
    for limit, passes in zip(variable.physical, (np.less, np.greater), strict=True):
        if limit is not None and (beyond := passes(values, limit)).any():
            values = np.where(beyond, np.nan, values)
            missing["outside the physical limits"] += int(beyond.sum())
    if variable.role == "output":
        missing.pop("blank", None)  # not measured, which is no fault
    if missing:
        notes.append(f"{name}: {missing.total():,} of {len(values):,} missing ({describe_missing(missing)}).")
    return values
