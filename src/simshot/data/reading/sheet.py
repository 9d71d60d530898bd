"""Opening a file: text, workbook or Parquet, packed or not, within the size limit."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from ftfy import guess_bytes

from simshot.data.reading.column import Column, key, plain, trimmed
from simshot.data.reading.units import stem
from simshot.errors import SimshotError, unknown
from simshot.process import FileFormat

MAX_BYTES = 2_000_000_000
MAX_CELLS = 250_000_000
_ZIP = b"PK\x03\x04"
# Commas and spaces come last, as they also occur inside numbers and dates.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
HEAD_ROWS = 200  # the header must lie within this many rows of the top


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    form: str  # what kind of file this was, in words
    named: bool = False  # the columns came with names, so no row is a header
    separator: str = ""
    widths: dict[int, int] = field(default_factory=dict)  # cells in each row of text, by line (0: the usual)
    notes: list[str] = field(default_factory=list)


def check_size(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise SimshotError(
            f"It holds {amount:,.0f} {what}, and the limit is {limit:,}. "
            "Export fewer tags, a shorter period or a slower rate."
        )


def open_sheet(source: Path | pd.DataFrame, file_format: FileFormat, wanted: Collection[str]) -> Sheet:
    """Read a file by its content, whatever its extension. `wanted` are keys of names that pick a sheet."""
    if isinstance(source, pd.DataFrame):
        return _frame(source, "a DataFrame")
    path = Path(source).expanduser()
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    content = _unpacked(path.read_bytes())
    if content.startswith(b"PAR1"):
        return _parquet(io.BytesIO(content))
    if content.startswith((_ZIP, b"\xd0\xcf\x11\xe0")):
        return _workbook(io.BytesIO(content), file_format.sheet, wanted)
    content, encoding = _as_utf8(content, file_format.encoding)
    return _text(content, encoding)


def _unpacked(content: bytes) -> bytes:
    """The one file in a gzip or zip archive. Anything else, workbooks included, stays as it is."""
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
            check_size(len(content), MAX_BYTES, "bytes or more when unpacked")
        if content.startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            check_size(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes when unpacked")
            names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
            if {"[Content_Types].xml", "mimetype"}.isdisjoint(names):
                if len(names) != 1:
                    raise SimshotError(f"It is an archive of {len(names)} files. Unpack it, and name them.")
                with archive.open(names[0]) as file:
                    content = file.read(MAX_BYTES)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise SimshotError(
            f"This workbook or archive is damaged or locked ({error}). Save it again."
        ) from None
    return content


def _frame(frame: pd.DataFrame, form: str) -> Sheet:
    if not frame.index.name and isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        frame = frame.rename_axis("time")
    if frame.index.name or frame.index.nlevels > 1:
        repeats = all(name in frame.columns for name in frame.index.names)
        frame = frame.reset_index(drop=repeats, allow_duplicates=True)
    lines = np.arange(1, len(frame) + 1)
    names = [plain(str(name)) for name in frame.columns.tolist()]
    # A Series costs more than all the rest for a small request, and plain numbers need none.
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes.to_numpy()):
        numbers = frame.to_numpy(float).T
        columns = [Column(name, lines, numbers=numbers[place]) for place, name in enumerate(names)]
    else:
        columns = [Column.of_series(names[p], lines, cells) for p, (_, cells) in enumerate(frame.items())]
    return Sheet(columns, form, named=True)


def _parquet(file: io.BytesIO) -> Sheet:
    from pyarrow.parquet import read_metadata

    try:
        shape = read_metadata(file)
        check_size(shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
        return _frame(pd.read_parquet(file), "Parquet")
    except pa.ArrowException as error:
        raise SimshotError(f"This Parquet file is damaged ({error}). Export it again.") from None


def _workbook(file: io.BytesIO, name: str | None, wanted: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        has_percents = zipfile.is_zipfile(file) and _checked_for_percents(zipfile.ZipFile(file))
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        # One setting serves all of a process's files, so a workbook with no choice of sheet ignores it.
        if name is not None and len(book.sheet_names) > 1:
            names = [each for each in book.sheet_names if key(each) == key(name)]
            if not names:
                raise unknown("sheet", name, book.sheet_names)
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in names]
        best = max(sheets, key=lambda sheet: _promise(sheet, wanted))
        rows = best.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SimshotError(f"It is not a readable workbook ({error}). Save it as xlsx or CSV.") from None
    if has_percents:
        _show_percents(rows, file, best.name)
    lines = np.arange(1, len(rows) + 1)
    columns = [Column.of_objects("", lines, cells) for cells in zip(*rows, strict=True)]
    others = ", ".join(f"'{sheet.name}'" for sheet in sheets if sheet is not best and sheet.height)
    note = f"Read the sheet '{best.name}', not {others}; --sheet or process.file.sheet=NAME picks another."
    return Sheet(columns, f"sheet '{best.name}' of a workbook", notes=[note] if others else [])


def _promise(sheet: Any, wanted: Collection[str]) -> tuple[int, float]:
    """How many wanted names a sheet has, then its size. Words, as in an audit trail, count against it."""
    cells = [str(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row if cell != ""]
    names = {spelling(cell) for cell in cells for spelling in (key, stem)}
    share = np.mean([bool(re.match(r"-?\d", cell)) for cell in cells or [""]])
    return len(names.intersection(wanted)), share**4 * sheet.width * sheet.height


def _checked_for_percents(archive: zipfile.ZipFile) -> bool:
    """Whether a workbook has a percent format. It is refused if a stray far-off cell makes a sheet vast."""
    for part in archive.namelist():
        with archive.open(part) as content:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', content.read(4096))
        if corner:
            width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            check_size(width * int(corner[2]), MAX_CELLS, f"cells (up to {corner[0][16:-1].decode()})")
    styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    return bool(re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', styles))


def _show_percents(rows: list[list[Any]], file: io.BytesIO, name: str) -> None:
    """A cell that shows 20% holds 0.2. Only openpyxl, which is much the slower, sees a cell's format."""
    from openpyxl import load_workbook

    sheet = load_workbook(file, read_only=True)[name]
    sheet.reset_dimensions()
    for row, cells in zip(rows, sheet.iter_rows(), strict=False):
        for place, (value, cell) in enumerate(zip(row, cells, strict=False)):
            if type(value) in (int, float) and "%" in re.sub(r'"[^"]*"|[\\_*].', "", cell.number_format):
                row[place] = f"{100 * value:.14e}%"


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Text as Arrow takes it, without the padding that loggers leave, and the encoding that it was in."""
    try:
        text, encoding = (content.decode(encoding), encoding) if encoding else guess_bytes(content)
        text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
        return (text if text.endswith(("\r", "\n")) else text + "\n").encode(), encoding
    except UnicodeError as error:
        raise SimshotError(f"Its text is damaged ({error}). Save it as UTF-8.") from None


def _text(content: bytes, encoding: str) -> Sheet:
    if re.search(rb"[\x01-\x08]", content[:1000]):
        raise SimshotError("It is not text, xlsx or Parquet, packed in gzip or zip or not. Save it as CSV.")
    try:
        separator, width = _separator(content[:1_000_000].decode(errors="ignore"))
        if separator == " ":
            content = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", content)
        columns, widths = _split(content, separator, width)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise SimshotError(f"Its rows cannot be split ({error}). Look for an unclosed quote.") from None
    form = f"{encoding.removeprefix('sloppy-')} text, separated by {_SEPARATORS[separator]}"
    return Sheet(columns, form, separator=separator, widths=widths)


def _separator(head: str) -> tuple[str, int]:
    """The separator that splits the most rows alike, and the number of cells that it gives them."""
    lines = list(islice(io.StringIO(head, newline=None), HEAD_ROWS))
    shares: dict[str, float] = {}
    widths: dict[str, int] = {}
    for separator in _SEPARATORS:
        rows = _rows(map(str.strip, lines) if separator == " " else lines, separator)
        split = [len(row) for row in rows if len(row) > 1]
        share = len(split) / max(1, sum(map(bool, rows)))
        if split and (separator != " " or (not shares and share > 0.5)):
            shares[separator], widths[separator] = share, max(multimode(split))
    fitting = [separator for separator in shares if shares[separator] >= 0.7 * max(shares.values())]
    return (fitting[0], widths[fitting[0]]) if fitting else (",", 1)


def _rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _split(content: bytes, separator: str, width: int) -> tuple[list[Column], dict[int, int]]:
    """Arrow reads the rows of the usual width. The rest, such as titles, are put back in their places."""
    names = [str(place) for place in range(width)]
    texts: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        texts[row.number] = row.text
        return "skip"

    usual = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).columns
    odd = {line: _rows([text], separator)[0] for line, text in texts.items()}
    count = len(usual[0])
    lines = np.arange(1, count + len(odd) + 1)
    last = odd.get(len(lines)) or [cells[-1].as_py() for cells in usual]
    if last and re.search(r"[\r\n].", last[-1]) and not content[-100:].rstrip().endswith(b'"'):
        raise csv.Error(f"a quote opens in row {len(lines)} and never closes")
    is_odd = np.isin(lines, list(odd))
    order = np.where(is_odd, count + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1
    widest = max([width, *map(len, odd.values())])
    check_size(widest * len(lines), MAX_CELLS, "cells")
    columns = []
    for place in range(widest):
        cells = usual.pop(0).combine_chunks() if usual else pa.nulls(count, pa.string())
        if odd:
            extra = pa.array([row[place] if place < len(row) else None for row in odd.values()], pa.string())
            cells = pa.concat_arrays([cells, extra]).take(order)
        columns.append(Column("", lines, trimmed(cells)))
    return columns, {0: width} | {line: len(row) for line, row in odd.items()}
