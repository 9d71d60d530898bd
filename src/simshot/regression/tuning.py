"""Finding the most probable kernel by Newton's method.

The likelihood gives its curvature at little cost, which SciPy's bounded solvers cannot use without iterating
on it in Python. With it, a search takes about a third of the trials of L-BFGS.
"""

import numpy as np

from simshot.data.rows import Array
from simshot.regression.evidence import Evidence
from simshot.regression.likelihood import Trial

FARTHEST, LONGEST_STEP = 7.0, 1.0  # in standard deviations of the prior
MOST_STEPS = 30
SMALL_GAIN = 0.02  # in log-likelihood
FLATTEST = 0.2  # share of the assumed curvature, below which a measured one is not believed
SHORTENINGS = 0.3 ** np.arange(6)


def most_probable(evidence: Evidence, start: Array | None = None) -> Trial:
    """From `start`, or else from the prior's median."""
    here = None if start is None else Trial(evidence, start)
    if here is None or here.value == np.inf:
        here = Trial(evidence, np.zeros(evidence.mixing.shape[1]))
    previous = None
    for _ in range(MOST_STEPS if here.value < np.inf else 0):
        gradient, root = here.derivatives()
        free = (np.abs(here.point) < FARTHEST) | (gradient * here.point > 0)
        gradient, root = gradient * free, root * free
        if previous is None:
            step = -_solve(root, gradient)
        else:
            step = -_solve_with_secant(root, gradient, here.point - previous[0], gradient - previous[1])
        if -gradient @ step / 2 < SMALL_GAIN or not (better := _along(here, step)):
            break
        previous, here = (here.point, gradient), better
    return here


def _along(here: Trial, step: Array) -> Trial | None:
    """The first better point on the way back from the end of the step."""
    step = step * min(LONGEST_STEP / np.abs(step).max(), 1)
    points = np.clip(here.point + np.outer(SHORTENINGS, step), -FARTHEST, FARTHEST)
    trials = (Trial(here.evidence, point) for point in points)
    return next((trial for trial in trials if trial.value < here.value), None)


def _solve(root: Array, right: Array) -> Array:
    """(I + RᵀR)⁻¹ times `right`, by the smaller of two matrices."""
    labels, settings = root.shape
    if labels < settings:
        return right - np.linalg.solve(np.eye(labels) + root @ root.T, root @ right) @ root
    return np.linalg.solve(np.eye(settings) + root.T @ root, right)


def _solve_with_secant(root: Array, right: Array, moved: Array, change: Array) -> Array:
    """The same after one BFGS update: the last step has measured the true curvature in its direction."""
    assumed, measured = moved @ moved + ((root @ moved) ** 2).sum(), moved @ change
    if measured < FLATTEST * assumed:
        share = (1 - FLATTEST) * assumed / (assumed - measured)
        change = share * change + (1 - share) * (moved + (root @ moved) @ root)
        measured = FLATTEST * assumed
    along = moved @ right / measured
    solved = _solve(root, right - along * change)
    return solved + (along - change @ solved / measured) * moved
