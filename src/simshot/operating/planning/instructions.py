"""In plain words, how to make each test, and how to fill in the table."""

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.operating.planning.operating_range import OperatingRange
from simshot.operating.planning.sheet import hold_rows
from simshot.process import Process

MOST_NAMED = 8


def for_new(where: OperatingRange, samples: Rows, test: Array) -> tuple[list[str], list[str]]:
    """A sentence for each test, and notes on them all."""
    process = where.process
    inputs = [name for name in process.inputs if process.variables[name].equals is None]
    chosen = np.array(process.inputs)[where.free].tolist()
    notes = []
    if not chosen:
        chosen = [name for name in inputs if process.variables[name].role != "reading"]
        notes.append(
            "No variable has the role manipulated, so these are conditions like the plant's own, to set or "
            "to wait for. Give that role to those that you can set, or list tests to choose among."
        )
    if assumed := [name for name in inputs if name not in chosen]:
        notes.append(f"The values of {_some(assumed)} are only expected: write in what they were.")
    if process.traits.has_memory:
        notes.append(
            "The table has a row for each step of each hold. Write each result on the row of its moment; "
            "any taken on the way help too. The plant's own log of the tests serves as well."
        )
    if process.traits.time_is_input and not process.run and test.max() > 0:
        notes.append("The process has no run column, so hand in each test as a file of its own.")
    return [_step(process, chosen, samples[test == each]) for each in np.unique(test)], notes


def for_listed(process: Process, identity: pd.DataFrame, test: Array) -> tuple[list[str], list[str]]:
    first = identity[np.diff(test, prepend=-1) != 0]
    steps = [f"Row {place + 1}." for place in first.index]
    if len(first.columns):
        what = "From row" if process.traits.whole_runs else "Row"
        steps = [
            f"{what} {place + 1} ({first.columns[0]} {name})." for place, name in first.iloc[:, 0].items()
        ]
    return steps, ["Hand in the log as well: it holds the history of these rows."] * process.traits.has_memory


def _step(process: Process, chosen: list[str], samples: Rows) -> str:
    x = dict(zip(process.inputs, samples.x[0], strict=True))
    values = [f"{name} {x[name]:.12g} {process.variables[name].unit}".strip() for name in chosen]
    levels = [f"{tag} {each[name]}" for tag, each in process.levels.items() for name in each if x[name] == 1]
    step = f"Run at {_some(levels + values)}"
    if process.traits.has_memory:
        return f"{step}, hold for {_duration(hold_rows(process) * (process.step_s or 0))}, then sample."
    if process.traits.time_is_input:
        times = ", ".join(f"{each:g}" for each in samples.time / process.seconds_per_time_unit)
        return f"{step}, and sample at {times} {process.time_unit}."
    return f"{step}."


def _some(words: list[str]) -> str:
    more = len(words) - MOST_NAMED
    return ", ".join(words[:MOST_NAMED]) + f" and {more} more in the table" * (more > 0)


def _duration(seconds: float) -> str:
    size, unit = next((each for each in ((3600, "h"), (60, "min")) if seconds >= 2 * each[0]), (1, "s"))
    return f"{seconds / size:.3g} {unit}"
