"""Whether a new row is a measurement that a model already has, repeated or corrected."""

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.predictor.labels import ABSENT, ROUNDING, Labels, pairs, spread
from simshot.process import Process

RARELY_EQUAL = 0.01  # the chance that two results are equal, below which that is a sign of one measurement


def twins(old: Rows, untimed: Array, new: Rows, is_timed: bool) -> Array:
    """(new rows,) the old steady row that each repeats or corrects. `untimed` ones have invented times."""
    alike = _Likeness(old)
    twin = _by_time(old, new, alike) if is_timed else _by_order(old, new)
    is_free = untimed & ~np.isin(np.arange(len(old)), twin)
    for row in np.flatnonzero((twin == ABSENT) & np.isin(new.y, old.y[is_free]).any(axis=1)):
        is_known = np.isnan(old.y) | np.isnan(new.y[row]) | equal(old.y, new.y[row])
        others = np.flatnonzero(is_free & is_known.all(axis=1) & (old.y == new.y[row]).any(axis=1))
        if len(others := others[alike(new.x[[row]], others)]):
            twin[row], is_free[others[0]] = others[0], False
    return twin


def repeated(process: Process, old: Rows, new: Rows, output: int, dated: bool) -> Array:
    """(new rows,) the old row with the same result, at another time or beside rounded inputs."""
    ours, theirs = Labels.of(new, output, dated), Labels.of(old, output, dated)
    own, others = (np.flatnonzero(np.isfinite(each.y[:, output])) for each in (new, old))
    twin = np.full(len(new), ABSENT)
    if len(own) and len(others):
        twin[own] = np.append(others, ABSENT)[ours.places_in(theirs)]
    return np.where(_Likeness(old)(new.x, twin), twin, ABSENT) if process.traits.rows_stand_alone else twin


class _Likeness:
    """Whether inputs are those of old rows that have the same results.

    All may be rounded. A few may be corrected, unless results are so coarse that they often agree by chance.
    """

    def __init__(self, old: Rows) -> None:
        self.x = old.x
        self.leeway = ROUNDING * np.array([spread(each[np.isfinite(each)]) for each in old.x.T])
        counts = np.unique(_keys(old.y[old.labelled]), return_counts=True)[1]
        is_coarse = counts @ (counts - 1) > RARELY_EQUAL * counts.sum() * (counts.sum() - 1)
        self.most_corrected = 0 if is_coarse else max(1, old.x.shape[1] // 2)

    def __call__(self, x: Array, places: Array) -> Array:
        theirs = self.x[places]
        differs = ~equal(x, theirs) & np.isfinite(x + theirs)
        is_rounded = ~(differs & (np.abs(x - theirs) > self.leeway)).any(axis=1)
        return is_rounded | (differs.sum(axis=1) <= self.most_corrected)


def equal(ours: Array, theirs: Array) -> Array:
    return np.isclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True)


def _keys(*columns: Array) -> Array:
    """(rows,) a hash that the last digits of a second export do not move."""
    table = pd.DataFrame(np.nan_to_num(np.column_stack(columns), nan=np.inf).astype(np.float32) + 0.0)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _paired(twin: Array, ours: Array, theirs: Array) -> Array:
    """`twin`, in which rows without one get a free old row with the same key."""
    seeking, free = np.flatnonzero(twin == ABSENT), np.setdiff1d(np.arange(len(theirs)), twin)
    twin = twin.copy()
    if len(seeking) and len(free):
        twin[seeking] = np.append(free, ABSENT)[pairs(ours[seeking], theirs[free])]
    return twin


def _by_time(old: Rows, new: Rows, alike: _Likeness) -> Array:
    """It has its time and its inputs; or its time, its results and most of its inputs."""
    twin = np.full(len(new), ABSENT)
    for parts in (("x", "y"), ("x",), ("y",)):
        ours, theirs = (
            _keys(*(getattr(each, part) for part in parts)) ^ pd.util.hash_array(each.time.round(3) + 0.0)
            for each in (new, old)
        )
        surer, twin = twin, _paired(twin, ours, theirs)
    return np.where(alike(new.x, twin), twin, surer)


def _by_order(old: Rows, new: Rows) -> Array:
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
