"""Solving many cases at once. The last axis of every array here is the case."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from simshot.data.rows import Array

TOLERANCE = 1e-7  # on a step, relative to 1 + |value|
MOST_STEPS = 60

# glibc returns freed memory to the system unless it has seen a larger block freed (mallopt(3)). Fetching it
# back in every pass would take a quarter of the time.
np.empty(2**21)

Cases = TypeVar("Cases", bound=tuple)
Solved = TypeVar("Solved", bound=tuple)


def fixed_point(step: Callable[[Array], Array], state: Array) -> Array:
    """Repeat `step` until it changes nothing. A case that never settles is NaN.

    Each case keeps the first state at which it settled, so its result does not depend on the other cases.
    """
    solution = np.full_like(state, np.nan)
    active = np.ones(state.shape[-1], bool)
    for _ in range(MOST_STEPS):
        previous, state = state, step(state)
        change = np.abs(state - previous)
        change /= 1 + np.abs(state)
        change = change.reshape(-1, len(active)).max(axis=0)
        settled = active & (change <= TOLERANCE)
        if settled.any():
            solution = np.where(settled, state, solution)
        active &= change > TOLERANCE  # which also gives up on a NaN
        if not active.any():
            break
    return solution


def in_chunks(solve: Callable[[Cases], Solved], cases: Cases, size: int) -> Solved:
    """Apply `solve`, from one named tuple of arrays to another, to few enough cases to stay in the cache."""
    parts = [
        solve(_like(cases, [field[..., first : first + size] for field in cases]))
        for first in range(0, cases[0].shape[-1], size)
    ]
    return _like(parts[0], [np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)])


def _like(example: Any, fields: list[Array]) -> Any:
    return type(example)(*fields)
