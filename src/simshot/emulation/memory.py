"""What a recurrent emulator keeps of a run's past, and the features that it reads from that."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from simshot.data.rows import Array

INPUT_DELAYS, RESULT_DELAYS = 4, 3
LAG_SHARES = np.array([1 / 16, 1 / 6, 1 / 2])  # time constants, as shares of the process's memory
BENDS = 60
ONE = -1  # the signal that is always 1. The others are the inputs, and then the results


@dataclass(frozen=True)
class _Entry:
    """One number of the state. Each row it keeps a share of itself, and takes the rest from its source."""

    signal: int  # whose first value it starts from
    kept: float = 0.0
    source: str = "signal"  # or the entry "before" it, or "nothing"
    depth: int = 0  # how many rows back it reads a result; 0 if it does not
    bends: float = 0  # how often the bends read it


@dataclass(frozen=True)
class Memory:
    """The state holds the latest inputs and results, both through lags, and what is left of the start.

    The features are that state and the present inputs, and then smooth bends of a few of those each.
    """

    opening: Array  # (1 + inputs + results, state) from a run's first row
    carrying: Array  # (state + inputs + results, state) from one row to the next
    bending: Array  # (state + inputs, bends)
    feedback: Array  # (features,) how many rows back each reads the results

    @classmethod
    def of(cls, inputs: int, results: int, memory_rows: int, is_started: bool) -> Self:
        entries = _entries(inputs, results, np.exp(-1 / np.maximum(LAG_SHARES * memory_rows, 1)), is_started)
        size, signals = len(entries), inputs + results
        opening, carrying = np.zeros((1 + signals, size)), np.zeros((size + signals, size))
        for place, entry in enumerate(entries):
            opening[1 + entry.signal, place], carrying[place, place] = 1, entry.kept
            if entry.source != "nothing":
                carrying[place - 1 if entry.source == "before" else size + entry.signal, place] = (
                    1 - entry.kept
                )
        bending = _bends(np.array([entry.bends for entry in entries] + [1] * inputs))
        depths = np.array([entry.depth for entry in entries] + [0] * inputs)
        feedback = np.append(depths, (depths[:, None] * (bending != 0)).max(axis=0))
        return cls(opening, carrying, bending, feedback)

    @property
    def linear_features(self) -> int:
        return len(self.bending)

    def opened(self, u: Array, y: Array) -> Array:
        return np.concatenate([np.ones((len(u), 1)), u, y], axis=1) @ self.opening

    def features(self, state: Array, u: Array) -> Array:
        linear = np.concatenate([state, u], axis=1)
        return np.concatenate([linear, np.tanh(linear @ self.bending)], axis=1)

    def advanced(self, state: Array, u: Array, y: Array) -> Array:
        return np.concatenate([state, u, y], axis=1) @ self.carrying

    def along(self, u: Array, y: Array) -> Array:
        """(runs, rows after the first, features) of runs whose results are known."""
        state, by_row = self.opened(u[:, 0], y[:, 0]), []
        for row in range(1, u.shape[1]):
            by_row.append(self.features(state, u[:, row]))
            state = self.advanced(state, u[:, row], y[:, row])
        return np.stack(by_row, axis=1)

    def past_of(self, result: int) -> Array:
        """The entries of the state that a result feeds."""
        size = self.carrying.shape[1]
        fed = self.carrying[self.linear_features + result]
        reached = [
            fed @ np.linalg.matrix_power(self.carrying[:size], delay) for delay in range(RESULT_DELAYS)
        ]
        return np.flatnonzero(np.any(reached, axis=0))


def _entries(inputs: int, results: int, lags: Array, is_started: bool) -> list[_Entry]:
    entries = [_Entry(ONE, 1.0, "nothing")]
    for signal in range(inputs):
        entries += [_Entry(signal, bends=1), *[_Entry(signal, source="before")] * (INPUT_DELAYS - 1)]
        entries += [_Entry(signal, kept, bends=1) for kept in lags]
    for signal in range(inputs, inputs + results):
        entries.append(_Entry(signal, depth=1, bends=2))
        entries += [_Entry(signal, 0, "before", depth, depth == 2) for depth in range(2, RESULT_DELAYS + 1)]
        entries += [_Entry(signal, kept, depth=RESULT_DELAYS + 1) for kept in lags]
        entries += [_Entry(signal, 1.0, "nothing")] * is_started  # as an ambient temperature, it may last
    fading = product(range(ONE, inputs + results), (0.3, lags[1]))
    return entries + [_Entry(signal, kept, "nothing") for signal, kept in fading]


def _bends(odds: Array) -> Array:
    rng, bending = np.random.default_rng(0), np.zeros((len(odds), BENDS))
    for bend in bending.T:
        read = rng.choice(len(odds), rng.integers(1, 4), p=odds / odds.sum())
        direction = rng.standard_normal(len(read))
        sharpness = np.exp(rng.uniform(np.log(0.3), np.log(2.5)))
        bend[read] = sharpness * direction / np.linalg.norm(direction)
        bend[0] = sharpness * rng.uniform(-2, 2)  # the state's first entry is always 1
    return bending
