"""Spending a budget of calls on an emulator, in rounds that follow the calibration."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from simshot.calibration.posterior import Posterior
from simshot.calibration.prior import Prior
from simshot.data.rows import Array, Rows
from simshot.emulation.base import Emulator, Names
from simshot.emulation.calls import Calls
from simshot.emulation.cases import Cases
from simshot.emulation.identification import identify
from simshot.emulation.locating import locate
from simshot.emulation.plan import Plan
from simshot.emulation.pointwise import PointwiseEmulator, Scales
from simshot.emulation.recurrent import RecurrentEmulator
from simshot.errors import SimshotError
from simshot.models.base import Context
from simshot.models.physics import SimulatorModel, joint_calibration, least_squares_point

# For each round, the share of the budget that is spent by its end, and how far its parameters scatter.
ROUNDS = ((0.3, 1.0), (0.45, 0.06), (0.6, 0.04), (0.8, 0.03), (1.0, 0.025))
ROUNDS_ON_A_RECORD = ((0.2, 1.0), (0.68, 0.025), (0.82, 0.025), (1.0, 0.02))
LOCATING = 0.52  # the share by which the parameters must have been located on the record
EARLY_STEPS, LAST_STEPS = 4, 25  # in which a recurrent emulator is refined
MOST_LEEWAY = 2
POOL = 500
FEWEST_SOLVED, FAILURES_IN_A_ROW = 4, 15


def rounds(plan: Plan) -> tuple[tuple[float, float], ...]:
    return ROUNDS_ON_A_RECORD if plan.record else ROUNDS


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
            if plan.record and number == 2:
                foci = [self._located(plan.record, foci, int(LOCATING * budget), workers)]
            if (count := int(share * budget) - len(self.cases)) > 0:
                self._ask(self._chosen(emulator, foci, radius, count), workers, number)
        emulator = self._fitted(foci, steps=LAST_STEPS)
        if isinstance(emulator, RecurrentEmulator) and np.isnan(self.calls.together(plan.settled())).any():
            return replace(emulator, settling_rows=0)
        return emulator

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

    def _fitted(
        self, foci: list[Posterior], like: Emulator | None = None, steps: int = EARLY_STEPS
    ) -> Emulator:
        plan = self.plan
        if not plan.has_memory:
            earlier = like if isinstance(like, PointwiseEmulator) else None
            scales = Scales.of(plan.box, plan.duration_s)
            return PointwiseEmulator.fit(self._names, scales, self.cases, self.results, earlier)
        cases, results = self.cases[self._solved], self.results[self._solved]
        centres = np.array([focus.point for focus in foci] or [Prior.of(plan.simulator.parameters).nominal])
        squares = ((cases.points[:, None] - centres) ** 2).sum(axis=-1).min(axis=1)
        importance = 1 / (1 + (squares / (np.median(squares) or 1)) ** 3)  # a quadratic errs with the cube
        emulator = identify(
            self._names, plan.process, cases, results, centres.mean(axis=0), importance, steps
        )
        return replace(emulator, radius=emulator.radius * self._leeway(emulator, centres[-1]))

    def _leeway(self, emulator: Emulator, point: Array) -> float:
        """One that errs far less than the simulator itself does at `point` may be trusted farther out."""
        process, plant = self.plan.process, self.plan.plant
        simulated = SimulatorModel.at(process, emulator, point).predict(plant)
        misfit = np.sqrt(np.nanmean((simulated - plant.targets) ** 2, axis=0))
        own = emulator.typical_errors()[[emulator.results.index(name) for name in process.outputs]]
        return float(np.clip(np.sqrt(misfit / (2 * own + 1e-300)).min(), 1, MOST_LEEWAY))

    def _located(self, record: Rows, hints: list[Posterior], most_runs: int, workers: Executor) -> Posterior:
        plan = self.plan
        outputs = [plan.simulator.results.index(name) for name in plan.process.outputs]

        def errors(results: Array) -> Array:
            return results[:, : len(record), outputs] - record.targets

        def errors_at(points: Array) -> Array:
            self._ask(plan.replaying(plan.at(points)), workers, 2)
            return errors(self.results[-len(points) :])

        errors_at(np.array([hint.point for hint in hints]))
        prior, runs = Prior.of(plan.simulator.parameters), most_runs - len(self.cases)
        return locate(prior, errors_at, self.cases.points, errors(self.results), runs)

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
