"""The one reader that every command shares."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from simshot.data.reading.column import key
from simshot.data.reading.flags import apply_flags
from simshot.data.reading.header import find_table
from simshot.data.reading.layout import Block, Expected, as_block, side_by_side
from simshot.data.reading.long import by_tag, long_columns
from simshot.data.reading.numbers import NumberReader
from simshot.data.reading.sheet import open_sheet
from simshot.errors import SimshotError
from simshot.process import FileFormat
from simshot.runtime.words import count

Source: TypeAlias = Path | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Table:
    """A source's layout. Cells are read on demand, so a column that nobody uses can raise no error."""

    source: Source
    blocks: list[Block]
    numbers: NumberReader
    form: str  # the kind of file and its layout, in words
    is_wide: bool
    row_counts: Counter[str]  # what each of the source's rows was
    notes: list[str]

    @property
    def headers(self) -> list[str]:
        columns = (column for block in self.blocks for column in (block.run, block.time, *block.columns))
        return list(dict.fromkeys(column.name for column in columns if column is not None))


def name_of(source: Source) -> str:
    return "the table" if isinstance(source, pd.DataFrame) else Path(source).name


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Say which source an error is about."""
    where = "The table" if isinstance(source, pd.DataFrame) else str(source)
    try:
        yield
    except SimshotError as error:
        raise SimshotError(f"{where}: {error}") from None
    except FileNotFoundError:
        raise SimshotError(f"There is no file '{source}'. Check the path.") from None
    except OSError as error:
        raise SimshotError(f"Cannot read '{source}': {error.strerror or error}.") from None


def read_table(source: Source, file_format: FileFormat, expected: Expected) -> Table:
    sheet = open_sheet(source, file_format, expected.names)
    columns, counts = find_table(sheet)
    if not counts["data"]:
        raise SimshotError("It has a header but no rows of data.")
    ignored = set(map(key, file_format.ignore))
    groups = side_by_side([column for column in columns if key(column.name) not in ignored])
    blocks = [as_block(group, expected) for group in groups if group and len(group[0])]
    layout = "wide" if len(blocks) == 1 else f"{len(blocks)} blocks side by side"
    if len(blocks) == 1 and (long := long_columns(blocks[0], expected.names)):
        blocks = by_tag(blocks[0], *long, file_format, sheet.notes)
        layout = f"a row for each reading, of {count(len(blocks), 'tag')}"
        read = sum(len(block.columns[0]) for block in blocks)
        counts["event or without a tag"], counts["data"] = counts["data"] - read, read
    else:
        kind = "cases" if expected.cases else "wide"
        for block in blocks:
            flags = [c for c in block.columns if key(c.name) not in expected.names and c.holds_codes]
            marked = apply_flags(block.columns, flags, kind, file_format.good_codes, sheet.notes)
            block.columns = marked or block.columns
    if not blocks:
        raise SimshotError("No row has both a tag and a value. Export it again.")
    numbers = NumberReader(columns, sheet.separator, file_format)
    return Table(source, blocks, numbers, f"{sheet.form}; {layout}", layout == "wide", +counts, sheet.notes)
