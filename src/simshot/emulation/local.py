"""Emulators that are polynomials in the parameters, and so hold only near one point."""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.base import Emulator
from simshot.simulators.base import Named


@dataclass(frozen=True)
class LocalEmulator(Emulator):
    focus: Array  # a point of the prior
    radius: float

    def nearest_valid(self, points: Array) -> Array:
        """Beyond its cases a polynomial runs wild, and would offer fits that are false."""
        return self.focus + _within(points - self.focus, self.radius)

    def offsets(self, parameters: Named, count: int) -> Array:
        return _within(self.prior.points(parameters, count) - self.focus, 1.1 * self.radius)


def _within(offsets: Array, radius: float) -> Array:
    return offsets / np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True) / radius, 1)


def polynomial(offsets: Array) -> Array:
    """(cases, terms): 1, each offset, and their products."""
    first, second = np.triu_indices(offsets.shape[1])
    return np.column_stack([np.ones(len(offsets)), offsets, offsets[:, first] * offsets[:, second]])
