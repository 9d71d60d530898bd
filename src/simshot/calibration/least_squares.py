"""The parameters with which the simulator alone best fits the measurements."""

from collections.abc import Sequence

import numpy as np

from simshot.calibration import solver
from simshot.calibration.simulations import Simulations
from simshot.data.correlation import independent_count
from simshot.data.rows import Array
from simshot.simulators.replay import simulated_readings

DAMPINGS = np.array([0.03, 1.0, 30.0])  # tried together at every iteration
SAME_POINT = 0.15
MOST_ITERATIONS = 30
SMALL_GAIN = 0.02  # in log-likelihood
ROUGH_GAIN = 0.5  # a standard error away is near enough for the start of another fit
FAILED_ERROR = 10.0  # in spreads of the output


def best_fit(simulations: Simulations, starts: int, seed: int) -> Array:
    """The most probable point of the `Prior`, from the best `starts` of four times as many random ones."""
    nominal, count = simulations.prior.nominal, 4 * starts
    strata = np.random.default_rng(seed).random((len(nominal), count)).argsort(axis=1).T  # a Latin hypercube
    points = simulations.simulator.nearest_valid(np.vstack([nominal, ((strata + 0.5) / count + nominal) / 2]))
    simulations.at(points, [])  # in one call with the nominal point, which the problem asks for first
    return _descend(Problem(simulations), points, starts, SMALL_GAIN)


def with_readings(simulations: Simulations, point: Array) -> Array:
    """From `point`, a rough fit to the outputs and to how the readings vary, whatever their offsets."""
    if not (len(point) and (readings := simulated_readings(simulations.simulator, simulations.process))):
        return point
    points = simulations.simulator.nearest_valid(point[None])
    return _descend(Problem(simulations, readings), points, 1, ROUGH_GAIN)


def _descend(problem: "Problem", points: Array, starts: int, small_gain: float) -> Array:
    errors, damping = problem.errors(points), np.ones(len(points))
    keep = np.argsort(problem.cost(points, errors))[:starts]

    for iteration in range(MOST_ITERATIONS):
        points, errors, damping = points[keep], errors[keep], damping[keep]
        problem.count_information(errors[0])
        cost, tried = problem.cost(points, errors), damping[:, None] * DAMPINGS
        equations = problem.linearised(points, errors)
        if len(points) == 1 and solver.most_gain(points, *equations)[0] < small_gain:
            return points[0]
        trials = problem.simulations.simulator.nearest_valid(solver.damped_steps(points, *equations, tried))
        trial_errors = problem.errors(trials)
        trial_cost = problem.cost(trials, trial_errors)
        best = np.arange(len(points)), trial_cost.argmin(axis=1)
        gain = cost - trial_cost[best]
        moved = gain > 0
        points[moved], errors[moved] = trials[best][moved], trial_errors[best][moved]
        damping = np.where(moved, tried[best], tried[:, -1] * DAMPINGS[-1])
        hope = np.where(moved, gain, 0) * (MOST_ITERATIONS - iteration)
        keep = _worth_following(points, np.minimum(cost, trial_cost[best]), hope)
        if len(keep) == 1 and gain[keep[0]] < small_gain and (moved[keep[0]] or damping[keep[0]] > 1e5):
            break
    return points[keep[0]]


def _worth_following(points: Array, cost: Array, hope: Array) -> Array:
    """The starts, best first, that are apart from a better one and could still overtake the best."""
    kept: list[int] = []
    for start in np.argsort(cost):
        apart = all(np.abs(points[start] - points[other]).max() > SAME_POINT for other in kept)
        if not kept or (apart and cost[start] - hope[start] < cost[kept[0]] - SMALL_GAIN):
            kept.append(start)
    return np.array(kept)


class Problem:
    """The negative log posterior. Each output's noise level is unknown, so it is read off the errors."""

    def __init__(self, simulations: Simulations, readings: Sequence[str] = ()) -> None:
        process, self.simulations, self.prior = simulations.process, simulations, simulations.prior
        self.rows, self.names = simulations.solvable_rows, [*process.outputs, *readings]
        read = self.rows.x[:, [process.inputs.index(name) for name in readings]]
        table = np.hstack([self.rows.targets, np.where(self.rows.labelled[:, None], read, np.nan)])
        self.labelled = np.isfinite(table)
        row, column = np.nonzero(self.labelled)
        self.run, self.measured = self.rows.run[row], table[self.labelled]
        self.members = np.unique(column)[:, None] == column  # (measured columns, labels)
        self.is_reading = np.unique(column) >= len(process.outputs)
        self.counts = self.members.sum(axis=1)
        self.scale = np.array([self.measured[member].std() or 1.0 for member in self.members]) @ self.members
        self.information = self.counts.astype(float)

    def errors(self, points: Array) -> Array:
        """(..., labels) scaled errors at (..., parameters) points."""
        simulated = self.simulations.at(points.reshape(-1, points.shape[-1]), self.names)
        errors = np.nan_to_num((simulated[:, self.labelled] - self.measured) / self.scale, nan=FAILED_ERROR)
        offsets = errors @ self.members.T / self.counts * self.is_reading
        return (errors - offsets @ self.members).reshape(*points.shape[:-1], -1)

    def count_information(self, errors: Array) -> None:
        """A thousand readings a second apart do not say a thousand things."""
        self.information = np.array(
            [independent_count(errors[own] - errors[own].mean(), self.run[own]) for own in self.members]
        )

    def variance(self, errors: Array) -> Array:
        return errors**2 @ self.members.T / self.counts + 1e-12

    def cost(self, points: Array, errors: Array) -> Array:
        return np.log(self.variance(errors)) @ self.information / 2 + self.prior.cost(points)

    def linearised(self, points: Array, errors: Array) -> tuple[Array, Array]:
        around, moves = solver.nudged(points)
        slopes = (self.errors(around) - errors[:, None]) / moves[..., None]
        weights = np.sqrt(self.information / self.counts / self.variance(errors)) @ self.members
        return solver.normal_equations(self.prior, points, slopes * weights[:, None], errors * weights)
