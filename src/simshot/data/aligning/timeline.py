"""Values along runs and time, and the look-ups that aligning needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from simshot.data.rows import Array

TICK_S = 1e-5  # times closer than this are the same time


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows that each have a run and a time. The look-ups need them `ordered`."""

    run: Array
    time: Array
    values: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.values)
        values = {name: np.concatenate([part.column(name) for part in parts]) for name in names}
        return cls(np.concatenate([p.run for p in parts]), np.concatenate([p.time for p in parts]), values)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Array) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        return type(self)(self.run[rows], self.time[rows], {n: v[rows] for n, v in self.values.items()})

    def column(self, name: str) -> Array:
        return self.values[name] if name in self.values else np.full(len(self), np.nan)

    def matrix(self, names: Sequence[str]) -> Array:
        return np.array([self.column(name) for name in names]).T

    @cached_property
    def moments(self) -> Array:
        """Complex numbers sort by their real part first, so one search covers every run."""
        return self.run + 1j * self.time

    @cached_property
    def steps(self) -> Array:
        """(rows - 1,) the time from each row to the next; infinite where the run changes."""
        return np.where(self.run[1:] == self.run[:-1], self.time[1:] - self.time[:-1], np.inf)

    @cached_property
    def period(self) -> float:
        """The usual time between rows; infinite if no run has two times."""
        steps = self.steps[(self.steps > TICK_S) & (self.steps < np.inf)]
        return float(np.sort(steps)[(len(steps) - 1) // 2]) if len(steps) else np.inf

    def order(self) -> Array | None:
        """The rows by run and time, ties as they came; None if they already are."""
        if (self.steps >= 0).all() and (self.run[1:] >= self.run[:-1]).all():
            return None
        return np.lexsort((self.time, self.run))

    def ordered(self) -> Self:
        order = self.order()
        return self if order is None else self[order]

    def without_copies(self) -> Self:
        """Overlapping exports repeat whole rows. Two different samples of one day are both kept."""
        if self.steps.all():
            return self
        return self[~pd.DataFrame(self.values).assign(_moment=self.moments).duplicated().to_numpy()]

    def known(self, name: str) -> Self:
        """The rows that have a value of one variable."""
        valid = ~np.isnan(self.values[name])
        return self if valid.all() else type(self)(self.run, self.time, {name: self.values[name]})[valid]

    def latest(self, run: Array, time: Array) -> tuple[Array, Array]:
        """The last row at or before each moment, and its age; infinite if that run has no such row."""
        if not len(self):
            return np.zeros(len(time), int), np.full(len(time), np.inf)
        row = np.searchsorted(self.moments, run + 1j * (time + TICK_S), side="right") - 1
        return row, np.where((row >= 0) & (self.run[row] == run), time - self.time[row], np.inf)

    def nearest(self, run: Array, time: Array) -> tuple[Array, Array]:
        """The row nearest to each moment within its run, and how far off it is."""
        row, age = self.latest(run, time)
        after = np.minimum(row + 1, len(self) - 1)
        wait = np.where(self.run[after] == run, np.abs(self.time[after] - time), np.inf)
        return np.where(wait < age, after, row), np.minimum(wait, age)


def by_variable(parts: Sequence[Timeline], names: Sequence[str]) -> dict[str, Timeline]:
    """For each variable that some part has, the ordered rows of all such parts."""
    holders = {name: tuple(part for part in parts if name in part.values) for name in names}
    stacked = {group: Timeline.stack(group).ordered() for group in set(holders.values()) if group}
    return {name: stacked[group] for name, group in holders.items() if group}


def distinct_moments(parts: Sequence[Timeline]) -> Timeline:
    every = np.unique(np.concatenate([part.moments for part in parts]))
    every = every[~np.isnan(every)]
    return Timeline(every.real.astype(int), every.imag.copy())


def spread(parts: Sequence[Timeline], onto: Timeline) -> Timeline:
    """The parts' values on rows that include all of their moments. Of repeats, the last good one stays."""
    values: dict[str, Array] = {}
    for part in parts:
        row = np.searchsorted(onto.moments, part.moments)
        for name, column in part.values.items():
            valid = ~np.isnan(column + part.time)
            values.setdefault(name, np.full(len(onto), np.nan))[row[valid]] = column[valid]
    return Timeline(onto.run, onto.time, values)
