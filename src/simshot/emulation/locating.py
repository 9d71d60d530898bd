"""Finding the parameters roughly, on the simulator itself, before an emulator of runs is built about them.

Such an emulator is too coarse over the whole ranges to lead the way. Each run replays one of the plant's.
"""

from collections.abc import Callable

import numpy as np

from simshot.calibration import solver
from simshot.calibration.posterior import Posterior
from simshot.calibration.prior import WIDTH, Prior
from simshot.data.rows import Array

DIFFERENCE = 0.015  # wide, since an outside solver's last digits are noise
DAMPINGS = np.array([0.3, 10.0, 300.0])
SAMPLES = 30  # what a run's errors are worth as independent ones
SMALL_GAIN = 0.3  # in log-likelihood

Errors = Callable[
    [Array], Array
]  # from (runs, parameters) points to (runs, rows, outputs), NaN if unmeasured


def locate(prior: Prior, errors_at: Errors, starts: Array, start_errors: Array, runs: int) -> Posterior:
    """Levenberg-Marquardt from the best of `starts`, in at most that many further `runs`."""
    measured = np.isfinite(start_errors).any(axis=0)
    counts = measured.sum(axis=0)

    def variances(errors: Array) -> Array:
        return np.where(measured, errors**2, 0).sum(axis=-2) / counts + 1e-300

    def costs(points: Array, errors: Array) -> Array:
        return np.nan_to_num(
            SAMPLES / 2 * np.log(variances(errors)).sum(axis=-1) + prior.cost(points), nan=np.inf
        )

    best = costs(starts, start_errors).argmin()
    point, errors, curvature = starts[best], start_errors[best], np.eye(starts.shape[1]) / WIDTH**2
    for _ in range(runs // (len(point) + len(DAMPINGS))):
        around, moves = solver.nudged(point, DIFFERENCE)
        weights = np.sqrt(SAMPLES / counts / variances(errors))
        slopes = np.nan_to_num(((errors_at(around) - errors) * weights)[:, measured] / moves[:, None])
        curvature, gradient = solver.normal_equations(prior, point, slopes, (errors * weights)[measured])
        trials = solver.damped_steps(point, curvature, gradient, DAMPINGS)
        found = errors_at(trials)
        gains = costs(point, errors) - costs(trials, found)
        if gains.max() > 0:
            point, errors = trials[gains.argmax()], found[gains.argmax()]
        if gains.max() < SMALL_GAIN:
            break
    return Posterior(point, np.linalg.inv(curvature), 0 * point)
