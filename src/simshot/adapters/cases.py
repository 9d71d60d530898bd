"""One case of a simulator, and what came of it."""

import math
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simshot.data.rows import Array
from simshot.runtime.sources import is_users

Floats = dict[str, float]


class Failure(Exception):
    """A case has no result. The message is the reason that the user sees."""


class Point(NamedTuple):
    """A settled state to find. Its values are in the order of the simulator's inputs, then its parameters."""

    values: tuple[float, ...]

    @property
    def key(self) -> Any:
        return self.values

    @property
    def rows(self) -> int:
        return 1


class Course(NamedTuple):
    """A run to follow."""

    inputs: Array  # (rows, inputs)
    time: Array  # (rows,)
    parameters: Floats
    start: dict[str, Array]  # (first rows,) of each measured output, NaN where blank

    @property
    def key(self) -> Any:
        start = ((name, values.tobytes()) for name, values in self.start.items())
        return self.inputs.tobytes(), self.time.tobytes(), *self.parameters.values(), *start

    @property
    def rows(self) -> int:
        return len(self.time)

    @property
    def begins_s(self) -> float:
        """A curve begins at 0, however late its first row is, unless that row was measured."""
        return float(self.time[0]) if self.measured(0) else min(float(self.time[0]), 0.0)

    def held(self, names: Sequence[str], row: int) -> Floats:
        return named(names, self.inputs[row].tolist())

    def measured(self, row: int) -> Floats:
        given = ((name, float(values[row])) for name, values in self.start.items() if row < len(values))
        return {name: value for name, value in given if math.isfinite(value)}

    def changes(self) -> list[int]:
        """The rows at which an input changes, or a measurement may move the state."""
        is_new = np.append(True, (self.inputs[1:] != self.inputs[:-1]).any(axis=1))
        is_new[: max(map(len, self.start.values()), default=0)] = True
        return np.flatnonzero(is_new).tolist()


Case = Point | Course
Solve = Callable[[Case], Iterable[Any]]  # gives the results row by row


class Outcome(NamedTuple):
    rows: Sequence[Any] | Array  # the results of each row before it failed
    reason: str  # why it failed, if it did
    seconds: float


def attempt(solve: Solve, case: Case) -> Outcome:
    began, rows, reason = time.perf_counter(), list[Any](), ""
    try:
        rows.extend(solve(case))
    except (Exception, SystemExit) as error:
        reason = reason_of(error)
    return Outcome(np.array(rows) if len(rows) > 1 else rows, reason, time.perf_counter() - began)


def named(names: Sequence[str], inputs: Sequence[float]) -> Floats:
    if not all(map(math.isfinite, inputs)):
        raise Failure("an input was blank")
    return dict(zip(names, inputs, strict=True))


def reason_of(error: BaseException) -> str:
    """The exception, and the last line of the user's own code that it passed."""
    if isinstance(error, Failure):
        return str(error)
    places = [
        f" (line {line} of {Path(frame.f_code.co_filename).name})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_globals.get("__name__", "__main__"))
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"


def picked(found: Any, names: Sequence[str]) -> tuple[float, ...]:
    """The named results of one case, each a finite number."""
    if not hasattr(found, "keys"):
        if len(names) > 1 or found is None or np.ndim(found):
            raise Failure(f"it returned a {type(found).__name__}, not a dict with {', '.join(names)}")
        found = {names[0]: found}
    return tuple(_number(found, name) for name in names)


def _number(found: Mapping[str, Any], name: str) -> float:
    if name not in found:
        raise Failure(f"it gave no '{name}', but only: {', '.join(map(str, found.keys())) or 'nothing'}")
    value = found[name]
    try:
        number = float(value.item() if isinstance(value, np.ndarray) else value)
    except (TypeError, ValueError):
        raise Failure(f"'{name}' was {value!r:.40}, not one real number") from None
    if not math.isfinite(number):
        raise Failure(f"'{name}' was {number}")
    return number
