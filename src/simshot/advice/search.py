"""Constrained search of a function that is slow to call but cheap in batches, and may fail in places.

SLSQP works on an interpolant of the points tried so far, and the next batch tries its answer for real.
So the number of calls is fixed, and whatever is chosen in the end has been computed, not interpolated.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize

from simshot.data.rows import Array

FIRST_POINTS, LATER_POINTS = 96, 24
RADII = (0.15, 0.02)  # of each later batch around the latest answer
STARTS = 3
INSIDE = 2e-3  # aim this far inside each margin, since the interpolant is not exact
RETREATS = np.array([0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6])[:, None]
STEP = 1e-5

Batch = Callable[[Array], Array]


def explore(states_at: Batch, start: Array) -> tuple[Array, Array]:
    """`start` and then points all over the unit cube, with their states."""
    spread = np.random.default_rng(0).uniform(-0.1, 1.1, (FIRST_POINTS, len(start)))  # some land on a face
    points = np.vstack([start, np.clip(spread, 0, 1)])
    return points, states_at(points)


def refine(states_at: Batch, score: Batch, points: Array, states: Array) -> Array:
    """The states of `explore` and of better points.

    `score` gives (cases, 1 + margins) for states, all of order one: a gain to maximise, and margins that
    must not be negative.
    """
    random = np.random.default_rng(1)
    for radius in RADII:
        scores = score(states)
        solved = np.flatnonzero(np.isfinite(scores).all(axis=1))
        distinct = solved[np.unique(points[solved].round(6), axis=0, return_index=True)[1]]
        if len(distinct) <= 2 * points.shape[1]:
            break
        interpolant = RBFInterpolator(
            points[distinct], np.nan_to_num(states[distinct]), kernel="cubic", smoothing=1e-9
        )
        starts = points[distinct[ranking(scores[distinct])[:STARTS]]]
        answer = _best_of(lambda at, guess=interpolant: score(guess(at)), starts)  # type: ignore[misc]
        around = answer + random.uniform(-radius, radius, (LATER_POINTS, len(answer)))
        batch = np.clip(np.vstack([answer + RETREATS * (starts[0] - answer), around]), 0, 1)
        points, states = np.vstack([points, batch]), np.vstack([states, states_at(batch)])
    return states


def ranking(scores: Array) -> Array:
    """Indices from best to worst: the smallest violation first, and then the largest gain."""
    violation = np.maximum(-scores[:, 1:], 0).sum(axis=1)
    return np.lexsort([-scores[:, 0], violation])


def _best_of(score: Batch, starts: Array) -> Array:
    size = starts.shape[1]
    memo: dict[bytes, tuple[Array, Array]] = {}

    def at(point: Array) -> tuple[Array, Array]:
        """The scores and their Jacobian, from one batch."""
        if (key := point.tobytes()) not in memo:
            scores = score(np.vstack([point, point + STEP * np.eye(size)]))
            memo[key] = scores[0], np.ascontiguousarray((scores[1:] - scores[0]).T / STEP)
        return memo[key]

    answers = np.array(
        [
            minimize(
                lambda point: -at(point)[0][0],
                start,
                jac=lambda point: -at(point)[1][0],
                method="SLSQP",
                bounds=[(0, 1)] * size,
                constraints={
                    "type": "ineq",
                    "fun": lambda p: at(p)[0][1:] - INSIDE,
                    "jac": lambda p: at(p)[1][1:],
                },
                options={"maxiter": 30, "ftol": 1e-5},
            ).x
            for start in starts
        ]
    )
    return np.clip(answers[ranking(score(answers))[0]], 0, 1)
