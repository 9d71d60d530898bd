"""Finding the old log or curve that each new one repeats or continues."""

from dataclasses import replace

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.predictor.labels import ABSENT, pairs
from simshot.predictor.twins import equal
from simshot.process import Process

SAME_INPUT = 0.1  # of its spread: how far a second export of a record may move it
SAME_RECORD = 0.8  # the share of the inputs' values that must then agree


def matched_records(process: Process, old: Rows, new: Rows, dated: bool) -> tuple[Rows, Array]:
    """Each new record is named for the old one that it repeats or continues, or else gets a free name."""
    names, twin, taken = new.run_name.copy(), np.full(len(new), ABSENT), set(old.run_name)
    for name in dict.fromkeys(new.run_name):
        own, home = np.flatnonzero(new.run_name == name), None
        others = [name] * (name in old.run_name) if process.run else list(dict.fromkeys(old.run_name[::-1]))
        for other in others:
            theirs = np.flatnonzero(old.run_name == other)
            found = _same_moments(process, old[theirs], new[own])
            if _is_same_record(process, old, theirs, new[own], found) and (
                other == others[0] or (found != ABSENT).any()
            ):
                home, twin[own] = other, np.append(theirs, ABSENT)[found]
                break
        free = next(
            each for n in range(len(taken) + 2) if (each := name + f" ({n + 1})" * bool(n)) not in taken
        )
        names[own] = home or free
        taken.add(home or free)
    return replace(new, run_name=names), twin


def _same_moments(process: Process, old: Rows, new: Rows) -> Array:
    """(new rows,) the old row at each one's time."""
    if not process.step_s or not process.traits.has_memory:
        return pairs(new.time.round(3), old.time.round(3))
    order = np.argsort(old.time, kind="stable")
    nearest = np.searchsorted(old.time[order], new.time - process.step_s / 2).clip(max=len(old) - 1)
    return np.where(np.abs(old.time[order][nearest] - new.time) <= process.step_s / 2, order[nearest], ABSENT)


def _is_same_record(process: Process, old: Rows, theirs: Array, new: Rows, found: Array) -> bool:
    """Where they share times they must share inputs, and a curve keeps its conditions throughout."""
    if process.traits.time_is_input:
        return bool(equal(new.x[0], old.x[theirs[0]]).all())
    shared = found != ABSENT
    agrees = np.abs(new.x[shared] - old.x[theirs[found[shared]]]) <= SAME_INPUT * old.x.std(axis=0)
    return not shared.any() or bool(agrees.mean() >= SAME_RECORD)
