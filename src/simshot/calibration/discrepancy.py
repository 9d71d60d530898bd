"""Fitting the parameters together with the simulator's discrepancy (Kennedy and O'Hagan 2001).

    measured = simulated(inputs, parameters) + discrepancy(inputs, simulated) + passing errors

Fitted alone, parameters bend to make up for whatever the simulator lacks. Here a Gaussian process takes that
part, for each output and for each reading that the simulator gives. The two are found in turns: the kernels
with the parameters integrated out, then a step of the parameters under those kernels.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from simshot.calibration import solver
from simshot.calibration.posterior import Posterior
from simshot.calibration.prior import WIDTH
from simshot.calibration.simulations import Simulations
from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.regression.evidence import Expectations
from simshot.regression.gaussian import FITTING_LABELS, Learning, Regression
from simshot.regression.scaling import Logarithms
from simshot.regression.terms import Record
from simshot.simulators.replay import simulated_readings

EXPECTED = Expectations(bend=0.05, reach=0.5)
MOST_STEPS = 4
DAMPINGS = np.array([0.0, 3.0, 100.0, 1e4])
SMALL_GAIN = 0.1  # in log-likelihood
READING_LABELS = 100
# No data can tell a parameter from a fault of just its shape, so the ranges allow for faults of these sizes.
INSTRUMENT_ERROR = 0.01  # an offset, as a share of the value, and a gain
STRUCTURE_ERROR = 0.1  # of each input's effect, and of the smooth rest, as a share of the result's spread


@dataclass(frozen=True)
class Calibration:
    posterior: Posterior
    corrections: list[Regression]  # one for each output that was measured
    slopes: list[Array]  # for each, (its labels, parameters): the simulator's, by a point of the prior


def error_record(
    process: Process, rows: Rows, inputs: Array, simulated: Array, column: int, settled: bool = False
) -> Record:
    """What the error in one column of the (rows, results) `simulated` is learnt from."""
    simulated = bridged(simulated)
    return Record(process, rows, np.hstack([inputs, simulated]), simulated[:, column], settled)


def bridged(simulated: Array) -> Array:
    """Failed rows take the last solved one's results, or they would blank the history of all later rows."""
    solved = np.asarray(np.isfinite(simulated).all(axis=1))
    latest = np.maximum.accumulate(np.where(solved, np.arange(len(solved)), solved.argmax()))
    return np.nan_to_num(simulated[latest])


def calibrate(
    simulations: Simulations, logs: Logarithms, start: Array, most_steps: int = MOST_STEPS
) -> Calibration:
    """`start` is the point of the prior to begin from. It is empty if the simulator has no parameters."""
    problem = Problem(simulations, logs, start)
    problem.linearise(start)
    for step in range(most_steps if len(start) else 0):
        point, gain = problem.step()
        # After a small step the slopes and kernels still hold, but for the first, which knew no correction.
        if step and gain < SMALL_GAIN:
            problem.move(point)
        else:
            problem.linearise(point)
        if gain < SMALL_GAIN:
            break
    outputs = problem.outputs
    return Calibration(problem.posterior(), problem.corrections[:outputs], problem.raw_slopes[:outputs])


