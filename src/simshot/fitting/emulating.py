"""Spending a budget of calls on an emulator, in rounds that follow the calibration."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from simshot.calibration.posterior import Posterior
from simshot.calibration.prior import Prior
from simshot.data.rows import Array
from simshot.emulation.base import Emulator, Names
from simshot.emulation.calls import Calls
from simshot.emulation.cases import Cases
from simshot.emulation.dynamic import DynamicEmulator
from simshot.emulation.identification import identify
from simshot.emulation.plan import Plan
from simshot.emulation.pointwise import PointwiseEmulator, Scales
from simshot.errors import SimshotError
from simshot.models.base import Context
from simshot.models.physics import joint_calibration, least_squares_point

# For each round, the share of the budget that is spent by its end, and how far its parameters scatter.
ROUNDS = ((0.3, 1.0), (0.45, 0.06), (0.6, 0.04), (0.8, 0.03), (1.0, 0.025))
# An emulator of runs is coarser at first, and leads only part of the way in a round.
ROUNDS_OF_RUNS = ((0.2, 1.0), (0.35, 0.08), (0.5, 0.05), (0.65, 0.04), (0.8, 0.03), (1.0, 0.025))
EARLY_STEPS, LAST_STEPS = 12, 50  # in which it is refined
# The rounds keep close to their runs. Folds kept as close would agree too well, and narrow the intervals.
LEEWAY = 2
POOL = 500
FEWEST_SOLVED, FAILURES_IN_A_ROW = 4, 15


def rounds(plan: Plan) -> tuple[tuple[float, float], ...]:
    return ROUNDS_OF_RUNS if plan.has_memory else ROUNDS


@dataclass
class Emulation:
    plan: Plan
    calls: Calls
    cases: Cases  # all that were asked so far
    results: Array

    def spend(self, first: Cases, budget: int, workers: Executor) -> Emulator:
        """`first` is what remains of the first round."""
        plan, foci, emulator = self.plan, list[Posterior](), None
        budget -= plan.has_memory  # one call asks whether it settles
        self._ask(first, workers, 1)
        for number, (share, radius) in enumerate(rounds(plan)[1:], start=2):
            emulator = self._fitted(foci, emulator)
            foci = self._calibrated(emulator)
            if (count := int(share * budget) - len(self.cases)) > 0:
                self._ask(self._chosen(emulator, foci, radius, count), workers, number)
        emulator = self._fitted(foci, emulator if plan.has_memory else None, LAST_STEPS)
        if not isinstance(emulator, DynamicEmulator):
            return emulator
        settles = not np.isnan(self.calls.together(plan.settled())).any()
        return replace(
            emulator, radius=LEEWAY * emulator.radius, settling_rows=settles * emulator.settling_rows
        )

    def _ask(self, cases: Cases, workers: Executor, number: int) -> None:
        if len(cases):
            found = self.calls.on(workers, cases, f"simulate, round {number} of {len(rounds(self.plan))}")
            self.cases, self.results = self.cases + cases, np.concatenate([self.results, found])
        if self.calls.reasons and (
            self._solved.sum() < FEWEST_SOLVED or np.isnan(self.results[-FAILURES_IN_A_ROW:]).all()
        ):
            self.calls.forget_failures()
            raise SimshotError(
                f"The simulator failed on {len(self.calls.reasons)} of {len(self.cases)} cases, the last "
                f"because {self.calls.reasons[-1]}. Mend that, or narrow the parameters' ranges and set "
                "support.widen=0. The solved cases are kept."
            )

    @property
    def _solved(self) -> Array:
        return np.asarray(np.isfinite(self.results).all(axis=(1, 2)))

    @property
    def _names(self) -> Names:
        simulator = self.plan.simulator
        return tuple(simulator.inputs), tuple(simulator.results), dict(simulator.parameters)

    def _fitted(self, foci: list[Posterior], like: Emulator | None, steps: int = EARLY_STEPS) -> Emulator:
        plan = self.plan
        if not plan.has_memory:
            earlier = like if isinstance(like, PointwiseEmulator) else None
            scales = Scales.of(plan.box, plan.duration_s)
            return PointwiseEmulator.fit(self._names, scales, self.cases, self.results, earlier)
        cases, results = self.cases[self._solved], self.results[self._solved]
        centres = np.array([focus.point for focus in foci] or [Prior.of(plan.simulator.parameters).nominal])
        squares = ((cases.points[:, None] - centres) ** 2).sum(axis=-1).min(axis=1)
        importance = 1 / (1 + (squares / (np.median(squares) or 1)) ** 3)
        before = like if isinstance(like, DynamicEmulator) else None
        return identify(self._names, plan.process, cases, results, importance, steps, before)

    def _calibrated(self, emulator: Emulator) -> list[Posterior]:
        """Where the models will want it: with a discrepancy, and without."""
        if not emulator.parameters:
            return [Posterior(np.empty(0), np.empty((0, 0)), np.empty(0))]
        context, rows = Context(self.plan.process, simulator=emulator), self.plan.plant
        joint = joint_calibration(context, rows).posterior
        return [joint, replace(joint, point=least_squares_point(context, rows))]

    def _chosen(self, emulator: Emulator, foci: list[Posterior], radius: float, count: int) -> Cases:
        if not isinstance(emulator, PointwiseEmulator):
            return self.plan.around(foci, radius, count)
        pool = self.plan.around(foci, radius, max(POOL, 3 * count))
        return emulator.most_telling(pool, count, self.cases[~self._solved])
