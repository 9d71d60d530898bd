"""The emulator of runs that earlier models hold. Nothing fits it now, but it still predicts as it did."""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.dynamic import DynamicEmulator


@dataclass(frozen=True)
class Memory:
    opening: Array  # (1 + inputs + results, state) from a run's first row
    carrying: Array  # (state + inputs + results, state) from one row to the next
    bending: Array  # (state + inputs, bends)
    feedback: Array  # stored, but only fitting read it


@dataclass(frozen=True)
class RecurrentEmulator(DynamicEmulator):
    memory: Memory
    reach: Array  # (2, results) standardised: it never goes beyond
    weights: Array  # (terms of a quadratic in the offsets, features, results)

    def follow(self, u: Array, offsets: Array, given: Array) -> Array:
        memory, ones, y = self.memory, np.ones(len(u)), given[:, :1].repeat(u.shape[1], axis=1)
        first, second = np.triu_indices(offsets.shape[1])
        terms = np.column_stack([ones, offsets, offsets[:, first] * offsets[:, second]])
        weights = np.tensordot(terms, self.weights, 1)
        state = np.column_stack([ones, u[:, 0], y[:, 0]]) @ memory.opening
        for row in range(1, u.shape[1]):
            linear = np.hstack([state, u[:, row]])
            features = np.hstack([linear, np.tanh(linear @ memory.bending)])
            y[:, row] = found = np.clip((features[:, None] @ weights)[:, 0], *self.reach)
            if row < given.shape[1]:
                found = np.where(np.isnan(given[:, row]), found, given[:, row])
            state = np.hstack([linear, found]) @ memory.carrying
        return y
