"""A dynamic process on one time grid. An input on the grid never depends on a later value."""

import numpy as np

from simshot.data.aligning.labels import Aligned, note_dropped, place, repeats, results
from simshot.data.aligning.timeline import TICK_S, Timeline, by_variable
from simshot.data.reading.sheet import MAX_CELLS
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.process import Process
from simshot.runtime.words import count


def align(parts: list[Timeline], process: Process, notes: list[str]) -> Aligned:
    assert process.step_s is not None
    step, asked = process.step_s, parts[0]
    series = by_variable([part[~np.isnan(part.time)] for part in parts], list(process.variables))
    candidates = dict.fromkeys(series[name] for name in process.inputs)
    for rows in candidates:
        if repeated := np.count_nonzero(rows.steps <= TICK_S):
            notes.append(
                f"Found {count(repeated, 'row')} with the time of another; the last good values count."
            )
    leader = min(candidates, key=lambda rows: (not _is_on_step(rows, step), _period(rows, step)))
    grid = _grid(leader, process, notes)
    x = np.array([_input(name, series[name], grid, process, notes) for name in process.inputs]).T
    usable = np.asarray(~np.isnan(x).any(axis=1))
    if not usable.all():
        notes.append(f"Left out {count(np.count_nonzero(~usable), 'grid row')} lacking an input.")
        grid, x = grid[usable], x[usable]
    breaks = grid.steps > 1.5 * step + TICK_S
    piece = np.append(0, np.cumsum(breaks))[: len(grid)]
    if gaps := np.count_nonzero(breaks & (grid.steps < np.inf)):
        longest = count(process.max_gap_rows, "row")
        notes.append(f"Split the runs at {count(gaps, 'gap')} of over {longest} (max_gap_rows).")
    y, given = np.full((2, len(grid), len(process.outputs)), np.nan)
    for column, name in enumerate(process.outputs):
        if name in series and len(grid):
            y[:, column], given[:, column] = _output(name, series[name], grid, piece, process, notes)
    row, age = grid.latest(asked.run, asked.time)
    served = age < 0.9 * step
    if len(grid) and not served.all():  # jitter may put the next row more than a step away
        served |= (age < np.inf) & np.append(piece[1:] == piece[:-1], False)[row]
    return Aligned(grid, piece, x, y, given, np.where(served, row, -1))


def _period(rows: Timeline, step: float) -> float:
    """How often a variable is logged. A few rows far apart are gaps, not a slow rate."""
    return rows.period if len(rows) > 3 and rows.period < np.inf else step


def _is_on_step(rows: Timeline, step: float) -> bool:
    crowded = np.count_nonzero((rows.steps > TICK_S) & (rows.steps < step / 2))
    return bool(abs(_period(rows, step) - step) <= 0.1 * step and crowded <= 0.1 * len(rows))


def _longest_gap(period: float, step: float, process: Process) -> float:
    """The longest time from one value to the next that may be bridged."""
    return (step if period < 1.5 * step else 1.5 * period) + (process.max_gap_rows + 0.5) * step


