"""Naming a row, or an amount, to the user."""

import numpy as np
import pandas as pd

from simshot.data.rows import Rows
from simshot.process import Process


def moment(process: Process, seconds: float, dated: bool) -> str:
    if dated:
        return pd.Timestamp(round(seconds), unit="s").isoformat()
    if process.time:
        return np.format_float_positional(seconds / process.seconds_per_time_unit, 6, trim="-")
    return str(round(seconds / (process.step_s or 1)) + 1)  # rows are counted from one, below the header


def are_counted(rows: Rows) -> bool:
    """Whether their times are only their places in the file, from zero."""
    return bool(0 <= rows.time.min() < 3 and rows.time.max() < 2 * len(rows) and not (rows.time % 1).any())


def row_name(process: Process, rows: Rows, row: int, dated: bool) -> str:
    """Such as 'time_h 12 of run A', 'row 7', or for a curve 'run A'."""
    if process.traits.whole_runs:
        return f"run {rows.run_name[row]}"
    when = moment(process, rows.time[row], dated)
    when = when.replace("T", " ").removesuffix(" 00:00:00") if dated else f"{process.time or 'row'} {when}"
    return when + f" of run {rows.run_name[row]}" * bool(process.run)


def with_unit(process: Process, name: str, value: float) -> str:
    return f"{value:.3g} {process.variables[name].unit or ''}".rstrip()
