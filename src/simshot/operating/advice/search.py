"""Constrained search of a function that is slow to call but cheap in batches, and may fail in places.

SLSQP works on an interpolant of the points tried so far, and the next batch tries its answer for real.
So the number of calls is fixed, and whatever is chosen in the end has been computed, not interpolated.
"""

from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize

from simshot.data.rows import Array

FIRST_POINTS, LATER_POINTS = 64, 16  # and more for each variable
RADII = (0.2, 0.05, 0.01)  # of each later batch around the latest answer
STARTS = 3
INSIDE = 2e-3  # aim this far inside each margin, since the interpolant is not exact
RETREATS = np.array([0.0, 0.01, 0.03, 0.1, 0.3, 0.6])[:, None]  # from an answer towards the best so far
STEP = 1e-5

Batch = Callable[[Array], Array]


def first_points(start: Array) -> Array:
    """`start`, then points all over the unit cube. Most answers lie on a face, so some of these do too."""
    spread = np.random.default_rng(0).uniform(-0.1, 1.1, (FIRST_POINTS + 4 * len(start), len(start)))
    return np.vstack([start, np.clip(spread, 0, 1)])


def refine(states_at: Batch, score: Batch, points: Array, states: Array) -> Array:
    """The `states` at `points`, followed by those at better points of the unit cube.

    For (cases, state), `score` gives (cases, 1 + margins), all of order one: a gain to maximise, and margins
    that must not be negative. It is quick, need not be smooth, and is NaN for a case that failed.
    """
    random, size = np.random.default_rng(1), points.shape[1]
    for radius in RADII:
        scores = score(states)
        solved = np.flatnonzero(np.isfinite(scores[:, 0]))
        solved = solved[np.unique(points[solved].round(6), axis=0, return_index=True)[1]]
        if not solved.size:
            break
        starts = points[solved[ranking(scores[solved])[:STARTS]]]
        answer = starts[0]
        if len(solved) > 2 * (size + 1):
            answer = _best_of(_interpolated(score, points[solved], states[solved]), starts)
        around = answer + random.uniform(-radius, radius, (LATER_POINTS + size, size))
        batch = np.clip(np.vstack([answer + RETREATS * (starts[0] - answer), around]), 0, 1)
        points, states = np.vstack([points, batch]), np.vstack([states, states_at(batch)])
    return states


def ranking(scores: Array) -> Array:
    """Indices from best to worst: the smallest violation first, then the largest gain, and failures last."""
    return np.lexsort([-scores[:, 0], np.maximum(-scores[:, 1:], 0).sum(axis=1)])


def _interpolated(score: Batch, points: Array, states: Array) -> Batch:
    degree = 2 if len(points) > 2 * comb(points.shape[1] + 2, 2) else 1
    guess = RBFInterpolator(points, np.nan_to_num(states), kernel="cubic", degree=degree, smoothing=1e-9)
    return lambda at: score(guess(at))


def _best_of(score: Batch, starts: Array) -> Array:
    size = starts.shape[1]

    @cache
    def at(*point: float) -> tuple[Array, Array]:
        """The scores and their Jacobian, from one batch."""
        scores = score(point + STEP * np.eye(size + 1, size, k=-1))
        return scores[0], np.ascontiguousarray((scores[1:] - scores[0]).T / STEP)

    margins = {"type": "ineq", "fun": lambda x: at(*x)[0][1:] - INSIDE, "jac": lambda x: at(*x)[1][1:]}
    found = [
        minimize(
            lambda x: -at(*x)[0][0],
            start,
            jac=lambda x: -at(*x)[1][0],
            method="SLSQP",
            bounds=[(0, 1)] * size,
            constraints=margins,
            options={"maxiter": 30, "ftol": 1e-6},
        )
        for start in starts
    ]
    answers = np.clip([each.x for each in found], 0, 1)
    return answers[ranking(score(answers))[0]]
