"""Writing a table as a file that is safe to open in a spreadsheet."""

import csv
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from simshot.data.reading.column import FORMULA
from simshot.errors import SimshotError
from simshot.runtime.files import publishing

_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
# Programs would misread CSV text under one of these names.
_OTHER_FORMATS = (
    ".xls .xlsm .xlsb .ods .json .jsonl .xml .html .feather .arrow .h5 .mat .pkl .zip .bz2 .xz .zst"
)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write what the name promises: a workbook, Parquet, or text that may be gzipped."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS.split():
        raise SimshotError(f"Cannot write '{path}' as {suffix}. End it with .csv, .xlsx or .parquet.")
    separator = "\t" if path.name.lower().endswith((".tsv", ".tsv.gz")) else ","
    with _new_file(path) as file:
        if suffix == ".xlsx":
            _write_workbook(table, file)
        elif suffix == ".parquet":
            table.to_parquet(file, index=False)
        elif suffix == ".gz":
            with gzip.GzipFile(path.stem, "wb", fileobj=file, mtime=0) as packed:
                _write_text(table, packed, separator)
        else:
            _write_text(table, file, separator)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with _new_file(path) as file:
        _write_text(table, file, ",")


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    try:
        with publishing(Path(path)) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise SimshotError(
            f"Cannot write '{path}': {error.strerror}. Close it, or choose another path."
        ) from None


def _write_text(table: pd.DataFrame, file: IO[bytes] | gzip.GzipFile, separator: str) -> None:
    """UTF-8 with ISO times. Text that a spreadsheet would run gets an apostrophe before it."""
    columns = [_cells(column) for _, column in table.items()]
    header = io.StringIO()
    names = _defused(pa.array(map(str, table.columns), pa.string()))
    csv.writer(header, delimiter=separator).writerow(names.to_pylist())
    # Arrow quotes all text or none. Semicolons and tabs count, as some spreadsheets split at them.
    texts = (column for column in columns if pa.types.is_large_string(column.type))
    quoted = any(pc.any(pc.match_substring_regex(text, '[,;"\t\r\n]')).as_py() for text in texts)
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    pyarrow.csv.write_csv(pa.table(columns, [""] * len(columns)), file, options)


def _write_workbook(table: pd.DataFrame, file: IO[bytes]) -> None:
    """Text stays text, even if it looks like a formula. A time with a zone can only be text."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(table) >= _SHEET_ROWS or len(table.columns) > _SHEET_COLUMNS:
        raise SimshotError(
            f"A sheet holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} columns, and this is more. "
            "Write it as .csv or .parquet."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("simshot")

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, pd.Timestamp) and value.tz:
            return value.isoformat()
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type, text.quotePrefix = "s", True
        return text

    sheet.append([cell(str(name)) for name in table.columns])
    for row in table.itertuples(index=False, name=None):
        sheet.append(list(map(cell, row)))
    book.save(file)


def iso_text(dates: pd.DatetimeIndex) -> pa.Array:
    """ISO 8601, no finer than the dates need, with the offset if they have a zone."""
    local = dates.tz_localize(None).to_numpy()
    known = local[~np.isnat(local)]
    units = ("s", "ms", "us") if dates.tz else ("D", "s", "ms", "us")
    unit = next((unit for unit in units if (known == known.astype(f"datetime64[{unit}]")).all()), "ns")
    text = pa.array(local.astype(f"datetime64[{unit}]"), mask=np.isnat(local)).cast(pa.string())
    text = pc.replace_substring(text, " ", "T")
    if dates.tz is None:
        return text
    ahead = (local - dates.tz_convert(None).to_numpy()) / np.timedelta64(1, "m")
    index, minutes = pd.factorize(np.nan_to_num(ahead).astype(int))
    offsets = [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes]
    return pc.binary_join_element_wise(text, pa.array(offsets, pa.string()).take(index), "")


def _cells(column: pd.Series) -> pa.Array:
    column = column.infer_objects()
    if column.dtype.kind in "fiub":
        return pa.array(column, from_pandas=True)
    if column.dtype.kind == "M":
        return iso_text(pd.DatetimeIndex(column))
    return _defused(pa.array(column.astype("str"), pa.large_string(), from_pandas=True))


def _defused(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, f"^{FORMULA}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NEGATIVE_NUMBER))
    apostrophe, nothing = pa.scalar("'", text.type), pa.scalar("", text.type)
    return pc.binary_join_element_wise(pc.if_else(risky, apostrophe, nothing), text, nothing)
