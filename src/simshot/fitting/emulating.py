"""Spending a budget of calls on an emulator, in rounds that follow the calibration."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from simshot.calibration.posterior import Posterior
from simshot.calibration.prior import Prior
from simshot.data.rows import Array
from simshot.emulation.base import Emulator
from simshot.emulation.calls import Calls
from simshot.emulation.cases import Cases
from simshot.emulation.plan import Plan
from simshot.emulation.pointwise import PointwiseEmulator, Scales
from simshot.emulation.recurrent import RecurrentEmulator
from simshot.errors import SimshotError
from simshot.models.base import Context
from simshot.models.physics import joint_calibration, least_squares_point

SPENT = np.array([0.35, 0.5, 0.65, 0.8, 1.0])  # the share of the budget, by the end of each round
RADII = (0.2, 0.14, 0.1, 0.07)  # of each later round about the calibration, as a share of a range
POOL = 500
FEWEST_SOLVED = 6


@dataclass
class Emulation:
    plan: Plan
    calls: Calls
    cases: Cases  # all that were asked so far
    results: Array

    def spend(self, first: Cases, budget: int, workers: Executor) -> Emulator:
        """`first` are the cases of the first round."""
        nominal = Prior.of(self.plan.simulator.parameters).nominal
        self._ask(first, workers, 1)
        emulator = self._fitted(nominal[None], 1.0)
        for number, (share, radius) in enumerate(zip(SPENT[1:], RADII, strict=True), start=2):
            foci, count = self._calibrated(emulator), int(share * budget) - len(self.cases)
            if count > 0:
                self._ask(self._chosen(emulator, foci, radius, count), workers, number)
                like = emulator if number < len(SPENT) else None
                emulator = self._fitted(np.array([focus.point for focus in foci]), radius, like)
        return emulator

    def _ask(self, cases: Cases, workers: Executor, number: int) -> None:
        found = self.calls.on(workers, cases, f"simulate, round {number} of {len(SPENT)}")
        self.cases, self.results = self.cases + cases, np.concatenate([self.results, found])
        if self._solved.sum() < FEWEST_SOLVED or np.isnan(found).all():
            self.calls.forget_failures()
            raise SimshotError(
                f"The simulator failed on {len(self.calls.reasons)} of {len(self.cases)} cases, the last "
                f"because {self.calls.reasons[-1]}. Mend that, or narrow the parameters' ranges and set "
                "support.widen=0. The solved cases are kept."
            )

    @property
    def _solved(self) -> Array:
        return np.asarray(np.isfinite(self.results).all(axis=(1, 2)))

    def _fitted(self, foci: Array, radius: float, like: Emulator | None = None) -> Emulator:
        plan, simulator = self.plan, self.plan.simulator
        names = tuple(simulator.inputs), tuple(simulator.results), dict(simulator.parameters)
        if not plan.process.traits.has_memory:
            earlier = like if isinstance(like, PointwiseEmulator) else None
            scales = Scales.of(plan.box, plan.duration_s)
            return PointwiseEmulator.fit(names, scales, self.cases, self.results, earlier)
        cases, results = self.cases[self._solved], self.results[self._solved]
        squares = ((cases.points[:, None] - foci) ** 2).sum(axis=-1).min(axis=1) / max(foci.shape[1], 1)
        importance = (1 + squares / radius**2) ** -3.0  # a quadratic errs with the cube of the distance
        return RecurrentEmulator.fit(names, plan.process, cases, results, foci.mean(axis=0), importance)

    def _calibrated(self, emulator: Emulator) -> list[Posterior]:
        """Where the models will want it: with a discrepancy, and without."""
        if not emulator.parameters:
            return [Posterior(np.empty(0), np.empty((0, 0)), np.empty(0))]
        context = Context(self.plan.process, simulator=emulator)
        joint = joint_calibration(context, self.plan.plant).posterior
        return [joint, replace(joint, point=least_squares_point(context, self.plan.plant))]

    def _chosen(self, emulator: Emulator, foci: list[Posterior], radius: float, count: int) -> Cases:
        if not isinstance(emulator, PointwiseEmulator):
            return self.plan.around(foci, radius, count)
        pool = self.plan.around(foci, radius / 2, max(POOL, 3 * count))
        return emulator.most_telling(pool, count, self.cases[~self._solved])
