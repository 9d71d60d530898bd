"""The one table shape that serves support, query and prediction."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simshot.process import Process
from simshot.runtime.files import publishing

Array = NDArray[Any]


@dataclass(frozen=True)
class Rows:
    """Rows of a process in its own units. Each run's rows are together and in time order.

    A run of a dynamic process is unbroken: its rows are about `step_s` apart, and a long gap starts another.
    """

    x: Array  # (rows, inputs); steady rows are read with their blanks, which no model is shown
    y: Array  # (rows, outputs), NaN where not measured or hidden
    given: Array  # (rows, outputs), the measurements that may start a run's state, NaN elsewhere
    time: Array  # (rows,) seconds
    run: Array  # (rows,) a whole number for each run
    run_name: Array  # (rows,) the user's name for the run; the parts of a split run share it

    def __post_init__(self) -> None:
        # The last digits of a sum depend on how its array is laid out. A fit must not depend on that.
        for name in ("x", "y", "given"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name)))

    @classmethod
    def of(
        cls,
        process: Process,
        x: Array,
        y: Array | None = None,
        time: Array | None = None,
        run: Array | None = None,
        run_name: Array | None = None,
    ) -> Self:
        """Build rows; by default they are one unlabelled run."""
        count = len(x)
        y = np.full((count, len(process.outputs)), np.nan) if y is None else np.asarray(y, float)
        time = np.arange(count) * (process.step_s or 1.0) if time is None else np.asarray(time, float)
        run = np.zeros(count, int) if run is None else np.asarray(run)
        given = np.where((_positions(run) < process.start_rows)[:, None], y, np.nan)
        names = run if run_name is None else np.asarray(run_name)
        return cls(np.asarray(x, float), y, given, time, run, names)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: slice | Array) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @cached_property
    def runs(self) -> list[slice]:
        edges = [0, *(np.flatnonzero(np.diff(self.run)) + 1).tolist(), len(self)]
        return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]

    @property
    def position(self) -> Array:
        """(rows,) how many rows of its run come before each."""
        return _positions(self.run)

    @property
    def labelled(self) -> Array:
        """(rows,) whether any output was measured."""
        return np.asarray(np.isfinite(self.y).any(axis=1))

    @property
    def targets(self) -> Array:
        """(rows, outputs) the labels that a model can be scored on: those it is not given."""
        return np.where(np.isnan(self.given), self.y, np.nan)

    def coordinates(self, process: Process) -> Array:
        """What places a row: its inputs, and on a curve its time."""
        return np.column_stack([self.x, self.time]) if process.traits.time_is_input else self.x

    def keeping_labels(self, keep: Array | bool) -> Self:
        """The same rows, with labels only where `keep` is true. The inputs stay, as history."""
        return replace(self, y=np.where(np.reshape(keep, (-1, 1)), self.y, np.nan))

    def followed_by(self, other: Self) -> Self:
        """These rows and then those of `other`, as further runs."""
        other = replace(other, run=other.run - other.run.min() + self.run.max() + 1)
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return type(self)(*map(np.concatenate, pairs))

    def digest(self) -> str:
        digest = hashlib.sha256()
        for array in (self.x, self.y, self.given, self.time, np.diff(self.run) != 0):
            digest.update(np.where(np.isnan(array), np.inf, array).tobytes())
        return digest.hexdigest()[:16]


def _positions(run: Array) -> Array:
    index = np.arange(len(run))
    return index - np.maximum.accumulate(np.where(run != np.roll(run, 1), index, 0))


def write_rows(rows: Rows, process: Process, path: Path, **extra: Array) -> None:
    """Store rows as Parquet. Columns that are not variables start with '_'."""
    columns = {"_run": rows.run, "_run_name": rows.run_name.astype(str), "_time_s": rows.time}
    columns |= dict(zip(process.inputs + process.outputs, [*rows.x.T, *rows.y.T], strict=True))
    if process.start_rows:  # a result that came too late to start its run is a label, but not given
        extra = {
            f"given_{name}": given for name, given in zip(process.outputs, rows.given.T, strict=True)
        } | extra
    columns |= {f"_{name}": values for name, values in extra.items()}
    with publishing(path) as draft:
        pd.DataFrame(columns).to_parquet(draft, index=False)


def read_rows(path: Path, process: Process) -> Rows:
    table = pd.read_parquet(path)
    parts = (process.inputs, process.outputs, "_time_s", "_run", "_run_name")
    rows = Rows.of(process, *(table[part].to_numpy() for part in parts))
    if process.start_rows:
        return replace(rows, given=table[[f"_given_{name}" for name in process.outputs]].to_numpy())
    return rows


def read_extra(path: Path, name: str) -> Array:
    """A column that `write_rows` stored beside the rows."""
    return pd.read_parquet(path, columns=[f"_{name}"]).iloc[:, 0].to_numpy()
