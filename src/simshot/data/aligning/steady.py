"""Rows that stand alone: those of a steady process, and the points of a curve."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simshot.data.aligning.labels import Aligned, note_dropped, place, results
from simshot.data.aligning.timeline import TICK_S, Timeline, by_variable, distinct_moments
from simshot.data.rows import Array
from simshot.process import Process
from simshot.runtime.words import count


def for_training(parts: list[Timeline], process: Process, timed: bool, notes: list[str]) -> Aligned:
    """Whole tables keep their rows. Otherwise each sample makes a row, with the latest inputs at its time."""
    parts = [part[~np.isnan(part.time)] for part in parts]
    if all(part.values.keys() >= set(process.inputs) for part in parts):
        rows = Timeline.stack(parts).ordered().without_copies()
        if copies := sum(map(len, parts)) - len(rows):
            notes.append(f"Left out {count(copies, 'row')} repeating the time and values of another.")
        return _aligned(
            rows, rows.matrix(process.inputs), dict.fromkeys(process.outputs, rows), process, timed, notes
        )
    series = by_variable(parts, list(process.variables))
    taken = []
    for name in series.keys() & process.outputs:
        rows = series[name][~np.isnan(results(name, series[name], process, timed, []))]
        taken.append(Timeline(rows.run, rows.time - process.variables[name].dead_time_s))
    rows = distinct_moments(taken)
    return _aligned(rows, _latest_inputs(rows, series, process), series, process, timed, notes, reach=TICK_S)


def for_prediction(parts: list[Timeline], process: Process, timed: bool, notes: list[str]) -> Aligned:
    """A row for each of the first part's. Inputs that it lacks are the latest in the other parts."""
    asked = parts[0]
    whole = asked.values.keys() >= set(process.inputs)
    time = asked.time
    if whole and process.traits.rows_stand_alone and np.isnan(time).any():  # the time only orders the rows
        time = pd.Series(time).ffill().fillna(np.nan_to_num(np.fmin.reduce(time))).to_numpy()
    elif asked.values and asked.values.keys().isdisjoint(process.inputs):  # a sheet of samples
        time = time - min(process.variables[name].dead_time_s for name in asked.values)
    origin = np.flatnonzero(~np.isnan(time))
    rows = Timeline(asked.run, time, asked.values)[~np.isnan(time)]
    if (order := rows.order()) is not None:
        rows, origin = rows[order], origin[order]
    if whole and len(parts) == 1:
        series = dict.fromkeys(asked.values, rows)
    else:
        series = by_variable([part[~np.isnan(part.time)] for part in parts], list(process.variables))
    x = rows.matrix(process.inputs) if whole else _latest_inputs(rows, series, process)
    aligned = _aligned(rows, x, series, process, timed, notes)
    position = np.full(len(asked), -1)
    position[origin] = aligned.position
    return replace(aligned, position=position)


def _latest_inputs(rows: Timeline, series: dict[str, Timeline], process: Process) -> Array:
    """An input is too old once more than `max_gap_rows` of its own rows are missing."""
    columns = []
    for name in process.inputs:
        known = series[name].known(name)
        row, age = known.latest(rows.run, rows.time)
        recent = age < (process.max_gap_rows + 1) * known.period
        columns.append(np.append(known.values[name], np.nan)[np.where(recent, row, -1)])
    return np.column_stack(columns)


def _aligned(
    rows: Timeline,
    x: Array,
    series: dict[str, Timeline],
    process: Process,
    timed: bool,
    notes: list[str],
    reach: float | None = None,
) -> Aligned:
    """Drop the rows that lack too much, and attach each result to a row at most `reach` before its sample."""
    blank = np.isnan(x)
    usable = blank[:, process.input_columns].sum(axis=1) <= process.most_blank_inputs
    grid, position = rows, np.arange(len(rows))
    if not usable.all():
        counts = zip(process.inputs, blank[~usable].sum(axis=0), strict=True)
        lacking = ", ".join(f"{name} in {count(blanks, 'row')}" for name, blanks in counts if blanks)
        notes.append(
            f"Left out {np.count_nonzero(~usable):,} of {count(len(rows), 'row')} for lack of an input: "
            f"{lacking}."
        )
        grid, position = Timeline(rows.run, rows.time)[usable], np.where(usable, np.cumsum(usable) - 1, -1)
    y, given = np.full((2, len(grid), len(process.outputs)), np.nan)
    for column, name in enumerate(process.outputs):
        if name not in series or name not in series[name].values or not len(grid):
            continue
        source = series[name]
        delay = process.variables[name].dead_time_s if timed else 0.0
        values = results(name, source, process, timed, notes)
        if source is rows and grid is rows and not delay:
            y[:, column] = values
            continue
        row, age = grid.latest(source.run, source.time - delay)
        age[age > (reach or 1.5 * np.nan_to_num(grid.period, posinf=0.0) + TICK_S)] = np.inf
        if source is rows and reach is None:
            # A result stays on its own row unless an earlier one is nearer to when its sample was taken.
            # Only a row with no input at all is a sample between rows; one that lacks some is lost.
            own = ~(blank.all(axis=1) & timed) & (delay <= np.clip(age, 0, grid.period / 2))
            row, age = np.where(own, position, row), np.where(own, np.where(usable, -1.0, np.inf), age)
        y[:, column] = place(values, row, age, len(grid))
        note_dropped(name, values, age, y[:, column], notes)
    return Aligned(grid, grid.run, x[usable], y, given, position)