class Problem:
    """Its targets are the outputs that were measured, and then the readings."""

    def __init__(self, simulations: Simulations, logs: Logarithms, start: Array) -> None:
        simulator, process, rows = simulations.simulator, simulations.process, simulations.rows
        self.simulations, self.process, self.rows = simulations, process, rows
        self.prior, self.inputs = simulations.prior, logs(rows.x)
        readings = simulated_readings(simulator, process) if len(start) else []
        is_measured, self.is_free = (
            np.asarray(np.isfinite(rows.targets).any(axis=0)),
            ~np.isin(process.inputs, readings),
        )
        self.outputs = int(is_measured.sum())
        self.names = [*compress(process.outputs, is_measured), *readings]
        self.measured = np.hstack([rows.targets[:, is_measured], rows.x[:, ~self.is_free]])
        most = [FITTING_LABELS] * self.outputs + [READING_LABELS] * len(readings)
        errors = self.measured - self.simulate(start[None])[0]
        self.targets = [Learning(error, EXPECTED, count) for error, count in zip(errors.T, most, strict=True)]
        self.corrections: list[Regression] = []

    def simulate(self, points: Array) -> Array:
        """(points, rows, targets)"""
        return self.simulations.at(points, self.names)

    def record(self, target: int, simulated: Array) -> Record:
        if target < self.outputs:
            return error_record(self.process, self.rows, self.inputs, simulated[:, : self.outputs], target)
        return error_record(self.process, self.rows, self.inputs[:, self.is_free], simulated[:, [target]], 0)

    def linearise(self, point: Array) -> None:
        """Find each target's slopes by the parameters at `point`, and with them its kernel and correction."""
        around, moves = solver.nudged(point)
        simulated = self.simulate(np.vstack([point, around]))
        self.point, self.errors = point, np.nan_to_num(self.measured - simulated[0])
        earlier, self.corrections, self.slopes, self.raw_slopes = self.corrections, [], [], []
        for target, learning in enumerate(self.targets):
            at, record = learning.labelled, self.record(target, simulated[0])
            results = corrected = simulated[:, at, target]
            if earlier:  # the correction reads the simulated values, so it moves with the parameters too
                corrected = results + [
                    earlier[target].mean(self.record(target, each), at) for each in simulated
                ]
            raw, slopes = (np.nan_to_num((each[1:] - each[0]).T / moves) for each in (results, corrected))
            at_nominal = self.errors[:, target].copy()
            at_nominal[at] += slopes @ (point - self.prior.nominal)
            learning.tune(record, at_nominal, WIDTH * slopes)
            self.corrections.append(learning.regression(record, self.errors[:, target]))
            self.slopes.append(slopes)
            self.raw_slopes.append(raw)

    def move(self, point: Array) -> None:
        """Learn only the corrections anew."""
        simulated = self.simulate(point[None])[0]
        self.point, self.errors = point, np.nan_to_num(self.measured - simulated)
        self.corrections = [
            learning.regression(self.record(target, simulated), self.errors[:, target])
            for target, learning in enumerate(self.targets)
        ]

    def step(self) -> tuple[Array, float]:
        """A better point, and how much better it is."""
        whitenings = [each.whitening / each.scale for each in self.corrections]
        slopes = np.vstack(
            [whitening @ each for whitening, each in zip(whitenings, self.slopes, strict=True)]
        )
        errors = [
            whitening @ error[learning.labelled]
            for whitening, error, learning in zip(whitenings, self.errors.T, self.targets, strict=True)
        ]
        equations = solver.normal_equations(self.prior, self.point, -slopes.T, np.concatenate(errors))
        points = np.vstack([self.point, solver.damped_steps(self.point, *equations, DAMPINGS)])
        points = self.simulations.simulator.nearest_valid(points)
        costs = self.prior.cost(points) + [self._cost(simulated) for simulated in self.simulate(points)]
        best = int(np.argmin(costs))
        return points[best], float(costs[0] - costs[best])

    def _cost(self, simulated: Array) -> float:
        errors = (self.measured - simulated).T
        try:
            cost = sum(each.cost(self.record(n, simulated), errors[n]) for n, each in enumerate(self.targets))
        except np.linalg.LinAlgError:
            return np.inf
        return cost if np.isfinite(cost) else np.inf

    def posterior(self) -> Posterior:
        curvature = np.eye(len(self.point)) / WIDTH**2
        for target, (learning, correction) in enumerate(zip(self.targets, self.corrections, strict=True)):
            whitening = correction.whitening / correction.scale
            faults = (
                whitening @ _unseen_faults(correction, self.measured[learning.labelled, target]) @ whitening.T
            )
            slopes = whitening @ self.slopes[target]
            curvature += slopes.T @ np.linalg.solve(np.eye(len(faults)) + faults, slopes)
        return Posterior(self.point, np.linalg.inv(curvature), self._step_with_offsets())

    def _step_with_offsets(self) -> Array:
        """How far the parameters would move if each output might have any offset, which they had taken up."""
        curvature, pull = np.eye(len(self.point)) / WIDTH**2, np.zeros(len(self.point))
        for target, (learning, correction) in enumerate(zip(self.targets, self.corrections, strict=True)):
            whitening = correction.whitening / correction.scale
            if target < self.outputs:  # with the offset as its only lasting fault
                whitening = learning.passing_whitening()
                level = whitening.sum(axis=1)
                whitening = whitening - np.outer(level, level @ whitening) / (level @ level)
            slopes = whitening @ self.slopes[target]
            curvature += slopes.T @ slopes
            pull += slopes.T @ whitening @ self.errors[learning.labelled, target]
        return np.linalg.solve(curvature, pull)


def _unseen_faults(correction: Regression, measured: Array) -> Array:
    """(labels, labels) the covariance of faults that the parameters may have taken up."""
    kernel, terms = correction.kernel, correction.terms
    even = replace(
        kernel,
        trends=np.full_like(kernel.trends, 1 / len(kernel.trends)),
        stretches=np.full_like(kernel.stretches, 1 / len(kernel.stretches)),
        smooth=1.0,
        bend=0.0,
        lasting_growth=1.0,
    )
    instrument = INSTRUMENT_ERROR**2 * (np.mean(measured**2) + np.outer(measured, measured))
    return instrument + (STRUCTURE_ERROR * measured.std()) ** 2 * even.lasting(terms, terms)
