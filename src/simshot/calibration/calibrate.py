"""Fitting a simulator's declared parameters to measured rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import qmc

from simshot.calibration import sensor_curve
from simshot.calibration.prior import WIDTH, Prior
from simshot.data.correlation import independent_count
from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.simulators.base import Named, Simulator
from simshot.simulators.replay import replay, stack

# Parameters are handled as positions in their ranges, from 0 to 1.
UNDETERMINED = 0.5  # the data must at least halve that width
DIFFERENCE = 1e-3
DAMPINGS = np.array([0.03, 1.0, 30.0])  # tried together at every iteration
SAME_POINT = 0.15
MOST_ITERATIONS = 30
SMALL_GAIN = 0.02  # in log-likelihood
START_PASSES = 3
BEND = 0.25  # the expected size of a sensor's bend, as a share of the output's spread
WORTH_A_CURVE = 0.5  # a curve must leave at most this share of the error variance


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float  # 90% range, from the curvature of the fit
    high: float
    determined: bool


@dataclass(frozen=True)
class Calibration:
    estimates: dict[str, Estimate]
    point: Array
    sensor_curves: dict[str, Array]  # for some outputs, a table from `sensor_curve`


def calibrate(simulator: Simulator, process: Process, rows: Rows, starts: int, seed: int) -> Calibration:
    """The most probable parameters, from the best `starts` of four times as many random points."""
    problem = _Problem(simulator, process, _solvable(simulator, process, rows))
    drawn = qmc.LatinHypercube(len(problem.prior.nominal), seed=seed).random(4 * starts)
    return _descend(problem, np.vstack([problem.prior.nominal, (drawn + problem.prior.nominal) / 2]), starts)


def calibrate_sensors(simulator: Simulator, process: Process, rows: Rows, plain: Calibration) -> Calibration:
    """Calibrate again, together with a sensor curve for each output whose error depends on its own value.

    Left out, such a curve bends the parameters, and with them the simulated dynamics.
    """
    rows = _solvable(simulator, process, rows)
    problem = _Problem(simulator, process, rows)
    bent = problem.bent_outputs(plain.point)
    found = plain
    # The measurements that start a run must go back through the curve, which is not known at first.
    for _ in range(bool(bent) * (START_PASSES if process.start_rows else 1)):
        unbent = replace(rows, given=through_sensors(process, found.sensor_curves, rows.given, back=True))
        found = _descend(_Problem(simulator, process, unbent, bent), found.point[None].copy(), 1)
    return found


def through_sensors(process: Process, curves: Named, y: Array, back: bool = False) -> Array:
    """(rows, outputs) as the sensors read them, or `back` from readings to the simulator's values."""
    y = y.copy()
    for name, table in curves.items():
        column = process.outputs.index(name)
        y[:, column] = sensor_curve.look_up(table[::-1] if back else table, y[:, column])
    return y


def _descend(problem: "_Problem", points: Array, starts: int) -> Calibration:
    """Levenberg-Marquardt from the best `starts` of `points`.

    SciPy's solvers try one point at a time. Here all starts, differences and dampings share a simulator
    call, which is what a simulator that steps through time in Python needs.
    """
    errors = problem.errors(points)
    damping = np.ones(len(points))
    keep = np.argsort(problem.cost(points, errors))[:starts]

    for iteration in range(MOST_ITERATIONS):
        points, errors, damping = points[keep], errors[keep], damping[keep]
        problem.count_information(errors[0])
        cost = problem.cost(points, errors)
        curvature, gradient = problem.linearised(points, errors)
        tried = damping[:, None] * DAMPINGS
        damped = curvature[:, None] + tried[..., None, None] * np.eye(points.shape[1]) / WIDTH**2
        # A parameter that is pressed against its range stays there, and the others move without it.
        free = ~(((points <= 0) & (gradient > 0)) | ((points >= 1) & (gradient < 0)))
        damped = damped * (free[:, :, None] & free[:, None, :] | np.eye(free.shape[1], dtype=bool))[:, None]
        steps = np.linalg.solve(damped, (gradient * free)[:, None, :, None])[..., 0]
        trials = np.clip(points[:, None] - steps, 0, 1)
        trial_errors = problem.errors(trials)
        trial_cost = problem.cost(trials, trial_errors)
        best = np.arange(len(points)), trial_cost.argmin(axis=1)
        gain = cost - trial_cost[best]
        moved = gain > 0
        points[moved], errors[moved] = trials[best][moved], trial_errors[best][moved]
        damping = np.where(moved, tried[best], tried[:, -1] * DAMPINGS[-1])
        cost = np.minimum(cost, trial_cost[best])
        keep = _worth_following(points, cost, np.where(moved, gain, 0) * (MOST_ITERATIONS - iteration))
        if len(keep) == 1 and gain[keep[0]] < SMALL_GAIN and (moved[keep[0]] or damping[keep[0]] > 1e5):
            break

    point = points[keep[0]]
    width = np.sqrt(np.diag(np.linalg.inv(curvature[keep[0]])))
    ends = problem.prior.values(np.clip([point, point - 1.645 * width, point + 1.645 * width], 0, 1))
    estimates = {
        name: Estimate(float(value), float(low), float(high), bool(spread < UNDETERMINED * WIDTH))
        for (name, (value, low, high)), spread in zip(ends.items(), width, strict=True)
    }
    return Calibration(estimates, point, problem.sensor_curves(errors[keep[0]]))


