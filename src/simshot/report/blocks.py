"""What a section of the report is made of. All text here is plain: the template escapes it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from simshot.report.chart import Chart

MOST_TABLE_ROWS = 200
BLANK = "–"


@dataclass(frozen=True)
class Statement:
    """A short answer, and the reasons for it."""

    answer: str
    detail: str = ""
    caution: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    strong: Sequence[int] = ()  # the rows to emphasise
    groups: Sequence[tuple[str, int]] = ()  # headings above the columns, each with how many it spans

    @classmethod
    def of_records(cls, title: str, records: Sequence[Mapping[str, Any]], note: str = "") -> Self:
        columns = list(dict.fromkeys(column for record in records for column in record))
        return cls(title, columns, [[record.get(column) for column in columns] for record in records], note)

    def without_blank_columns(self) -> Self:
        kept = [i for i in range(len(self.columns)) if any(row[i] is not None for row in self.rows)]
        rows = [[row[i] for i in kept] for row in self.rows]
        return replace(self, columns=[self.columns[i] for i in kept], rows=rows)

    @property
    def shown(self) -> Sequence[Sequence[Any]]:
        return self.rows[:MOST_TABLE_ROWS]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds no text."""
        return [not any(isinstance(row[i], str) for row in self.shown) for i in range(len(self.columns))]


@dataclass(frozen=True)
class Gallery:
    charts: Sequence[Chart]
    caption: str = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[tuple[str, str]]  # each with its opening words, which stand out, and the rest
    style: Literal["plain", "numbered", "figure", "note"] = "plain"


Block = str | Statement | Table | Gallery | Bullets


@dataclass(frozen=True)
class Section:
    """A section without blocks is left out of the page."""

    title: str
    blocks: Sequence[Block] = field(default_factory=list)


def number(value: Any, digits: int = 4) -> str:
    """A table cell or a figure in a sentence. Text passes through."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return BLANK
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 10 ** min(digits, 3) <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"
    return str(value)


def amount(value: float | str | None, unit: str, digits: int = 3) -> str:
    """An error with its unit. A bare % would read as a relative error."""
    unit = "percentage points" if unit == "%" else unit
    return f"{number(value, digits)} {unit}".rstrip()


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def some(items: Iterable[str], most: int = 3) -> str:
    """The first few, and how many more there are."""
    every = list(items)
    return listed(every if len(every) <= most else [*every[:most], f"{len(every) - most} more"])
