"""Joining new rows to those that a model has learnt from, which they may repeat, correct or continue."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from simshot.data.load import Loaded
from simshot.data.moments import are_counted
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.predictor.labels import ABSENT, Labels, pairs
from simshot.process import Process
from simshot.regression.history import ages

SAME_INPUT = 0.1  # of its spread: how far a second export of a record may move it
SAME_RECORD = 0.8  # the share of the inputs' values that must then agree


@dataclass(frozen=True)
class Merged:
    rows: Rows
    origin: Array  # (rows,) the place of each among the old rows, or ABSENT
    is_new: Array  # (rows, outputs) the results that are new, or are corrected, or whose inputs are
    corrected: int  # how many of those replace a result

    @property
    def first_added(self) -> int:
        return int(np.argmax(np.append(self.origin == ABSENT, True)))


def merge(process: Process, old: Rows, dated: bool, loaded: Loaded) -> Merged:
    """Where both have a value, the new one counts. A blank removes nothing."""
    new, is_timed = loaded.rows, _shares_a_clock(process, dated, loaded)
    old, new = (replace(each, run_name=each.run_name.astype(str).astype(object)) for each in (old, new))
    if process.traits.rows_stand_alone:
        new = new[new.labelled]
        twin = _twins_by_time(old, new) if is_timed else _twins_by_order(old, new)
        new = _placed_after(process, old, new, twin, is_timed, dated)
    else:
        new, twin = _matched_records(process, old, new, dated)
    if not (dated and is_timed) and not process.traits.whole_runs:
        new = _without_known_results(old, new, twin)
    revised, added = _revised(old, new[twin != ABSENT], twin[twin != ABSENT]), new[twin == ABSENT]
    if process.traits.rows_stand_alone:
        added = added[added.labelled]
    rows = Rows(
        *(np.concatenate([getattr(each, field.name) for each in (revised, added)]) for field in fields(Rows))
    )
    origin = np.append(np.arange(len(old)), np.full(len(added), ABSENT))
    order = np.lexsort([rows.time, pd.factorize(rows.run_name)[0]])
    rows, origin = _with_runs(process, rows[order]), origin[order]

    before, was_known = old[origin], (origin != ABSENT)[:, None]
    had_result = was_known & np.isfinite(before.y)
    is_same = had_result & _equal(rows.y, before.y)
    if process.traits.rows_stand_alone:
        is_same &= _equal(rows.x, before.x).all(axis=1, keepdims=True)
    is_new = np.isfinite(rows.targets) & ~is_same
    return Merged(rows, origin, is_new, int((is_new & had_result).sum()))


def _shares_a_clock(process: Process, dated: bool, loaded: Loaded) -> bool:
    is_untimed = process.traits.rows_stand_alone and not loaded.dated and are_counted(loaded.rows)
    if process.time and not is_untimed and dated != loaded.dated:
        ours, theirs = ("dates", "numbers") if dated else ("numbers", "dates")
        raise SimshotError(
            f"The model learnt from rows whose times are {ours}, and these have {theirs}. "
            f"Write '{process.time}' as {ours}."
        )
    return not is_untimed and dated == loaded.dated and bool(process.time or dated)


def _equal(ours: Array, theirs: Array) -> Array:
    return np.isclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True)


def _keys(*columns: Array) -> Array:
    """(rows,) a hash that the last digits of a second export do not move."""
    table = pd.DataFrame(np.nan_to_num(np.column_stack(columns), nan=np.inf).astype(np.float32) + 0.0)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _paired(twin: Array, ours: Array, theirs: Array, allowed: Array | bool = True) -> Array:
    """`twin`, in which `allowed` rows without one get a free old row with the same key."""
    seeking, free = np.flatnonzero((twin == ABSENT) & allowed), np.setdiff1d(np.arange(len(theirs)), twin)
    twin = twin.copy()
    if len(seeking) and len(free):
        twin[seeking] = np.append(free, ABSENT)[pairs(ours[seeking], theirs[free])]
    return twin


def _twins_by_time(old: Rows, new: Rows) -> Array:
    """(new rows,) the old row that each repeats or corrects: it has its time, and its inputs or results."""
    twin = np.full(len(new), ABSENT)
    for parts in (("x", "y"), ("x",), ("y",)):
        ours, theirs = (
            _keys(*(getattr(each, part) for part in parts)) ^ pd.util.hash_array(each.time.round(3) + 0.0)
            for each in (new, old)
        )
        twin = _paired(twin, ours, theirs)
    return twin


def _twins_by_order(old: Rows, new: Rows) -> Array:
    """The same without times. Known inputs with another result are a second test, unless they stand
    next to the row that they stood next to before."""
    twin = _paired(np.full(len(new), ABSENT), _keys(new.x, new.y), _keys(old.x, old.y))
    labelled, exact = np.flatnonzero(old.labelled), twin.copy()
    for row in np.flatnonzero(twin == ABSENT):
        for side in (-1, 1):
            if 0 <= row + side < len(new) and exact[row + side] != ABSENT:
                place = np.searchsorted(labelled, exact[row + side]) - side
                if 0 <= place < len(labelled) and (other := labelled[place]) not in twin:
                    is_alike = (
                        _equal(new.x[row], old.x[other]).all() or _equal(new.y[row], old.y[other]).all()
                    )
                    twin[row] = other if is_alike else twin[row]
    return twin


def _placed_after(process: Process, old: Rows, new: Rows, twin: Array, is_timed: bool, dated: bool) -> Rows:
    """Steady rows continue the last run. Those without times follow the latest old row."""
    if not len(new):
        return new
    starts_again = is_timed and not dated and (twin == ABSENT).all() and new.time.min() <= old.time.min()
    if not is_timed or starts_again:
        gaps = np.diff(np.unique(old.time))
        tick = min(1.0, gaps.min(initial=1.0))  # too short to pass for a date that is yet to come
        after = new.time - new.time.min() + tick if starts_again else tick * np.cumsum(twin == ABSENT)
        new = replace(new, time=old.time.max() + after)
    return new if process.run else replace(new, run_name=np.full(len(new), old.run_name[-1], object))


def _matched_records(process: Process, old: Rows, new: Rows, dated: bool) -> tuple[Rows, Array]:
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
        return bool(_equal(new.x[0], old.x[theirs[0]]).all())
    shared = found != ABSENT
    agrees = np.abs(new.x[shared] - old.x[theirs[found[shared]]]) <= SAME_INPUT * old.x.std(axis=0)
    return not shared.any() or bool(agrees.mean() >= SAME_RECORD)


def _without_known_results(old: Rows, new: Rows, twin: Array) -> Rows:
    """Without dates, a repeated result may stand at another time or beside rounded inputs."""
    y, unmatched = new.y.copy(), np.flatnonzero((twin == ABSENT) & new.labelled)
    unclaimed = old.keeping_labels(~np.isin(np.arange(len(old)), twin))
    for output in range(y.shape[1]) if len(unmatched) and unclaimed.labelled.any() else []:
        ours = Labels.of(new[unmatched], output, False)
        known = ours.places_in(Labels.of(unclaimed, output, False)) != ABSENT
        y[unmatched[ours.row[known]], output] = np.nan
    return replace(new, y=y)


def _revised(old: Rows, new: Rows, twin: Array) -> Rows:
    x, y = old.x.copy(), old.y.copy()
    for ours, theirs in ((x, new.x), (y, new.y)):
        ours[twin] = np.where(np.isnan(theirs) | _equal(ours[twin], theirs), ours[twin], theirs)
    return replace(old, x=x, y=y, given=np.where(np.isnan(old.given) | _equal(y, old.y), old.given, y))


def _with_runs(process: Process, rows: Rows) -> Rows:
    """Numbered anew. A result starts a run's state only in its first rows."""
    starts = rows.run_name[1:] != rows.run_name[:-1]
    if process.traits.has_memory and process.step_s:
        starts |= np.diff(rows.time) > 1.5 * process.step_s
    rows = replace(rows, run=np.append(0, np.cumsum(starts)))
    return replace(rows, given=np.where(ages(rows)[:, None] < process.start_rows, rows.given, np.nan))
