"""One result of a dynamic simulator, as a small system of equations with hidden states.

    next state = state + (a matrix that is linear in the parameters) × reads + bends of reads and parameters

It reads its state, the inputs of two rows, and how the run began. The first state is the result itself.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array

PARAMETER_UNIT = 0.2  # of a range: about what moves a result as much as a standardised input does
STEEPEST = 1e4  # a slope of a system that runs away


@dataclass(frozen=True)
class StateSpace:
    """Inputs `u` (runs, rows, inputs) and results are standardised; `offsets` are (runs, parameters)."""

    result: int
    remembered: Array  # the results whose first values may last, as an ambient temperature does
    reach: Array  # (2, states) it never goes beyond
    linear: Array  # (1 + parameters, reads, states)
    bending: Array  # (reads + parameters, bends)
    bent: Array  # (bends, states)
    opening: Array  # (1 + parameters + inputs + results, hidden states) from a run's first row

    @property
    def _weights(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("linear", "bending", "bent", "opening")}

    @property
    def size(self) -> int:
        return sum(each.size for each in self._weights.values())

    def moved(self, step: Array) -> Self:
        """By (size,), in the order of the `slopes`."""
        parts = np.split(step, np.cumsum([each.size for each in self._weights.values()])[:-1])
        pairs = zip(self._weights.items(), parts, strict=True)
        return replace(self, **{name: old + part.reshape(old.shape) for (name, old), part in pairs})

    def about(self, offset: Array) -> Self:
        """The same system, for offsets that count from there."""
        factors, reads = terms(offset[None])[0], self.linear.shape[1]
        linear, bending, opening = self.linear.copy(), self.bending.copy(), self.opening.copy()
        linear[0], opening[0] = np.tensordot(factors, linear, 1), factors @ opening[: len(factors)]
        bending[self.bent.shape[1]] += factors[1:] @ bending[reads:]
        return replace(self, linear=linear, bending=bending, opening=opening)

    def states(self, u: Array, offsets: Array, given: Array) -> Array:
        """(runs, rows, states). `given` is (runs, first rows, results), and has no NaN in its first row."""
        factors, drives = terms(offsets), drives_of(u, given[:, 0, self.remembered])
        count, reads = self.bent.shape[1], self.linear.shape[1]
        bending, shifts = self.bending[:reads], factors[:, 1:] @ self.bending[reads:]
        linear = np.tensordot(factors, self.linear, 1) + np.eye(reads, count)
        states, (lowest, highest) = np.empty((*u.shape[:2], count)), self.reach
        hidden = beginning(u, offsets, given) @ self.opening
        states[:, 0] = state = np.column_stack([given[:, 0, self.result], hidden])
        for row in range(1, u.shape[1]):
            read = np.concatenate([state, drives[:, row - 1]], axis=1)
            state = (read[:, None] @ linear)[:, 0] + np.tanh(read @ bending + shifts) @ self.bent
            states[:, row] = state = np.minimum(np.maximum(state, lowest), highest)
            if row < given.shape[1]:
                np.copyto(
                    state[:, 0], given[:, row, self.result], where=~np.isnan(given[:, row, self.result])
                )
        return states

    def slopes(self, u: Array, offsets: Array, first: Array, states: Array, stride: int) -> Array:
        """(runs, samples, size): how the result in rows `stride`, 2 `stride`, ... moves with each weight.

        `states` follow from the (runs, 1, results) `first` row alone.
        """
        runs, samples, count = len(u), (u.shape[1] - 1) // stride, states.shape[-1]

        def in_strides(steps: Array) -> Array:
            return steps[:, : samples * stride].reshape(runs, samples, stride, -1).astype(np.float32)

        factors = terms(offsets)
        reads = in_strides(np.concatenate([states[:, :-1], drives_of(u, first[:, 0, self.remembered])], -1))
        bending, shifts = np.split(self.bending, [reads.shape[-1]])
        bends = np.tanh(reads @ bending + (factors[:, 1:] @ shifts)[:, None, None]).astype(np.float32)
        is_free = in_strides((states[:, 1:] > self.reach[0]) & (states[:, 1:] < self.reach[1]))
        steepness = 1 - bends**2
        through_bends = (self.bent[:, :, None] * bending[:count].T[:, None]).reshape(len(self.bent), -1)
        straight = np.tensordot(factors, self.linear[:, :count], 1).mT + np.eye(count)
        by_state = (steepness @ through_bends).reshape(*is_free.shape, count) + straight[:, None, None]

        # Backwards through each stride: how the state at its end moves with each of its steps.
        by_step, carried = np.empty(by_state.shape, np.float32), np.eye(count)
        for step in reversed(range(stride)):
            by_step[:, :, step] = carried = carried * is_free[:, :, step, None]
            carried = np.clip(carried @ by_state[:, :, step], -STEEPEST, STEEPEST)
        by_bend = by_step @ self.bent.T.astype(np.float32) * steepness[..., None, :]
        by_step, by_bend = np.moveaxis(by_step, 3, 2), np.moveaxis(by_bend, 3, 2)
        # Parameters are constant in a run, so they can multiply the slopes at the end.
        parts = [
            reads.mT[:, :, None] @ by_step,
            reads.mT[:, :, None] @ by_bend,
            bends.mT[:, :, None] @ by_step,
            np.zeros((runs, samples, count, 1, count - 1), np.float32),
        ]
        parts[-1][:, 0, :, 0] = carried[:, 0, :, 1:]
        total = np.concatenate([part.reshape(runs, samples, count, -1) for part in parts], axis=-1)
        carried = carried.astype(np.float32)
        for sample in range(1, samples):
            total[:, sample] += (carried[:, sample] @ total[:, sample - 1]).clip(-STEEPEST, STEEPEST)
        linear, bent_in, bent_out, hidden = np.split(
            total[:, :, 0], np.cumsum([part[0, 0, 0].size for part in parts[:-1]]), axis=-1
        )
        by_shift = bent_in.reshape(runs, samples, -1, len(self.bent))[:, :, count]  # that read is always 1
        return np.concatenate(
            [
                _times(factors, linear),
                bent_in,
                _times(factors[:, 1:], by_shift),
                bent_out,
                _times(beginning(u, offsets, first), hidden),
            ],
            axis=-1,
        )


def terms(offsets: Array) -> Array:
    return np.column_stack([np.ones(len(offsets)), offsets / PARAMETER_UNIT])


def beginning(u: Array, offsets: Array, given: Array) -> Array:
    return np.hstack([terms(offsets), u[:, 0], given[:, 0]])


def drives_of(u: Array, remembered: Array) -> Array:
    """(runs, steps, reads but the states): 1, the inputs at both ends of a step, and what is remembered."""
    lasting = remembered[:, None].repeat(u.shape[1] - 1, axis=1)
    return np.concatenate([np.ones_like(u[:, 1:, :1]), u[:, :-1], u[:, 1:], lasting], axis=-1)


def _times(factors: Array, slopes: Array) -> Array:
    """Each of a run's (runs, factors) times each of its (runs, samples, slopes)."""
    return (factors[:, None, :, None].astype(np.float32) * slopes[:, :, None]).reshape(*slopes.shape[:2], -1)
