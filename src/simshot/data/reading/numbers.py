"""Cells to numbers: either decimal mark, and a counted reason for each value that is missing."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simshot.data.reading.column import Column, distinct
from simshot.data.reading.units import looks_like_unit, split_unit
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.process import FileFormat

JUNK = 1e20  # no plant measures this much of anything; historians write such values for a failed reading
_DECIMAL = re.compile(r"-?\d+[.,](\d\d?|\d{4,})", re.ASCII)
_SUFFIXED = re.compile(r"(.*?\d) ?(?![eE][+-]?\d)([^\d\s.,:/+-].*)")
_GRAMMAR = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def _signed(cell: str) -> str:
    """A number with plain digits and its sign in front: '(5)', '5-' and '−$5' are '-5'."""
    cell = unicodedata.normalize("NFKC", cell).strip("\"' ").replace("−", "-").replace("–", "-")
    cell = re.sub(r"[$€£¥] ?| [$€£¥]", "", cell)
    return re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", cell) if cell.endswith((")", "-")) else cell


def _split_suffix(cell: str) -> tuple[str, str]:
    """'12.5 kg' is ('12.5', 'kg')."""
    found = _SUFFIXED.fullmatch(cell)
    return (found[1], found[2]) if found and looks_like_unit(found[2]) else (cell, "")


def readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that makes it a number."""
    if _DECIMAL.fullmatch(cell):  # most cells, at a tenth of the cost
        return {"." if "." in cell else ",": float(cell.replace(",", "."))}
    cell = _signed(cell)
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", "."))
        for mark, grammar in _GRAMMAR.items()
        if grammar.fullmatch(cell)
    }


def is_number(cell: str) -> bool:
    return bool(readings(_split_suffix(cell)[0])) and cell not in ("0C", "(0C)")


def _marks(cells: list[str]) -> set[str]:
    """The decimal marks that these cells prove: '1,5' and '1.234,5' prove the comma, '1,234' nothing."""
    found = (readings(_split_suffix(cell)[0]) for cell in set(cells))
    return {mark for each in found if len(each) == 1 for mark in each}


@dataclass(frozen=True)
class NumberReader:
    """Reads the columns of one file, which may settle each other's decimal mark."""

    columns: list[Column]
    separator: str
    file_format: FileFormat

    def __call__(self, column: Column) -> tuple[Array, Counter[str], str]:
        """The values, NaN where missing; how many are missing for each reason; and the unit."""
        if column.question:
            raise SimshotError(column.question)
        values, missing, unit = self.parse(column)
        missing["blank"] = int(np.count_nonzero(np.isnan(values))) - missing.total()
        faults: dict[str, Array | None] = {
            f"placeholder {each:g}": values == each for each in self.file_format.placeholders
        }
        faults |= {"impossibly large": np.abs(values) >= JUNK, "flagged as bad": column.flagged}
        for reason, faulty in faults.items():
            if faulty is not None and np.count_nonzero(faulty):
                missing[reason] = int(np.count_nonzero(~np.isnan(values[faulty])))
                values = np.where(faulty, np.nan, values)
        return values, +missing, unit

    def parse(self, column: Column) -> tuple[Array, Counter[str], str]:
        """The values as written, a count of each text that is no number, and the unit."""
        typed = np.full(len(column), np.nan) if column.numbers is None else column.numbers
        if column.text is None:
            return typed, Counter(), stated_unit(column)
        marks = _marks(column.sample(30)) if column.numbers is None else set()
        values = _plain_numbers(column.text, *marks) if len(marks) == 1 else np.full(len(column), np.nan)
        rest = np.flatnonzero(np.isnan(values) & column.text.is_valid().to_numpy(zero_copy_only=False))
        if not len(rest):
            return values if column.numbers is None else typed, Counter(), stated_unit(column)
        cells, index = distinct(column.text.take(rest))
        counts = np.bincount(index)
        bodies, unit = _without_unit(cells, counts, column)
        if {cell.lower() for cell in cells} <= {"true", "false"} and len(rest) == column.filled.sum():
            bodies = ["1" if cell.lower() == "true" else "0" for cell in cells]
        found = [readings(body) for body in bodies]
        marks |= {mark for each in found if len(each) == 1 for mark in each}
        doubtful = next((place for place, each in enumerate(found) if len(set(each.values())) > 1), None)
        mark = min(marks, default=".")
        if doubtful is not None and len(marks) != 1:
            mark = self._decide(bodies[doubtful], column, rest[np.argmax(index == doubtful)])
        values[rest] = np.array([each.get(mark, next(iter(each.values()), np.nan)) for each in found])[index]
        words = {f"'{cell}'": int(n) for cell, n, each in zip(cells, counts, found, strict=True) if not each}
        return np.fmax(values, typed), Counter(words), unit

    @cached_property
    def _file_marks(self) -> set[str]:
        texts = (Column("", column.lines, column.text) for column in self.columns if column.text is not None)
        return {mark for column in texts for mark in _marks(column.sample(200))}

    def _decide(self, cell: str, column: Column, row: int) -> str:
        """The decimal mark of a cell such as 1,234, which its column leaves open."""
        point = "." in cell and "," not in self._file_marks
        # The setting serves all of a process's files, and must not spoil one that plainly uses points.
        if point and (self._file_marks or self.separator == ","):
            return "."
        if self.file_format.decimal:
            return self.file_format.decimal
        if len(self._file_marks) == 1:
            return next(iter(self._file_marks))
        if point and self.separator != ";":
            return "."
        low, high = sorted(readings(cell).values(), key=abs)
        raise SimshotError(
            f"{column.describe(row)} may be {low:g} or {high:g}. Name the decimal mark with "
            "--decimal , or --decimal . (as a setting: process.file.decimal=',' or '.')."
        )


