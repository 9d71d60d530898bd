"""Opening a file: text, workbook or Parquet, within the size limit."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from simshot.data.reading.column import Column, key, plain, trimmed
from simshot.errors import SimshotError, unknown
from simshot.process import FileFormat

MAX_BYTES = 2_000_000_000
MAX_CELLS = 250_000_000
HEAD_ROWS = 200  # the header must lie within this many rows of the top
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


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


def open_sheet(path: Path, file_format: FileFormat, wanted: Collection[str] = ()) -> Sheet:
    """Read a file by its content, whatever its extension. `wanted` are keys of names that pick a sheet."""
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return _parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _workbook(path, file_format.sheet, wanted)
    return _text(path, file_format.encoding)


def frame_sheet(frame: pd.DataFrame, form: str = "a DataFrame") -> Sheet:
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


def _parquet(path: Path) -> Sheet:
    from pyarrow.parquet import read_metadata

    try:
        shape = read_metadata(path)
        check_size(shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
        return frame_sheet(pd.read_parquet(path), "Parquet")
    except pa.ArrowException as error:
        raise SimshotError(f"This Parquet file is damaged ({error}). Export it again.") from None


def _workbook(path: Path, name: str | None, wanted: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        # One setting serves all of a process's files, so a workbook with no choice of sheet ignores it.
        if name is not None and len(book.sheet_names) > 1:
            names = [each for each in book.sheet_names if key(each) == key(name)]
            if not names:
                raise unknown("sheet", name, book.sheet_names)
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in names]

        def promise(sheet: Any) -> tuple[int, int]:
            head = {key(str(cell)) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row}
            return len(head.intersection(wanted)), sheet.height * sheet.width

        best = max(sheets, key=promise)
        rows = best.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SimshotError(f"It is not a readable workbook ({error}). Save it as xlsx or CSV.") from None
    lines = np.arange(1, len(rows) + 1)
    columns = [Column.of_objects("", lines, cells) for cells in zip(*rows, strict=True)]
    others = ", ".join(f"'{sheet.name}'" for sheet in sheets if sheet is not best and sheet.height)
    note = f"Read the sheet '{best.name}', not {others}; --sheet or process.file.sheet=NAME picks another."
    return Sheet(columns, f"sheet '{best.name}' of a workbook", notes=[note] if others else [])


def _check_unpacked_size(path: Path) -> None:
    """A small workbook can unpack to a huge one, and one stray far-off cell makes a sheet vast."""
    with zipfile.ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes when unpacked")
        for part in archive.namelist():
            with archive.open(part) as content:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', content.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                check_size(width * int(corner[2]), MAX_CELLS, f"cells (up to {corner[0][16:-1].decode()})")


def _text(path: Path, encoding: str | None) -> Sheet:
    from charset_normalizer import from_bytes

    choices = [encoding] if encoding else ENCODINGS
    decoded = from_bytes(path.read_bytes(), cp_isolation=choices, threshold=10.0).best()
    if decoded is None or "\0\0" in str(decoded)[:4096].rstrip("\0"):
        raise SimshotError(
            "It is not a table in CSV, xlsx or Parquet. If it is text, save it as UTF-8 "
            "or name its encoding, as in process.file.encoding=cp1251."
        )
    text, encoding = str(decoded).lstrip("\ufeff").rstrip("\0\x1a"), decoded.encoding
    del decoded
    if not text or text.isspace():
        raise SimshotError("It is empty. Export it again.")
    try:
        separator, width = _separator(text[:1_000_000])
        if separator == " ":
            text = re.sub(r"(?m)^ +| +(?=\r?$)|(?<= ) +", "", text)
        content = (text if text[-1] in "\r\n" else text + "\n").encode()
        del text
        columns, widths = _split(content, separator, width)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise SimshotError(f"Its rows cannot be split ({error}). Look for an unclosed quote.") from None
    word = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}[separator]
    return Sheet(columns, f"{encoding.replace('_', '-')} text, separated by {word}", False, separator, widths)


def _separator(head: str) -> tuple[str, int]:
    """The separator that splits the most rows alike, and the number of cells that it gives them."""
    found = {}
    for separator in "\t;|, ":  # commas and spaces come last, as they also occur inside numbers and dates
        lines = islice(io.StringIO(head, newline=None), HEAD_ROWS)
        rows = list(csv.reader(map(str.strip, lines) if separator == " " else lines, delimiter=separator,
                               skipinitialspace=True))  # fmt: skip
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths:
            width = max(widths, key=lambda width: (widths[width], width))
            found[separator] = (width, widths.total() / sum(1 for row in rows if row))
    if found.keys() - {" "} or found.get(" ", (0, 0))[1] <= 0.5:
        found.pop(" ", None)
    most = max((share for _, share in found.values()), default=0)
    fitting = ((separator, width) for separator, (width, share) in found.items() if share >= 0.7 * most)
    return next(fitting, (",", 1))


def _split(content: bytes, separator: str, width: int) -> tuple[list[Column], dict[int, int]]:
    """Arrow reads the rows of the usual width. The rest, such as titles, are put back in their places."""
    odd: dict[int, list[str]] = {}
    names = [str(place) for place in range(width)]
    texts: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        texts[row.number] = row.text
        return "skip"

    usual = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).columns
    for line, text in texts.items():
        odd[line] = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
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
