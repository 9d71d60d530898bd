"""Writing a table as CSV that is safe to open in a spreadsheet."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from simshot.data.reading.column import FORMULA
from simshot.errors import SimshotError
from simshot.runtime.files import publishing

_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 with ISO times. Text that a spreadsheet would run gets an apostrophe before it."""
    columns = [_cells(column) for _, column in table.items()]
    header = io.StringIO()
    csv.writer(header).writerow(_defused(pa.array(map(str, table.columns), pa.string())).to_pylist())
    # Arrow quotes all text or none. Semicolons and tabs count, as some spreadsheets split at them.
    texts = (column for column in columns if pa.types.is_large_string(column.type))
    quoted = any(pc.any(pc.match_substring_regex(text, '[,;"\t\r\n]')).as_py() for text in texts)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    try:
        with publishing(Path(path)) as draft, draft.open("wb") as file:
            file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
            pyarrow.csv.write_csv(pa.table(columns, [""] * len(columns)), file, options)
    except OSError as error:
        raise SimshotError(
            f"Cannot write '{path}': {error.strerror}. Close it, or choose another path."
        ) from None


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
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
