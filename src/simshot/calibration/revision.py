"""Revising a calibration from where it ended, in a number of steps that is known beforehand."""

from simshot.calibration import discrepancy, least_squares, solver
from simshot.calibration.discrepancy import Calibration
from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.regression.scaling import Logarithms
from simshot.simulators.base import Simulator


def revised_fit(simulator: Simulator, process: Process, rows: Rows, point: Array, steps: int) -> Array:
    """The least-squares point."""
    if not steps:
        return point
    solvable, points = least_squares.solvable_rows(simulator, process, rows), point[None]
    problem = least_squares.Problem(simulator, process, solvable)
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
    reaching = least_squares.reaching_labels(process, rows)
    problem = discrepancy.Problem(simulator, process, reaching, Logarithms.suiting(rows.x), point)
    problem.linearise(point)
    for _ in range(steps):
        point, gain = problem.step()
        if gain < discrepancy.SMALL_GAIN:
            break
        problem.linearise(point)
    outputs = problem.outputs
    return Calibration(problem.posterior(), problem.corrections[:outputs], problem.raw_slopes[:outputs])
