"""Which cases to ask of a simulator: first all over the ranges, then where the plant seems to be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy  # which imports `stats` only when it is used

from simshot.calibration.posterior import Posterior
from simshot.calibration.prior import Prior
from simshot.data.rows import Array, Rows
from simshot.emulation.cases import Cases
from simshot.process import Process
from simshot.simulators.base import Simulator
from simshot.support.bounds import TIME, Bounds
from simshot.support.design import steps_and_ramps

POINTS_PER_CURVE = 5
MEMORIES_PER_RUN = 6
FIRST_SPREAD = 0.8  # the share of the way to each end of a parameter's range that the first cases go


@dataclass(frozen=True)
class Plan:
    simulator: Simulator
    process: Process
    plant: Rows  # the training rows, with no blank input
    bounds: Bounds
    rng: np.random.Generator

    @property
    def _columns(self) -> list[int]:
        return [self.process.inputs.index(name) for name in self.simulator.inputs]

    @cached_property
    def plant_inputs(self) -> Array:
        return self.plant.x[:, self._columns]

    @cached_property
    def box(self) -> Array:
        """(2, inputs). An input that was always positive stays so, since many laws have a pole at zero."""
        box, least = (
            np.array([self.bounds[name] for name in self.simulator.inputs]).T,
            self.plant_inputs.min(axis=0),
        )
        positive = least > 0
        box[0, positive] = np.maximum(box[0, positive], 2 ** np.floor(np.log2(least[positive]) - 0.5))
        return box

    @property
    def has_memory(self) -> bool:
        """A simulator with no state is asked for settled cases, whatever the process."""
        return self.process.traits.has_memory and self.simulator.has_state

    @property
    def duration_s(self) -> float:
        return self.bounds[TIME][1] if self.process.traits.time_is_input and self.simulator.has_state else 0.0

    @property
    def rows_per_case(self) -> int:
        if self.has_memory:
            return MEMORIES_PER_RUN * max(self.process.memory_rows, 10)
        return POINTS_PER_CURVE if self.duration_s else 1

    def everywhere(self, count: int) -> Cases:
        """Sobol's sequence over the inputs and the parameters. More cases begin with the same ones."""
        nominal, inputs = Prior.of(self.simulator.parameters).nominal, self.box.shape[1]
        unit = scipy.stats.qmc.Sobol(inputs + len(nominal), seed=self.rng).random_base2(count.bit_length())[
            :count
        ]
        points = nominal + FIRST_SPREAD * (unit[:, inputs:] - nominal)
        return self._cases(self._within_box(unit[:, :inputs]), points)

    def as_in_the_plant(self, count: int) -> Cases:
        """At some of its rows, with nominal parameters."""
        at = np.linspace(0, len(self.plant) - 1, count + 2)[1:-1].astype(int)
        points = np.tile(Prior.of(self.simulator.parameters).nominal, (count, 1))
        return self._cases(self.plant_inputs[at], points)

    def around(self, foci: Sequence[Posterior], radius: float, count: int) -> Cases:
        """With inputs at the labels, between the plant's rows, or anywhere."""
        points = np.array([self._near(foci[case % len(foci)], radius) for case in range(count)])
        labelled, rng = self.plant_inputs[self.plant.labelled], self.rng
        one, other = (rng.choice(self.plant_inputs, count) for _ in range(2))
        mixed = one + (other - one) * rng.uniform(-0.3, 0.7, one.shape)
        options = np.array([rng.choice(labelled, count), mixed, self._within_box(rng.random(one.shape))])
        x = options[rng.choice(3, count, p=[0.35, 0.55, 0.1]), np.arange(count)]
        return self._cases(np.clip(x, *self.box), points)

    def _near(self, focus: Posterior, radius: float) -> Array:
        drawn = np.linalg.cholesky(focus.covariance) @ self.rng.standard_normal(len(focus.point))
        farthest = 5 if self.has_memory else 3  # an emulator of runs holds only as far as they scatter
        drawn *= min(1.0, farthest * radius / (np.abs(drawn).max(initial=0) + 1e-12))
        return np.clip(focus.point + drawn + radius / 2 * self.rng.standard_normal(len(drawn)), 0, 1)

    def _within_box(self, unit: Array) -> Array:
        return self.box[0] + unit * np.ptp(self.box, axis=0)

    def _cases(self, x: Array, points: Array) -> Cases:
        """`x` (cases, inputs) is held, unless the process has a memory."""
        rows, blank = self.rows_per_case, np.full((len(x), len(self.simulator.results)), np.nan)
        strata = (np.arange(rows) + self.rng.random((len(x), rows))) / rows
        cases = Cases(
            self._possible(x)[:, None].repeat(rows, axis=1), self.duration_s * strata**2, points, blank
        )
        if not self.has_memory:
            return cases
        courses = np.array([self._course(as_logged=case % 3 < 2) for case in range(len(x))])
        time = np.tile(np.arange(rows) * (self.process.step_s or 1.0), (len(x), 1))
        return replace(cases, x=self._possible(courses), time=time, start=self._starts(blank))

    def _possible(self, x: Array) -> Array:
        """An input that was always whole stays so, as a number of stages must; of a text, one level is on."""
        names, logged = self.simulator.inputs, self.plant_inputs
        whole = np.clip(x.round(), np.ceil(self.box[0]), np.floor(self.box[1]))
        possible = np.where((logged % 1 == 0).all(axis=0), whole, x)
        for levels in self.process.levels.values():
            if len(columns := [names.index(name) for name in levels if name in names]) > 1:
                possible[..., columns] = np.eye(len(columns))[x[..., columns].argmax(axis=-1)]
        return possible

    def settled(self) -> Cases:
        """One case at a row of the plant's, to learn whether it has a settled state."""
        run = self.as_in_the_plant(1)
        return replace(run, x=run.x[:, -1:], time=run.time[:, :1])

    def _course(self, as_logged: bool) -> Array:
        """(rows, inputs) stretches of the plant's log, magnified and shifted a little; or steps and ramps."""
        rows, rng, logged = self.rows_per_case, self.rng, self.plant_inputs
        if not as_logged:
            unit = [steps_and_ramps(rows, self.process.memory_rows, rng) for _ in self.box.T]
            return self._within_box(np.column_stack(unit))
        stretch = logged[(rng.integers(len(logged)) + np.arange(rows)) % len(logged)]
        centre, spread = logged.mean(axis=0), logged.std(axis=0)
        gain, shift = rng.uniform(0.7, 1.4, len(centre)), rng.normal(0, 0.3, len(centre))
        return np.clip(centre + gain * (stretch - centre) + shift * spread, *self.box)

    def _starts(self, blank: Array) -> Array:
        """Half like those of the plant's runs, and half like any of its rows."""
        if not self.process.start_rows:
            return blank
        start, count = blank.copy(), len(blank)
        shares, is_first = self.rng.random(count), np.arange(count) % 2 == 0
        for name, given, measured in zip(
            self.process.outputs, self.plant.given.T, self.plant.y.T, strict=True
        ):
            anywhere = np.nanquantile(measured, shares)
            firsts = np.nanquantile(given, shares) if np.isfinite(given).any() else anywhere
            scatter = self.rng.normal(0, 0.1 * np.nanstd(measured), count)
            start[:, self.simulator.results.index(name)] = np.where(is_first, firsts, anywhere) + scatter
        return start
