"""From files and DataFrames to the rows of a process."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError, unknown
from simshot.process import Process

Source = Path | pd.DataFrame


@dataclass(frozen=True)
class Loaded:
    rows: Rows
    notes: list[str]
    dated: bool  # time is seconds since the epoch, not a column of numbers


@dataclass(frozen=True)
class Request:
    rows: Rows
    position: Array  # for each row of the first source, its index in `rows`, or -1
    keys: pd.DataFrame  # that source's run and time columns
    notes: list[str]


def _table(source: Source) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not Path(source).is_file():
        raise SimshotError(f"There is no file '{source}'.")
    return pd.read_csv(source)


def _load(table: pd.DataFrame, process: Process) -> tuple[Rows, Array, bool]:
    table = table.rename(columns={v.tag: name for name, v in process.variables.items() if v.tag})
    for name in process.inputs:
        if name not in table:
            raise unknown("column", name, map(str, table.columns))
    x = table[process.inputs].to_numpy(float)
    y = table.reindex(columns=process.outputs).to_numpy(float)
    dated = process.time in table and not pd.api.types.is_numeric_dtype(table[process.time])
    if dated:
        time = pd.to_datetime(table[process.time]).to_numpy("datetime64[ms]").astype(float) / 1000
    elif process.time in table:
        time = table[process.time].to_numpy(float) * process.seconds_per_time_unit
    else:
        time = np.arange(len(x)) * (process.step_s or 1.0)
    names = table[process.run].to_numpy() if process.run in table else np.zeros(len(x), int)
    run = pd.factorize(names)[0]
    order = np.lexsort((time, run))
    order = order[np.isfinite(x[order]).all(axis=1)]
    position = np.full(len(x), -1)
    position[order] = np.arange(len(order))
    return Rows.of(process, x[order], y[order], time[order], run[order], names[order]), position, dated


def load_measured(sources: Sequence[Source], process: Process) -> Loaded:
    rows, _, dated = _load(pd.concat(map(_table, sources)), process)
    return Loaded(rows, [], dated)


def load_for_prediction(source: Source | Sequence[Source], process: Process) -> Request:
    table = _table(source if isinstance(source, Path | pd.DataFrame) else source[0])
    rows, position, _ = _load(table, process)
    return Request(rows, position, table[[key for key in (process.run, process.time) if key in table]], [])


def load_cases(path: Path, process: Process) -> tuple[Rows, list[str]]:
    table = _table(path).reindex(columns=process.inputs + process.outputs)
    x, y = table[process.inputs].to_numpy(float), table[process.outputs].to_numpy(float)
    return Rows.of(process, x, y, np.zeros(len(x)), np.arange(len(x))), []
