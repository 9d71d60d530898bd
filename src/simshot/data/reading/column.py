"""A column of cells, before anyone has decided what they mean."""

import datetime as dt
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from numbers import Number
from typing import Any, Self, SupportsIndex

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simshot.data.rows import Array

# Text that a spreadsheet would run. `write_csv` puts an apostrophe before it, and `plain` takes that off.
FORMULA = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """A name as its author meant it: trimmed, on one line, and not escaped."""
    text = " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
    text = re.sub(r'^"([^"]*)"$', r"\1", text)
    return re.sub(f"^'(?={FORMULA})", "", text)


def trimmed(text: pa.Array) -> pa.Array:
    """Text without the spaces round it, and null where nothing is left."""
    text = pc.utf8_trim_whitespace(text)
    empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(empty, None, text) if empty.true_count else text


def distinct(text: pa.Array) -> tuple[list[str], Array]:
    """The different texts in order of appearance, and each cell's index among them (-1 if blank)."""
    coded = text.dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.fill_null(-1).to_numpy()


@dataclass(frozen=True, eq=False)
class Column:
    """Each cell is in at most one of `text`, `numbers` and `dates`, as the file typed it."""

    name: str
    lines: Array  # each cell's row in the file, from 1
    text: pa.Array | None = None
    numbers: Array | None = None
    dates: pd.DatetimeIndex | None = None
    unit: str = ""
    aliases: tuple[str, ...] = ()  # other header cells that name this column
    flagged: Array | None = None  # the cells that a validity flag marks as bad
    question: str = ""  # about a flag that is not understood, for whoever reads these values

    @classmethod
    def of_objects(cls, name: str, lines: Array, cells: Any) -> Self:
        """From the mixed cells of a spreadsheet or a DataFrame."""
        numbers = np.full(len(cells), np.nan)
        text: list[str | None] = [None] * len(cells)
        for row, cell in enumerate(cells):
            if isinstance(cell, str):
                text[row] = cell
            elif isinstance(cell, Number | np.bool_):
                numbers[row] = cell
            elif isinstance(cell, dt.timedelta):
                minutes, seconds = divmod(cell.total_seconds(), 60)
                text[row] = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
            elif cell is not None and cell is not pd.NA and cell is not pd.NaT:
                text[row] = str(cell)
        words = trimmed(pa.array(text, pa.string()))
        return cls(name, lines, words if words.null_count < len(words) else None, numbers)

    @classmethod
    def of_series(cls, name: str, lines: Array, cells: pd.Series) -> Self:
        kind = cells.dtype.kind
        if kind in "fiub":
            return cls(name, lines, numbers=np.asarray(cells.values, float))
        if kind == "M":
            return cls(name, lines, dates=pd.DatetimeIndex(cells))
        if kind == "m":
            return cls(name, lines, numbers=cells.dt.total_seconds().to_numpy(), unit="s")
        if isinstance(cells.dtype, pd.StringDtype):
            text = pa.array(cells.array)
            return cls(name, lines, trimmed(text.combine_chunks() if hasattr(text, "chunks") else text))
        return cls.of_objects(name, lines, cells.to_numpy(object))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Array) -> Self:
        text = self.text
        if text is not None:
            text = text[rows] if isinstance(rows, slice) else text.take(rows)
        numbers, dates, flagged = (
            None if cells is None else cells[rows] for cells in (self.numbers, self.dates, self.flagged)
        )
        return replace(self, lines=self.lines[rows], text=text, numbers=numbers, dates=dates, flagged=flagged)

    @cached_property
    def filled(self) -> Array:
        filled = np.zeros(len(self), bool) if self.numbers is None else ~np.isnan(self.numbers)
        if self.text is not None:
            filled |= self.text.is_valid().to_numpy(zero_copy_only=False)
        return filled if self.dates is None else self.dates.notna()

    @cached_property
    def holds_codes(self) -> bool:
        """Whether the cells are words or a few whole numbers, rather than measurements."""
        cells = self.sample(200)
        numbers = {cell.removesuffix(".0") for cell in cells if re.match(r"-?\d", cell)}
        return bool(cells) and len(numbers) <= 12 and not any(re.match(r"-?\d+[-.,:/]\d", n) for n in numbers)

    def cells(self) -> list[str]:
        """Every cell as text, for the few rows that show a file's layout."""
        names, index = self.labels(tidy=False)
        return [names[each] if each >= 0 else "" for each in index]

    def sample(self, count: int = 50) -> list[str]:
        """Cells that are not blank, from all along the column."""
        rows = np.flatnonzero(self.filled)
        return self[rows[:: max(1, len(rows) // count)]].cells()

    def labels(self, tidy: bool = True) -> tuple[list[str], Array]:
        """The cells as names, such as of runs: the different names, and each cell's index (-1 if blank)."""
        names, index = distinct(self.text) if self.text is not None else ([], np.full(len(self), -1))
        if tidy:
            names = [re.sub(r"^(\d+)\.0$", r"\1", plain(name)) for name in names]
        typed = self.numbers if self.dates is None else self.dates
        if typed is not None:
            codes, values = pd.factorize(typed)
            index = np.where(codes >= 0, codes + len(names), index)
            names += [str(value).removesuffix(".0") for value in values]
        return names, index

    def describe(self, place: SupportsIndex) -> str:
        """A cell, for a message."""
        row = int(place)
        return f"'{self[row : row + 1].cells()[0]}' (row {self.lines[row]}, column '{self.name}')"
