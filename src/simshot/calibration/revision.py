"""Revising a calibration from where it ended, in a number of steps that is known beforehand."""

from simshot.calibration import discrepancy, least_squares, solver
from simshot.calibration.discrepancy import Calibration
from simshot.calibration.simulations import Simulations
from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.regression.scaling import Logarithms
from simshot.simulators.base import Simulator


def revised_fit(simulator: Simulator, process: Process, rows: Rows, point: Array, steps: int) -> Array:
    """The least-squares point."""
    if not steps:
        return point
    problem, points = least_squares.Problem(Simulations(simulator, process, rows)), point[None]
    errors = problem.errors(points)
    problem.count_information(errors[0])
    for _ in range(steps):
        equations = problem.linearised(points, errors)
        tried = simulator.nearest_valid(
            solver.damped_steps(points, *equations, discrepancy.DAMPINGS[None])[0]
        )
        tried_errors = problem.errors(tried)
        gains = problem.cost(points, errors) - problem.cost(tried, tried_errors)
        if gains[best := gains.argmax()] < least_squares.SMALL_GAIN:
            break
        points, errors = tried[[best]], tried_errors[[best]]
    return points[0]


def revised_calibration(
    simulator: Simulator, process: Process, rows: Rows, point: Array, steps: int
) -> Calibration:
    """The joint one. Even with no step, its corrections are learnt anew."""
    return discrepancy.calibrate(
        Simulations(simulator, process, rows), Logarithms.suiting(rows.x), point, steps
    )
