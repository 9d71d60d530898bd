"""Joining new rows to those that a model has learnt from, which they may repeat, correct or continue."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from simshot.data.load import Loaded
from simshot.data.moments import are_counted
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.operating.update.records import matched_records
from simshot.operating.update.replicates import replicates
from simshot.predictor.labels import ABSENT
from simshot.predictor.twins import equal, repeated, twins
from simshot.process import Process


@dataclass(frozen=True)
class Merged:
    rows: Rows
    origin: Array  # (rows,) the place of each among the old rows, or ABSENT
    is_new: Array  # (rows, outputs) the results that are new, or are corrected, or whose inputs are
    is_corrected: Array  # (rows, outputs) those of them that replace a result
    untimed: Array  # (rows,) whose time is invented
    replicated: Array  # the places among the old rows of those that were tested again

    def carried(self, values: Array, blank: float) -> Array:
        """(rows, outputs) from the same for the old rows."""
        return np.where((self.origin == ABSENT)[:, None], blank, values[self.origin])

    @property
    def first_added(self) -> int:
        return int(np.argmax(np.append(self.origin == ABSENT, True)))


def merge(
    process: Process, old: Rows, untimed: Array, dated: bool, loaded: Loaded, most_apart: Array
) -> Merged:
    """Where both have a value, the new one counts. A blank removes nothing.

    Replicates of a steady test both count. They differ by no more than (outputs,) `most_apart`.
    """
    replicated = np.empty(0, int)
    new, is_timed = loaded.rows, _shares_a_clock(process, dated, loaded)
    old, new = (replace(each, run_name=each.run_name.astype(str).astype(object)) for each in (old, new))
    if process.traits.rows_stand_alone:
        new = new[new.labelled]
        twin = twins(old, untimed, new, is_timed)
        new = _placed_after(process, old, new, twin, is_timed, dated)
        if is_timed:
            old, untimed = _with_real_times(old, untimed, new, twin)
            is_replicate = replicates(old, new, twin, most_apart)
            replicated, twin = twin[is_replicate], np.where(is_replicate, ABSENT, twin)
    else:
        new, twin = matched_records(process, old, new, dated)
    if not (dated and is_timed) and not process.traits.whole_runs:
        new = _without_known_results(process, old, new, twin)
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
    is_same = had_result & equal(rows.y, before.y)
    if process.traits.rows_stand_alone:
        is_same &= equal(rows.x, before.x).all(axis=1, keepdims=True)
    is_new = np.isfinite(rows.targets) & ~is_same
    untimed = np.where(origin == ABSENT, process.traits.rows_stand_alone and not is_timed, untimed[origin])
    return Merged(rows, origin, is_new, is_new & had_result, untimed, replicated)


def _shares_a_clock(process: Process, dated: bool, loaded: Loaded) -> bool:
    is_untimed = process.traits.rows_stand_alone and not loaded.dated and are_counted(loaded.rows)
    if process.time and not is_untimed and dated != loaded.dated:
        ours, theirs = ("dates", "numbers") if dated else ("numbers", "dates")
        raise SimshotError(
            f"The model learnt from rows whose times are {ours}, and these have {theirs}. "
            f"Write '{process.time}' as {ours}."
        )
    return not is_untimed and dated == loaded.dated and bool(process.time or dated)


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


def _with_real_times(old: Rows, untimed: Array, new: Rows, twin: Array) -> tuple[Rows, Array]:
    """A row whose time was invented takes that of its twin."""
    time, is_matched = old.time.copy(), twin != ABSENT
    time[twin[is_matched]] = new.time[is_matched]
    return replace(old, time=np.where(untimed, time, old.time)), untimed & ~np.isin(np.arange(len(old)), twin)


def _without_known_results(process: Process, old: Rows, new: Rows, twin: Array) -> Rows:
    """Without dates, a repeated result may stand at another time or beside rounded inputs."""
    y, unmatched = new.y.copy(), np.flatnonzero((twin == ABSENT) & new.labelled)
    unclaimed = old.keeping_labels(~np.isin(np.arange(len(old)), twin))
    for output in range(y.shape[1]) if len(unmatched) and unclaimed.labelled.any() else []:
        y[unmatched[repeated(process, unclaimed, new[unmatched], output, False) != ABSENT], output] = np.nan
    return replace(new, y=y)


def _revised(old: Rows, new: Rows, twin: Array) -> Rows:
    x, y = old.x.copy(), old.y.copy()
    for ours, theirs in ((x, new.x), (y, new.y)):
        ours[twin] = np.where(np.isnan(theirs) | equal(ours[twin], theirs), ours[twin], theirs)
    return replace(old, x=x, y=y, given=np.where(np.isnan(old.given) | equal(y, old.y), old.given, y))


def _with_runs(process: Process, rows: Rows) -> Rows:
    """Numbered anew. A result starts a run's state only in its first rows."""
    starts = rows.run_name[1:] != rows.run_name[:-1]
    if process.traits.has_memory and process.step_s:
        starts |= np.diff(rows.time) > 1.5 * process.step_s
    rows = replace(rows, run=np.append(0, np.cumsum(starts)))
    return replace(rows, given=np.where(rows.position[:, None] < process.start_rows, rows.given, np.nan))