def _plain_numbers(text: pa.Array, mark: str) -> Array:
    """Quickly, the cells that are digits with this decimal mark. NaN for the others.

    Arrow converts all of a column or none, and matching a pattern first costs four times as much. Words
    sort after digits, so one comparison usually makes the pattern unnecessary.
    """
    if mark == ",":
        *layout, content = text.buffers()
        swapped = pa.py_buffer(content.to_pybytes().translate(bytes.maketrans(b",.", b".,")))
        text = pa.Array.from_buffers(text.type, len(text), [*layout, swapped], offset=text.offset)
    try:
        likely = pc.and_(pc.greater(text, "-"), pc.less(text, ":"))  # nor '#N/A' or a dash
        numbers = (text if not likely.false_count else pc.if_else(likely, text, None)).cast(pa.float64())
    except pa.ArrowInvalid:
        simple = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$")
        numbers = pc.if_else(simple, text, None).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)


def stated_unit(column: Column) -> str:
    return column.unit or split_unit(column.name)[1]


def _without_unit(cells: list[str], counts: Array, column: Column) -> tuple[list[str], str]:
    """Take off a unit that the header or most of the cells state. A stray one leaves its cell as text."""
    parts = [_split_suffix(cell) for cell in cells]
    units: Counter[str] = Counter()
    for (_, unit), count in zip(parts, counts, strict=True):
        units[unit] += count
    (unit, count), stated = units.most_common(1)[0], stated_unit(column)
    if not unit or count <= column.filled.sum() / 2 or (unit == "%" and unit in stated):
        unit = stated
    endings = (unit, "%") if "%" in unit else (unit,)
    return [body if end in endings else cell for cell, (body, end) in zip(cells, parts, strict=True)], unit


def describe_missing(missing: Counter[str]) -> str:
    """'3 blank, 2 'Bad'', with the rarer reasons added together."""
    common = missing.most_common(8)
    rest = missing.total() - sum(count for _, count in common)
    reasons = [f"{count:,} {' '.join(reason.split())[:60]}" for reason, count in common]
    return ", ".join(reasons + [f"{rest:,} other"] * bool(rest))
