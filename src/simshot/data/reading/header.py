"""Finding the table in a sheet: its header and unit rows, and the rows that are not data."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from simshot.data.reading.column import Column, key, plain
from simshot.data.reading.dates import kind_of
from simshot.data.reading.flags import is_status
from simshot.data.reading.numbers import is_number
from simshot.data.reading.sheet import HEAD_ROWS, Sheet
from simshot.data.reading.times import is_time_name
from simshot.data.reading.units import bare, looks_like_unit
from simshot.data.rows import Array
from simshot.errors import SimshotError

_TOTAL = r"(grand |sub)?(totals?|sum|summe|average|avg|mean)\b"
_SUMMARY = rf"{_TOTAL}|(min|max|minimum|maximum|median|count|std|stdev|units?)\b"


class _Head:
    """The top of a sheet, with each cell's kind: 'number', 'time', 'word', or '' if blank."""

    def __init__(self, columns: list[Column]) -> None:
        self.rows = list(zip(*(column[:HEAD_ROWS].cells() for column in columns), strict=True))
        self.kinds = np.array([[_kind(cell) for cell in row] for row in self.rows])
        self.words = self.kinds == "word"
        self.values = (self.kinds == "number") | (self.kinds == "time")
        lower = slice(len(self.rows) // 2, None)
        self.valued = self.values[lower].any(axis=0) | (self.values.sum(axis=0) > self.words.sum(axis=0))
        self.dated = (self.kinds[lower] == "time").sum(axis=0) > self.words[lower].sum(axis=0)

    def may_be_header(self, row: int) -> bool:
        in_words = self.words[row, self.valued].any() or not self.valued.any()
        return bool(in_words and not (self.kinds[row, self.dated] == "time").any())

    def holds_units(self, row: int) -> bool:
        cells = [cell for cell, dated in zip(self.rows[row], self.dated, strict=True) if cell and not dated]
        units = [cell for cell in cells if looks_like_unit(cell) or re.fullmatch(r"\[.*\]|\(\D.*\)", cell)]
        if not (cells and self.may_be_header(row)) or any(is_number(cell) and cell != "1" for cell in cells):
            return False
        return key(self.rows[row][0]) in ("unit", "units", "uom") or len(units) >= len(cells) / 2

    def holds_names(self, row: int) -> bool:
        """Whether a row next to the header describes the columns, as a second header would."""
        cells = [cell for cell, valued in zip(self.rows[row], self.valued, strict=True) if cell and valued]
        statuses = sum(map(is_status, cells))
        return self.may_be_header(row) and not self.values[row].any() and statuses < len(cells) / 2

    def header(self) -> int:
        """The row with the most different names, above columns of numbers or dates."""

        def merit(row: int) -> tuple[int, bool]:
            over_cells = self.words[row] & (self.words[row + 1 :] | self.values[row + 1 :]).any(axis=0)
            names = {cell for cell, counts in zip(self.rows[row], over_cells, strict=True) if counts}
            return len(names), any(map(is_time_name, names))

        row = max(filter(self.may_be_header, range(len(self.rows))), key=merit, default=None)
        full = self.values[:row][:, self.valued].all(axis=1) & self.valued.any()
        if row is None or (full.sum() > 2 and full[-1] and not self.holds_names(row)):
            raise SimshotError(f"Its first {HEAD_ROWS} rows hold no header. Add a row of column names.")
        if row and self.holds_units(row):
            units = np.array([looks_like_unit(cell) for cell in self.rows[row]])
            if self.words[row - 1, units].all() and self.words[row - 1].sum() > 1:
                return row - 1
        return row

    def describing(self, header: int) -> list[int]:
        """The rows of units or second names just below the header, and then those just above it."""
        below = [row for row in range(header + 1, len(self.rows))[:7] if any(self.rows[row])]
        described = takewhile(lambda row: self.holds_units(row) or self.holds_names(row), below)
        above = takewhile(self.holds_names, range(header - 1, -1, -1)[:3])
        return [*described, *above] if self.valued.any() else []


def _kind(cell: str) -> str:
    return "" if not cell else "number" if is_number(cell) else "time" if kind_of(cell) else "word"


def find_table(sheet: Sheet) -> tuple[list[Column], Counter[str]]:
    """The named columns of the data rows, and what each of the sheet's rows was."""
    if sheet.named:
        return sheet.columns, Counter(data=max(map(len, sheet.columns), default=0))
    if not any(column.filled.any() for column in sheet.columns):
        raise SimshotError("It is empty. Export it again.")
    head = _Head(sheet.columns)
    header = head.header()
    described = head.describing(header)
    start = max([header, *described]) + 1
    unit_rows = [r for r in described if head.holds_units(r) and (r > header or head.words[r].sum() > 1)]
    name_rows = [head.rows[row] for row in described if row not in unit_rows]
    units = head.rows[unit_rows[0]] if unit_rows else [""] * len(sheet.columns)

    columns = [column[start:] for column in sheet.columns]
    first = next((place for place, kinds in enumerate(head.kinds[header:].T) if any(kinds)), 0)
    empty, remarks = _not_data(columns[first:], head.rows[header][first], bool(head.valued[first]))
    data = np.flatnonzero(~empty & ~remarks)
    if len(data) < len(empty):
        unbroken = len(data) and data[-1] - data[0] == len(data) - 1
        columns = [column[slice(data[0], data[-1] + 1) if unbroken else data] for column in columns]
    for column in columns[sheet.widths.get(header + 1, sheet.widths.get(0, len(columns))) :]:
        if (filled := column.filled).any():
            raise SimshotError(
                f"Row {column.lines[np.argmax(filled)]} has more cells than the header in row {header + 1}. "
                "Name every column, and put quotes round a cell that holds the separator."
            )
    names = _names(_unsplit(head.rows[header], sheet, columns[0].lines), name_rows)
    named = [
        replace(column, name=name, aliases=aliases, unit="" if key(unit) in ("unit", "units") else bare(unit))
        for column, (name, aliases), unit in zip(columns, names, units, strict=True)
    ]
    counts = {"data": len(data), "title, header or unit": start, "empty": int(empty.sum())}
    return named, +Counter(counts | {"total, remark or repeated header": int(remarks.sum())})


def _unsplit(header: tuple[str, ...], sheet: Sheet, lines: Array) -> tuple[str, ...]:
    """Mend names that hold the separator, as der(w,1) may. Otherwise later names would shift."""
    if sheet.separator not in (",", " ") or not len(lines):
        return header
    names: list[str] = []
    for cell in header:
        if names and re.search(r"[(\[][^)\]]*$", names[-1]) and re.match(r"[^(\[]*[)\]]|\d+$", cell):
            cell = names.pop() + sheet.separator + cell
        names.append(cell)
    width = max(sheet.widths.get(line, sheet.widths[0]) for line in lines[: len(sheet.widths)])
    if any(name and key(name) != "comment" for name in names[width:]):
        raise SimshotError(
            f"Its header has more names than its rows have cells ({width}). Put quotes round a name that "
            "holds the separator, or give every row a cell for each column."
        )
    return (*names, *[""] * (len(header) - len(names)))


def _names(header: tuple[str, ...], others: list[tuple[str, ...]]) -> list[tuple[str, tuple[str, ...]]]:
    """Each column's name and aliases. A blank, repeated or 'Value' header borrows the label next to it."""
    repeats = Counter(map(key, header))
    names, group = [], ""
    for place, cell in enumerate(header):
        name = re.sub(r"(?<=.)\.Value$", "", plain(cell.removeprefix("# ") if place == 0 else cell))
        aliases = tuple(plain(row[place]) for row in others if row[place])
        group = aliases[0] if aliases else group
        if key(name) in ("value", "") and aliases:
            name = aliases[0]
        elif name and repeats[key(name)] > 1 and group and not is_time_name(name):
            name = group if key(name) == "value" else f"{group} {name}"
        names.append((name, aliases))
    return names


def _not_data(columns: list[Column], first_name: str, valued: bool) -> tuple[Array, Array]:
    """(empty rows, remarks). A remark shows in the first column, which is `valued` if it holds no names."""
    first = columns[0]
    cells = np.sum([column.filled for column in columns], axis=0, dtype=np.int32)
    empty = cells == 0
    if first.text is None:
        return empty, np.zeros(len(first), bool)
    text = pd.Series(first.text, dtype="str")
    remarks = text.str.match(r"# |```|//" + (f"|{_SUMMARY}" if valued else ""), case=False)
    remarks = np.array(remarks | (text == first_name))
    lone = np.flatnonzero((cells == 1) & first.filled & (len(columns) > 1))
    for row, cell in zip(lone, first[lone].cells(), strict=True):
        remarks[row] |= cell.startswith("#") or (valued and _kind(cell) == "word" and not is_status(cell))
    # Among names, 'Average' may be a case; only at the foot is it a summary.
    totals = text.str.match(_TOTAL, case=False).to_numpy()
    foot = np.logical_and.accumulate((empty | remarks | totals)[::-1])[::-1]
    return empty, (remarks | foot) & ~empty
