"""Steps of Levenberg-Marquardt inside the parameters' ranges.

SciPy's solvers try one point at a time. Here all starts, differences and dampings share a simulator call,
which is what a simulator that steps through time in Python needs.
"""

import numpy as np

from simshot.calibration.prior import WIDTH, Prior
from simshot.data.rows import Array

DIFFERENCE = 1e-3


def nudged(points: Array, by: float = DIFFERENCE) -> tuple[Array, Array]:
    """Each (..., p) point moved inward along each parameter, as (..., p, p), and the (..., p) moves."""
    moves = np.where(points > 0.5, -by, by)
    return points[..., None, :] + moves[..., None] * np.eye(points.shape[-1]), moves


def normal_equations(prior: Prior, points: Array, slopes: Array, errors: Array) -> tuple[Array, Array]:
    """The curvature (..., p, p) and the gradient (..., p) of the cost.

    `errors` (..., labels) are independent with unit variance, and `slopes` (..., p, labels) are theirs.
    """
    curvature = slopes @ slopes.mT + np.eye(points.shape[-1]) / WIDTH**2
    return curvature, (slopes @ errors[..., None])[..., 0] + (points - prior.nominal) / WIDTH**2


def most_gain(points: Array, curvature: Array, gradient: Array) -> Array:
    """(...) by how much the cost would fall if it were quadratic, and no further range were in the way."""
    curvature, gradient = _of_the_free(points, curvature, gradient)
    return (gradient * np.linalg.solve(curvature, gradient[..., None])[..., 0]).sum(axis=-1) / 2


def damped_steps(points: Array, curvature: Array, gradient: Array, dampings: Array) -> Array:
    """(..., dampings, p) where each of the (..., dampings) leads."""
    curvature, gradient = _of_the_free(points, curvature, gradient)
    damped = curvature[..., None, :, :] + dampings[..., None, None] * np.eye(points.shape[-1]) / WIDTH**2
    steps = np.linalg.solve(damped, gradient[..., None, :, None])[..., 0]
    return np.clip(points[..., None, :] - steps, 0, 1)


def _of_the_free(points: Array, curvature: Array, gradient: Array) -> tuple[Array, Array]:
    """A parameter that is pressed against its range stays there, and the others move without it."""
    held = ((points <= 0) & (gradient > 0)) | ((points >= 1) & (gradient < 0))
    coupled = ~(held[..., :, None] | held[..., None, :]) | np.eye(points.shape[-1], dtype=bool)
    return curvature * coupled, np.where(held, 0, gradient)
