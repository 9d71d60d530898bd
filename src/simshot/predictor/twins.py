"""Finding the old row that each new steady row repeats or corrects."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.predictor.labels import ABSENT, pairs
from simshot.process import Process


def equal(ours: Array, theirs: Array) -> Array:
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


def twins_by_time(old: Rows, new: Rows) -> Array:
    """(new rows,) the old row that each repeats or corrects: it has its time, and its inputs or results."""
    twin = np.full(len(new), ABSENT)
    for parts in (("x", "y"), ("x",), ("y",)):
        ours, theirs = (
            _keys(*(getattr(each, part) for part in parts)) ^ pd.util.hash_array(each.time.round(3) + 0.0)
            for each in (new, old)
        )
        twin = _paired(twin, ours, theirs)
    return twin


def twins_by_order(old: Rows, new: Rows) -> Array:
    """The same without times. Known inputs with another result are a second test, unless they stand
    next to the row that they stood next to before."""
    twin = _paired(np.full(len(new), ABSENT), _keys(new.x, new.y), _keys(old.x, old.y))
    labelled, exact = np.flatnonzero(old.labelled), twin.copy()
    for row in np.flatnonzero(twin == ABSENT):
        for side in (-1, 1):
            if 0 <= row + side < len(new) and exact[row + side] != ABSENT:
                place = np.searchsorted(labelled, exact[row + side]) - side
                if 0 <= place < len(labelled) and (other := labelled[place]) not in twin:
                    is_alike = equal(new.x[row], old.x[other]).all() or equal(new.y[row], old.y[other]).all()
                    twin[row] = other if is_alike else twin[row]
    return twin


def placed_after(process: Process, old: Rows, new: Rows, twin: Array, is_timed: bool, dated: bool) -> Rows:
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
