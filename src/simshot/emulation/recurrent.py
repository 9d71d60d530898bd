"""An emulator of runs through time: each row's results from the inputs, and from its own earlier results.

The weights of its features are polynomials in the parameters, which suits an equation of motion far better
than it suits the solution.
"""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.base import Emulator
from simshot.emulation.memory import Memory
from simshot.simulators.base import UNSETTLED, Explained, Named


@dataclass(frozen=True)
class RecurrentEmulator(Emulator):
    memory: Memory
    centre: Array  # (inputs + results,)
    scale: Array
    reach: Array  # (2, results) standardised: it never goes beyond
    focus: Array  # the point of the prior about which it holds
    radius: float
    first_weights: Array  # (1 + inputs + parameters, results) for a first row with no measurement
    weights: Array  # (terms of the polynomial, features, results)
    errors: Array  # (results,)
    settling_rows: int  # 0 if the simulator has no settled state

    def steady(self, inputs: Named, parameters: Named) -> Named:
        if not self.settling_rows:
            return Explained(dict.fromkeys(self.results, np.full(1, np.nan)), UNSETTLED)
        held = self.stacked(inputs)[:, None].repeat(self.settling_rows, axis=1)
        return {name: y[:, -1] for name, y in self._run(held, parameters, {}).items()}

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        return self._run(self.stacked(inputs), parameters, start)

    def _run(self, x: Array, parameters: Named, start: Named) -> Named:
        (u_centre, centre), (u_scale, scale) = (np.split(a, [x.shape[-1]]) for a in (self.centre, self.scale))
        blank = np.full(next(iter(start.values())).shape if start else (len(x), 1), np.nan)
        given = (np.stack([start.get(name, blank) for name in self.results], axis=-1) - centre) / scale
        offsets = _within(self.prior.points(parameters, len(x)) - self.focus, 1.1 * self.radius)
        return self.named(centre + scale * self.follow((x - u_centre) / u_scale, offsets, given))

    def follow(self, u: Array, offsets: Array, given: Array) -> Array:
        """(cases, rows, results), all standardised. It goes on from any result `given` in the first rows."""
        memory, y = self.memory, np.empty((*u.shape[:2], len(self.results)))
        weights = np.tensordot(polynomial(offsets), self.weights, 1)
        usual = np.column_stack([np.ones(len(u)), u[:, 0], offsets]) @ self.first_weights
        y[:, 0] = np.where(np.isnan(given[:, 0]), usual, given[:, 0])
        state, (lowest, highest) = memory.opened(u[:, 0], y[:, 0]), self.reach
        for row in range(1, u.shape[1]):
            found = (memory.features(state, u[:, row])[:, None] @ weights)[:, 0]
            y[:, row] = found = np.minimum(np.maximum(found, lowest), highest)
            if row < given.shape[1]:
                found = np.where(np.isnan(given[:, row]), found, given[:, row])
            state = memory.advanced(state, u[:, row], found)
        return y

    def nearest_valid(self, points: Array) -> Array:
        """Beyond its cases a polynomial runs wild, and would offer fits that are false."""
        return self.focus + _within(points - self.focus, self.radius)

    def error_variance(self, inputs: Named, time: Array, parameters: Named) -> Named:
        return self.named(np.tile(self.errors**2, (len(time), 1)))

    def typical_errors(self) -> Array:
        return self.errors


def _within(offsets: Array, radius: float) -> Array:
    return offsets / np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True) / radius, 1)


def polynomial(offsets: Array) -> Array:
    """(cases, terms): 1, each offset, and their products."""
    first, second = np.triu_indices(offsets.shape[1])
    return np.column_stack([np.ones(len(offsets)), offsets, offsets[:, first] * offsets[:, second]])
