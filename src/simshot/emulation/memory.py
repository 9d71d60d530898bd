"""What a recurrent emulator keeps of a run's past, and the features that it reads from that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array

INPUT_DELAYS, RESULT_DELAYS = 4, 3
LAG_SHARES = np.array([1 / 16, 1 / 6, 1 / 2])  # time constants, as shares of the process's memory
BENDS = 60


@dataclass(frozen=True)
class Memory:
    """A linear state: the latest inputs and results, both through lags, and what is left of the start.

    The features are that state and the present inputs, and then smooth bends of a few of those each.
    """

    opening: Array  # (1 + inputs + results, state) from a run's first row
    carrying: Array  # (state + inputs + results, state) from one row to the next
    bending: Array  # (state + inputs, bends)
    feedback: Array  # (features,) how many rows back each reads the results; 0 if it does not

    @classmethod
    def of(cls, inputs: int, results: int, memory_rows: int, is_started: bool) -> Self:
        signals, kept = inputs + results, np.exp(-1 / np.maximum(LAG_SHARES * memory_rows, 1))
        # Each entry: the signal that opens it, how much of itself it keeps, what feeds it, and its feedback.
        entries: list[tuple[int, float, int | None, int]] = [(-1, 1.0, None, 0)]
        bendable = []
        for signal in range(signals):
            is_result = signal >= inputs
            for delay in range(RESULT_DELAYS if is_result else INPUT_DELAYS):
                bendable += [len(entries)] * (delay < 1 + is_result) * (1 + is_result * (delay == 0))
                entries.append(
                    (signal, 0.0, len(entries) - 1 if delay else signal - signals, is_result * (delay + 1))
                )
            for share in kept:
                bendable += [len(entries)] * (not is_result)
                entries.append((signal, share, signal - signals, is_result * (RESULT_DELAYS + 1)))
        entries += [(signal, share, None, 0) for signal in range(-1, signals) for share in (0.3, kept[1])]
        entries += [(signal, 1.0, None, 0) for signal in range(inputs, signals) if is_started]

        size = len(entries)
        opening, carrying = np.zeros((1 + signals, size)), np.zeros((size + signals, size))
        for place, (signal, share, source, _) in enumerate(entries):
            opening[1 + signal, place], carrying[place, place] = 1, share
            if source is not None:
                carrying[source, place] = 1 - share
        bending = _bends(size + inputs, [*bendable, *range(size, size + inputs)])
        feedback = np.array([entry[-1] for entry in entries] + [0] * inputs)
        return cls(
            opening, carrying, bending, np.append(feedback, (feedback[:, None] * (bending != 0)).max(axis=0))
        )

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


def _bends(size: int, bendable: list[int]) -> Array:
    rng, bending = np.random.default_rng(0), np.zeros((size, BENDS))
    for bend in bending.T:
        read = rng.choice(bendable, rng.integers(1, 4))
        direction = rng.standard_normal(len(read))
        sharpness = np.exp(rng.uniform(np.log(0.3), np.log(2.5)))
        bend[read] = sharpness * direction / np.linalg.norm(direction)
        bend[0] = sharpness * rng.uniform(-2, 2)  # the state's first entry is always 1
    return bending
