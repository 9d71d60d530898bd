"""Recognising the same measurements in two sets of rows, however each was exported."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from simshot.data.rows import Array, Rows

if TYPE_CHECKING:
    from simshot.predictor.predictor import Predictor

ABSENT = -1
STRETCH = 5  # this many equal values in a row are no chance
ROUNDING = 0.1  # of the values' spread: how far a second export may move a label


@dataclass(frozen=True)
class Labels:
    """The measurements of one output, in their rows' order. Each array is (labels,)."""

    row: Array  # the place of each among the labelled rows
    hashes: Array  # of the value with its inputs
    value: Array  # NaN where a model of format 1 has not kept it, like `time`
    time: Array
    dated: bool

    @classmethod
    def of(cls, rows: Rows, output: int, dated: bool) -> Self:
        labelled = rows[rows.labelled]
        row = np.flatnonzero(np.isfinite(labelled.y[:, output]))
        return cls(row, label_hashes(rows)[row, output], labelled.y[row, output], labelled.time[row], dated)

    @classmethod
    def learnt_by(cls, model: "Predictor", output: int) -> Self:
        if model.rows is not None:
            return cls.of(model.rows, output, model.dated)
        unknown = np.full(len(model.seen), np.nan)
        return cls(np.arange(len(model.seen)), model.seen[:, output], unknown, unknown, dated=False)

    def __len__(self) -> int:
        return len(self.row)

    def places_in(self, other: "Labels") -> Array:
        """(labels,) the index of each in `other`, or ABSENT."""
        place = np.full(len(self), ABSENT)
        surest_first = [self._by_time(other), pairs(self.hashes, other.hashes), self._by_stretch(other)]
        if self.dated and other.dated:  # only a date vouches for a value that was rounded
            surest_first.append(self._by_time(other, leeway=ROUNDING * spread(self.value)))
        for found in surest_first:
            is_free = (place == ABSENT) & ~np.isin(found, place)
            place[is_free] = found[is_free]
        return place

    def _by_time(self, other: "Labels", leeway: float = 0.0) -> Array:
        """This survives any change to the inputs."""
        found = pairs(self.time, other.time)
        agrees = np.abs(self.value - np.append(other.value, np.nan)[found]) <= leeway
        return np.where(agrees, found, ABSENT)

    def _by_stretch(self, other: "Labels") -> Array:
        """This also survives another clock or dead time."""
        found = np.full(len(self), ABSENT)
        if min(len(self), len(other)) >= STRETCH:
            starts = pairs(_stretch_hashes(self.value), _stretch_hashes(other.value))
            ours = np.flatnonzero(starts != ABSENT)
            for step in range(STRETCH):
                found[ours + step] = starts[ours] + step
        return found

    def newer_than(self, other: "Labels", place: Array) -> Array:
        """(labels,) which were measured after all of `other`. `place` is `places_in(other)`."""
        is_unknown = place == ABSENT
        if self.dated and other.dated:
            return is_unknown & (self.time > other.time.max(initial=-np.inf))
        # Without dates only the order tells, so the newer labels must follow on from known ones.
        if is_unknown.all():
            return ~is_unknown
        last_known = np.flatnonzero(~is_unknown)[-1]
        not_found_after_it = len(other) - 1 - place.max()
        follows = np.arange(len(self)) > last_known + not_found_after_it
        may_have_moved = np.isin(self.value, np.delete(other.value, place[~is_unknown]))
        return follows & ~may_have_moved


def label_hashes(rows: Rows) -> Array:
    """(labelled rows, outputs) recognises a measurement in a later, longer file."""
    rows = rows[rows.labelled]
    tables = (pd.DataFrame(np.column_stack([rows.x, labels])) for labels in rows.y.T)
    return np.column_stack([pd.util.hash_pandas_object(t, index=False) for t in tables]).view(np.int64)


def spread(values: Array) -> float:
    """Like the standard deviation, but deaf to a wild value. Zero for no values."""
    return float(np.subtract(*np.percentile(values, [84, 16])) / 2) if len(values) else 0.0


def pairs(ours: Array, theirs: Array) -> Array:
    """(ours,) the index of the equal key, or ABSENT. Keys that repeat pair up in their order."""

    def numbered(keys: Array) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys, dropna=False).cumcount()])

    return numbered(theirs).get_indexer(numbered(ours))


def _stretch_hashes(values: Array) -> Array:
    stretches = pd.DataFrame(sliding_window_view(values, STRETCH))
    return pd.util.hash_pandas_object(stretches, index=False).to_numpy()
