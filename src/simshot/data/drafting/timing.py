"""The kind of a drafted process, and its run and time settings."""

from typing import Any

import numpy as np

from simshot.data.drafting.series import Series
from simshot.data.inspect import Inspection
from simshot.data.reading.times import time_unit
from simshot.data.rows import Array


def timing(file: Inspection, inputs: list[Series], run_is_named: bool) -> dict[str, Any]:
    """Text, such as the phase of a batch, has a say only where no input is a number."""
    inputs = [column for column in inputs if not column.levels] or inputs
    columns = [column.parts[file] for column in inputs if file in column.parts]
    fullest = max(columns, key=lambda column: np.count_nonzero(~np.isnan(column)))
    rows = file.timeline[~np.isnan(fullest)]
    run_count = len(np.unique(file.timeline.run))
    has_runs = file.run is not None and 1 < run_count <= len(file.table) / 2
    dated = file.time is not None and file.table[file.time].dtype.kind == "M"
    steps = rows.steps[rows.steps < np.inf]
    # Rows hours apart, as laboratory samples are, outlast the memory of most plants.
    regular = len(steps) > 0 and np.mean(np.abs(steps - rows.period) <= 0.1 * rows.period) >= 0.8
    if file.time and has_runs and all(column.is_condition(file) for column in inputs):
        kind = "curve"
    else:
        kind = "dynamic" if file.time and regular and rows.period <= 3600 and len(rows) >= 50 else "steady"
    settings: dict[str, Any] = {"kind": kind}
    if file.run and (has_runs or run_is_named):
        settings["run"] = file.run
    if file.time:
        settings["time"] = file.time
    if file.time and not dated:
        unit = time_unit(file.time)
        settings["time_unit"] = unit if unit in ("min", "h", "d") else "s"
    if kind == "dynamic":
        settings |= {"step_s": float(f"{rows.period:.6g}"), "memory_rows": _memory(columns, len(rows))}
    return settings


def _memory(columns: list[Array], count: int) -> int:
    """Twice the lag at which a typical input forgets itself, within what the record can support."""
    lags = []
    for column in columns:
        values = column[~np.isnan(column)][:20_000]
        values = values - values.mean()
        forgotten = (lag for lag in (6, 12, 24) if values[lag:] @ values[:-lag] < values @ values / np.e)
        lags.append(next(forgotten, 24))
    return int(np.clip(2 * np.median(lags), 4, max(4, count // 10)))
