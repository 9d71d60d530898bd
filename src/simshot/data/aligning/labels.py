"""Measured outputs: each result once, on the row of the moment that its sample was taken."""

from dataclasses import dataclass

import numpy as np

from simshot.data.aligning.timeline import Timeline
from simshot.data.rows import Array
from simshot.process import Process
from simshot.runtime.words import count


@dataclass(frozen=True)
class Aligned:
    """The rows that have every input. `grid.run` is the user's run, and `piece` its unbroken part."""

    grid: Timeline
    piece: Array
    x: Array
    y: Array
    given: Array
    position: Array  # for each row of the first part, its row here or -1


def repeats(values: Array, run: Array) -> Array:
    """Which values equal the last one above them in their run, blanks aside."""
    known = np.flatnonzero(~np.isnan(values))
    later, earlier = known[1:], known[:-1]
    same = np.zeros(len(values), bool)
    same[later] = (values[later] == values[earlier]) & (run[later] == run[earlier])
    return same


def looks_held(values: Array, run: Array) -> bool:
    """Whether a column repeats each result until the next, rather than measuring the same value again.

    A held result nearly always lasts several rows, and the next is some other number. A coarse sensor also
    stays put, but it flickers, or moves by its one smallest step and after uneven waits.
    """
    same = repeats(values, run)
    if 2 * np.count_nonzero(same) < np.count_nonzero(known := ~np.isnan(values)):
        return False
    values, run, starts = values[known], run[known], np.flatnonzero(~same[known])
    changes = run[starts[1:]] == run[starts[:-1]]
    jumps = np.abs(np.diff(values[starts]))[changes]
    if len(jumps) < 2:
        return False
    lengths = np.diff(starts)[changes]
    usual = np.median(lengths)
    on_schedule = np.mean(np.abs(lengths - usual) <= 0.1 * usual) >= 0.8
    by_steps = np.mean(jumps < 1.5 * np.quantile(jumps, 0.1, method="lower")) >= 0.8
    return bool(np.mean(lengths > 1) >= 0.9 and (on_schedule or not by_steps))


def results(name: str, rows: Timeline, process: Process, timed: bool, notes: list[str]) -> Array:
    """An output's values on ordered rows, blank where a result is only repeated."""
    values, held = rows.column(name), process.variables[name].held
    if held is None:  # a curve may level off, and the cases of an undated table are in no order
        in_sequence = process.traits.has_memory or (process.traits.rows_stand_alone and timed)
        held = in_sequence and looks_held(values, rows.run)
    if not held or not (same := repeats(values, rows.run)).any():
        return values
    notes.append(
        f"{name}: each result is repeated until the next, and counts once ({count(same.sum(), 'repeat')}). "
        f"If every row is a measurement, set process.variables.{name}.held=false."
    )
    return np.where(same, np.nan, values)


def place(values: Array, row: Array, distance: Array, count: int) -> Array:
    """(count,) each value on its row, unless infinitely distant. Of rivals the nearest, then last, wins."""
    usable = np.flatnonzero((distance < np.inf) & ~np.isnan(values))
    usable = usable[np.argsort(-distance[usable], kind="stable")]
    column = np.full(count, np.nan)
    column[row[usable]] = values[usable]
    return column


def note_dropped(name: str, values: Array, distance: Array, placed: Array, notes: list[str]) -> None:
    known = ~np.isnan(values)
    unplaced = np.count_nonzero(known & (distance == np.inf))
    crowded = np.count_nonzero(known) - unplaced - np.count_nonzero(~np.isnan(placed))
    if unplaced:
        notes.append(f"{name}: left out {count(unplaced, 'result')} with no inputs at the time.")
    if crowded:
        notes.append(f"{name}: left out {count(crowded, 'result')} sharing a row with another.")
