"""The table to fill in, which the ordinary reader takes back as it is."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from simshot.data.reading.column import key
from simshot.data.reading.units import narrows, without_gauge
from simshot.data.rows import Array, Rows
from simshot.operating.planning.operating_range import SHOWN_DIGITS, significant
from simshot.predictor.predictor import Predictor
from simshot.process import Process

DAY_S = 86400


def header(process: Process, name: str) -> str:
    """Without its exact unit in the header, a column would be read back in the plant's `file_unit`."""
    unit, file_unit = process.variables[name].unit, process.variables[name].file_unit or ""
    if without_gauge(file_unit)[1] and narrows(file_unit, unit):
        return f"{name} ({unit}a)"
    return process.label(name)


def hold_rows(process: Process) -> int:
    """A result within the first `start_rows` would only start the state."""
    return max(process.settling_rows, process.start_rows + 1)


def sheet(
    process: Process, identity: pd.DataFrame, x: Array, test: Array, purposes: list[str]
) -> pd.DataFrame:
    """`test` numbers each row's test, from 0. Its purpose stands on its last row."""
    columns = {name: values.to_numpy() for name, values in identity.items()}
    inputs = dict(zip(process.inputs, x.T, strict=True))
    for name in np.array(process.inputs)[process.input_columns].tolist():
        tag = process.variables[name].tag
        if tag in process.levels:
            levels = process.levels[tag]
            columns[tag] = np.select([inputs[each] == 1 for each in levels], list(levels.values()), "")
        else:
            columns[header(process, name)] = inputs[name]
    columns |= {header(process, name): np.full(len(x), np.nan) for name in process.outputs}
    taken = [*map(str, columns), *process.variables, *(each.tag or "" for each in process.variables.values())]
    said = np.where(np.diff(test, append=-1) != 0, np.array(purposes, object)[test], "")
    is_named = process.traits.whole_runs and process.run in columns
    numbers = {} if is_named else {_unused("test", taken): test + 1}
    return pd.DataFrame({**numbers, **columns, _unused("purpose", taken): said})


def scheduled(predictor: Predictor, samples: Rows, test: Array) -> tuple[pd.DataFrame, Array, Array]:
    """The run and time columns of new tests, their inputs, and each row's test."""
    process, learnt = predictor.process, predictor.rows
    assert learnt
    is_reading = np.isin(process.inputs, process.with_role("reading"))
    samples = replace(samples, x=np.where(is_reading, significant(samples.x, SHOWN_DIGITS), samples.x))
    hold = hold_rows(process) if process.traits.has_memory else 1
    x, test, keys = samples.x.repeat(hold, axis=0), test.repeat(hold), {}
    if process.run and not process.traits.rows_stand_alone:
        used = set(map(str, learnt.run_name))
        names = (name for number in count(1) if (name := f"test {number}") not in used)
        keys[process.run] = np.array([next(names) for _ in range(test.max() + 1)])[test]
    if process.time and process.traits.time_is_input:
        keys[process.time] = significant(samples.time / process.seconds_per_time_unit, 12)
    elif process.time and process.traits.has_memory:
        keys[process.time] = _clock(predictor, learnt, test)
    return pd.DataFrame(keys, index=pd.RangeIndex(len(x))), x, test


def _clock(predictor: Predictor, learnt: Rows, test: Array) -> Array:
    """Later than all that the model has learnt. Gaps make each hold a run: what lies between is unknown."""
    process = predictor.process
    assert process.step_s
    gap = process.max_gap_rows + 2
    earliest = learnt.time.max() + gap * process.step_s
    steps = (np.arange(len(test)) + gap * test) * process.step_s
    if predictor.dated:
        seconds = np.ceil(earliest / DAY_S) * DAY_S + steps
        return pd.to_datetime(seconds, unit="s", utc=bool(process.file.timezone)).to_numpy()
    start = np.ceil(earliest / process.seconds_per_time_unit) if learnt.labelled.any() else 0
    return significant(start + steps / process.seconds_per_time_unit, 12)


def _unused(name: str, taken: list[str]) -> str:
    while key(name) in map(key, taken):
        name = f"next {name}"
    return name
