"""Reading: the three real exports, and a synthetic year of minute data with 50 tags.

An export's rows are counted by other code than the reader's, and compared with the reader's account of them.
Each timing is the wall time of `load_measured` in a fresh process, with that process's peak memory (Linux).
Growth compares a year with a tenth of one, leaving out the memory that the process held before reading.
"""

import csv
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.figures import figure
from simshot.data.inspect import inspect_file
from simshot.data.load import load_measured
from simshot.process import FileFormat, Process

EXPORTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "exports"
YEAR = 525_600
TAGS = [f"TI{number}" for number in range(50)]


def _unaccounted(path: Path) -> dict:
    if path.suffix == ".xlsx":
        count = openpyxl.load_workbook(path).active.max_row
    else:
        with path.open(newline="", encoding="utf-8") as file:
            count = sum(1 for _ in csv.reader(file))
    found = inspect_file(path, FileFormat())
    return figure(
        f"{path.name}: rows of {count:,} unaccounted for",
        abs(count - found.row_counts.total()),
        "rows",
        most=0,
    )


def _write(path: Path, count: int, messy: bool) -> None:
    """Messy means a title, day-first dates, semicolons, decimal commas, and 'Bad' in 1% of the cells."""
    random = np.random.default_rng(0)
    times = pa.array(pd.date_range("2023-01-01", periods=count, freq="min", unit="s"))
    columns = {"Time": pc.strftime(times, "%d/%m/%Y %H:%M") if messy else times}
    for tag in TAGS:
        cells = pa.array(random.normal(150, 20, count).round(4))
        if messy:
            text = pc.replace_substring(cells.cast(pa.string()), ".", ",")
            cells = pc.if_else(random.random(count) < 0.01, "Bad", text)
        columns[tag] = cells
    with path.open("wb") as file:
        file.write(b"Historian export\n" * messy)
        options = pyarrow.csv.WriteOptions(delimiter=";" if messy else ",", quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def _peak_gb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def _read(path: Path, count: int, peer: bool) -> tuple[float, float, float]:
    variables = {tag: {"role": "disturbance"} for tag in TAGS} | {TAGS[0]: {"role": "output"}}
    process = Process(name="year", kind="dynamic", time="Time", step_s=60, variables=variables)
    before, start = _peak_gb(), time.perf_counter()
    rows = pd.read_csv(path, parse_dates=["Time"]) if peer else load_measured([path], process).rows
    seconds = time.perf_counter() - start
    if len(rows) < 0.999 * count:
        raise RuntimeError(f"Only {len(rows)} of {count} rows were read.")
    return seconds, _peak_gb(), _peak_gb() - before


def _fresh(path: Path, count: int, peer: bool = False) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_read, path, count, peer).result()


def measure() -> list[dict]:
    figures = [_unaccounted(path) for path in sorted(EXPORTS.glob("*.*"))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "year.csv"
        _write(path, YEAR // 10, messy=False)
        tenth = _fresh(path, YEAR // 10)
        _write(path, YEAR, messy=False)
        year, peer = _fresh(path, YEAR), _fresh(path, YEAR, peer=True)
        _write(path, YEAR, messy=True)
        messy = _fresh(path, YEAR)
    what, untidy = "A year of minute data, 50 tags", "The same with status text and decimal commas"
    return [
        *figures,
        figure(f"{what}: time", year[0], "s", most=10, peer=f"pandas.read_csv alone: {peer[0]:.1f} s"),
        figure(f"{what}: memory", year[1], "GB", most=2, peer=f"pandas.read_csv alone: {peer[1]:.2f} GB"),
        figure(f"{untidy}: time", messy[0], "s", most=10),
        figure(f"{untidy}: memory", messy[1], "GB", most=2),
        figure("Reading ten times the rows: time", year[0] / tenth[0], "×", most=10),
        figure("Reading ten times the rows: memory", year[2] / tenth[2], "×", most=10),
    ]