def _worth_following(points: Array, cost: Array, hope: Array) -> Array:
    """The starts, best first, that are apart from a better one and could still overtake the best."""
    kept: list[int] = []
    for start in np.argsort(cost):
        apart = all(np.abs(points[start] - points[other]).max() > SAME_POINT for other in kept)
        if not kept or (apart and cost[start] - hope[start] < cost[kept[0]] - SMALL_GAIN):
            kept.append(start)
    return np.array(kept)


class _Problem:
    """The negative log posterior. Each output's noise level is unknown, so it is read off the errors."""

    def __init__(self, simulator: Simulator, process: Process, rows: Rows, bent: Sequence[int] = ()) -> None:
        self.simulator, self.process, self.bent = simulator, process, bent
        self.rows = _reaching_labels(process, rows)
        relative = process.traits.measure == "aad"
        self.labelled = np.isfinite(self.rows.targets) & ~(relative & (self.rows.y == 0))
        self.row, self.output = np.nonzero(self.labelled)
        self.measured = self.rows.y[self.labelled]
        self.members = np.unique(self.output)[:, None] == self.output  # (measured outputs, labels)
        spread = np.array([self.measured[member].std() or 1.0 for member in self.members])
        self.scale = np.abs(self.measured) if relative else spread @ self.members
        self.information = self.members.sum(axis=1).astype(float)
        self.stiffness = np.full(len(self.members), 1e-2)
        self.prior = Prior.of(simulator.parameters)

    def errors(self, points: Array) -> Array:
        """(..., labels) scaled errors at (..., parameters) points. A failed case counts as a large error."""
        parameters = self.prior.values(points.reshape(-1, points.shape[-1]))
        simulated = stack(replay(self.simulator, self.process, self.rows, parameters), self.process.outputs)
        errors = (simulated[:, self.labelled] - self.measured) / self.scale
        return np.nan_to_num(errors, nan=10.0).reshape(*points.shape[:-1], -1)

    def unexplained(self, errors: Array) -> Array:
        """The errors less what the sensor curves take."""
        errors = errors.copy()
        for index in self.bent:
            member = self.members[index]
            simulated = errors[..., member] * self.scale[member] + self.measured[member]
            errors[..., member] = sensor_curve.unexplained(
                simulated, errors[..., member], self.stiffness[index]
            )
        return errors

    def bent_outputs(self, point: Array) -> list[int]:
        errors = self.errors(point)
        self.count_information(errors)
        before, self.bent = self.variance(errors), range(len(self.members))
        by_chance = 1 - 2 * sensor_curve.BUMPS / self.members.sum(axis=1)
        return np.flatnonzero(self.variance(errors) / before < np.minimum(WORTH_A_CURVE, by_chance)).tolist()

    def sensor_curves(self, errors: Array) -> dict[str, Array]:
        simulated, tables = errors * self.scale + self.measured, {}
        for index in self.bent:
            member = self.members[index]
            name = self.process.outputs[self.output[member][0]]
            tables[name] = sensor_curve.fit_table(
                simulated[member], self.measured[member], self.stiffness[index]
            )
        return tables

    def count_information(self, errors: Array) -> None:
        """A thousand readings a second apart do not say a thousand things."""
        run, left = self.rows.run[self.row], self.unexplained(errors)
        counts = [
            independent_count(left[member] - left[member].mean(), run[member]) for member in self.members
        ]
        self.information = np.array(counts)
        self.stiffness = self.variance(errors) / (self.information * BEND**2) + 1e-6

    def variance(self, errors: Array) -> Array:
        return self.unexplained(errors) ** 2 @ self.members.T / self.members.sum(axis=1) + 1e-12

    def cost(self, points: Array, errors: Array) -> Array:
        prior = (((points - self.prior.nominal) / WIDTH) ** 2).sum(axis=-1)
        return (np.log(self.variance(errors)) @ self.information + prior) / 2

    def linearised(self, points: Array, errors: Array) -> tuple[Array, Array]:
        """The Gauss-Newton curvature (starts, p, p) and the gradient (starts, p) of the cost."""
        identity = np.eye(points.shape[1])
        step = np.where(points > 0.5, -DIFFERENCE, DIFFERENCE)[..., None]
        left = self.unexplained(errors)
        slopes = (self.unexplained(self.errors(points[:, None] + step * identity)) - left[:, None]) / step
        weights = (self.information / self.members.sum(axis=1) / self.variance(errors)) @ self.members
        weighted = slopes * weights[:, None]
        curvature = weighted @ slopes.transpose(0, 2, 1) + identity / WIDTH**2
        return curvature, (weighted @ left[..., None])[..., 0] + (points - self.prior.nominal) / WIDTH**2


def _solvable(simulator: Simulator, process: Process, rows: Rows) -> Rows:
    """Hide the labels of rows that fail at the nominal parameters: their penalty would drown the rest."""
    solved = np.isfinite(replay(simulator, process, rows)[process.outputs[0]][0])
    return rows.keeping_labels(solved) if np.isfinite(rows.targets[solved]).any() else rows


def _reaching_labels(process: Process, rows: Rows) -> Rows:
    """Only the rows that can affect a label."""
    needed = rows.labelled
    if process.traits.has_memory:
        needed = np.concatenate([np.maximum.accumulate(needed[run][::-1])[::-1] for run in rows.runs])
    return rows[needed]