def _grid(rows: Timeline, process: Process, notes: list[str]) -> Timeline:
    """A file's own times, with skipped rows filled, if they are about a step apart; else even steps."""
    step = process.step_s or 1.0
    # A row with no input that lies between others only carries a laboratory result.
    close = np.concatenate([[False], rows.steps < 0.75 * step, [False]])
    if close.any():
        has_input = np.any([~np.isnan(rows.column(name)) for name in process.inputs], axis=0)
        rows = Timeline(rows.run, rows.time)[has_input | ~(close[1:] | close[:-1])]
    if not len(rows):
        return rows
    period = _period(rows, step)
    longest = _longest_gap(period, step, process)
    if _is_on_step(rows, step):
        if close.any():
            rows = rows[np.append(True, rows.steps >= step / 2)]
        if not ((rows.steps >= 1.5 * step) & (rows.steps <= longest)).any():
            return rows
        gaps = np.append(np.where(rows.steps <= longest, rows.steps, 0), 0)
        counts = np.maximum(np.floor(gaps / step + 0.5), 1)
        starts, spacing = np.arange(len(rows)), gaps / counts
        notes.append(f"Filled {count(counts.sum() - len(rows), 'skipped row')}.")
    else:
        starts = np.flatnonzero(np.append(True, rows.steps > longest))
        ends = np.append(starts[1:], len(rows)) - 1
        counts = np.floor((rows.time[ends] - rows.time[starts] + TICK_S) / step) + 1
        spacing = np.full(len(starts), step)
        notes.append(f"Put rows that are {period:g} s apart on a grid of {step:g} s (step_s).")
    if counts.sum() * len(process.variables) > MAX_CELLS / 5 and counts.sum() > 2 * len(rows):
        raise SimshotError(
            f"Rows {period:g} s apart would make {counts.sum():,.0f} steps of {step:g} s. "
            "Correct process.step_s or process.time_unit."
        )
    start = np.repeat(np.arange(len(starts)), counts.astype(int))
    within = np.arange(len(start)) - (np.cumsum(counts) - counts)[start]
    return Timeline(rows.run[starts][start], rows.time[starts][start] + within * spacing[start])


def _input(name: str, rows: Timeline, grid: Timeline, process: Process, notes: list[str]) -> Array:
    """An input's latest value at each grid row; blank all through a gap that is too long to bridge."""
    step = process.step_s or 1.0
    values = rows.values[name] if rows is grid else np.full(len(grid), np.nan)
    todo = np.flatnonzero(np.isnan(values))
    if not len(todo) or not len(known := rows.known(name)):
        return values
    run, time = grid.run[todo], grid.time[todo]
    row, age = known.latest(run, time)
    gap = np.append(known.steps, np.inf)[row]
    at_end = gap == np.inf
    gap[at_end] = grid.time[np.searchsorted(grid.run, run[at_end], side="right") - 1] + step
    gap[at_end] -= known.time[row[at_end]]
    period = _period(known, step)
    fresh = age < (period - step / 2 if period >= 1.5 * step else step / 2)
    bridged = ~fresh & (age < np.inf) & (gap <= _longest_gap(period, step, process))
    values = values.copy()
    values[todo] = np.where(fresh | bridged, known.values[name][row], np.nan)
    if filled := np.count_nonzero(bridged & (age > 0.9 * max(period, step))):
        notes.append(f"{name}: bridged {count(filled, 'row')} with its last value.")
    return values


def _output(
    name: str, rows: Timeline, grid: Timeline, piece: Array, process: Process, notes: list[str]
) -> tuple[Array, Array]:
    """An output on the grid, and the part of it that may start a run's state."""
    variable, step = process.variables[name], process.step_s or 1.0
    if rows is grid and not variable.dead_time_s:
        row, distance = np.arange(len(grid)), np.zeros(len(grid))
    else:
        rows = rows.known(name)
        row, distance = grid.nearest(rows.run, rows.time - variable.dead_time_s)
        distance[distance > 0.75 * step] = np.inf
    values = results(name, rows, process, True, notes)
    y = place(values, row, distance, len(grid))
    note_dropped(name, values, distance, y, notes)
    if not process.start_rows:
        return y, np.full(len(grid), np.nan)
    # Only what was reported by the last starting row: so not `values`, which later rows helped to thin.
    first, after = np.searchsorted(piece, piece[row]), np.searchsorted(piece, piece[row], side="right")
    early = rows.time <= grid.time[np.minimum(first + process.start_rows, after) - 1] + step / 2 - TICK_S
    early &= row - first < process.start_rows
    if variable.held:
        early &= ~repeats(rows.values[name], rows.run)
    return y, place(rows.values[name], row, np.where(early, distance, np.inf), len(grid))
