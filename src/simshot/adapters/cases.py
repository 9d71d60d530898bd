"""One case of a simulator, and what came of it."""

import math
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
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


Case = Point | Course


class Outcome(NamedTuple):
    values: Any  # (results,) or (rows, results), NaN where it failed; None if there are none
    reason: str  # why it failed, if it did
    seconds: float


def attempt(solve: Callable[[Case], Any], case: Case) -> Outcome:
    began = time.perf_counter()
    try:
        return Outcome(solve(case), "", time.perf_counter() - began)
    except (Exception, SystemExit) as error:
        values = getattr(error, "partial", None) if isinstance(error, Failure) else None
        return Outcome(values, reason_of(error), time.perf_counter() - began)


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
