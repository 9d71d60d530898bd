"""An emulator of runs through time. It holds only near the parameters of the runs that it learnt."""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.base import Emulator
from simshot.emulation.state_space import StateSpace
from simshot.simulators.base import UNSETTLED, Explained, Named


@dataclass(frozen=True)
class DynamicEmulator(Emulator):
    centre: Array  # (inputs + results,)
    scale: Array
    focus: Array  # the point of the prior about which it holds
    radius: float
    first_weights: Array  # (1 + inputs + parameters, results) for a first row with no measurement
    errors: Array  # (results,)
    settling_rows: int  # 0 if the simulator has no settled state
    systems: list[StateSpace]  # one for each result
    whitening: Array  # (parameters, parameters) of the scatter of its cases about the focus

    def follow(self, u: Array, offsets: Array, given: Array) -> Array:
        """(cases, rows, results), all standardised. It goes on from any result `given` in the first rows."""
        return np.stack([each.states(u, offsets, given)[..., 0] for each in self.systems], axis=-1)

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
        u = (x - u_centre) / u_scale
        offsets = self._within(self.prior.points(parameters, len(x)), 1.1 * self.radius)
        usual = np.column_stack([np.ones(len(u)), u[:, 0], offsets]) @ self.first_weights
        given[:, 0] = np.where(np.isnan(given[:, 0]), usual, given[:, 0])
        return self.named(centre + scale * self.follow(u, offsets, given))

    def nearest_valid(self, points: Array) -> Array:
        """Beyond its cases it runs wild, and would offer fits that are false."""
        return self.focus + self._within(points, self.radius)

    def _within(self, points: Array, radius: float) -> Array:
        """As offsets from the focus."""
        offsets = points - self.focus
        return offsets / np.maximum(self.distances(offsets)[..., None] / radius, 1)

    def distances(self, offsets: Array) -> Array:
        return np.linalg.norm(offsets @ self.whitening, axis=-1)

    def error_variance(self, inputs: Named, time: Array, parameters: Named) -> Named:
        return self.named(np.tile(self.errors**2, (len(time), 1)))

    def typical_errors(self) -> Array:
        return self.errors
