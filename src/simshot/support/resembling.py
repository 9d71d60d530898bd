"""Cases that resemble the plant's own rows, where a design would spread evenly over the whole range."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.support.bounds import TIME, Bounds
from simshot.support.design import design

EVEN_SHARE = 0.2  # of the runs stay as designed, for what the plant has not yet done
JITTER = 0.6  # in normal scores, which keeps a skewed input skewed and a two-valued one mostly so
REACH = 1.5  # in normal scores, from the plant's extremes to the bounds


def resembling(process: Process, plant: Rows, bounds: Bounds, count: int, seed: int) -> Rows:
    """About `count` unlabelled rows, in runs like those of `design`. No label is read."""
    cases, rng = design(process, bounds, count, seed), np.random.default_rng(seed)
    runs = cases.run.max() + 1
    shape = (runs, len(cases) // runs, len(process.inputs))
    if process.traits.has_memory:
        scores = _spliced(_scores(plant.x), shape, process.memory_rows, rng)
    else:
        scores = np.broadcast_to(_scores(plant.x)[rng.integers(len(plant), size=(runs, 1))], shape)
    scores = (scores + rng.normal(0, JITTER, (runs, 1, shape[2]))).reshape(cases.x.shape)
    columns = zip(scores.T, plant.x.T, process.inputs, strict=True)
    x = np.column_stack([_values(score, seen, bounds[name]) for score, seen, name in columns])
    even = (rng.random(runs) < EVEN_SHARE)[cases.run]
    cases = replace(cases, x=np.where(even[:, None], cases.x, x))
    if not process.traits.time_is_input:
        return cases
    times = _values(np.sort(rng.normal(size=shape[:2])).ravel(), plant.time, bounds[TIME])
    return replace(cases, time=np.where(even, cases.time, times))


def _scores(x: Array) -> Array:
    return ndtri((rankdata(x, axis=0) - 0.5) / len(x))


def _values(scores: Array, seen: Array, bounds: tuple[float, float]) -> Array:
    """The way back from normal scores."""
    seen = np.sort(seen)
    knots = ndtri((np.arange(len(seen)) + 0.5) / len(seen))
    low, high = min(bounds[0], seen[0]), max(bounds[1], seen[-1])
    return np.interp(scores, [knots[0] - REACH, *knots, knots[-1] + REACH], [low, *seen, high])


def _spliced(scores: Array, shape: tuple[int, ...], memory: int, rng: np.random.Generator) -> Array:
    """Stretches of each input's own record, about a memory long, half of them upside down."""
    stretch = np.cumsum(rng.random(shape) < 1 / memory, axis=1, dtype=int)
    starts, signs = (
        np.take_along_axis(rng.integers(most, size=(shape[0], shape[1] + 1, shape[2])), stretch, axis=1)
        for most in (len(scores), 2)
    )
    row = (starts + np.arange(shape[1])[:, None]) % len(scores)
    return scores[row, np.arange(shape[2])] * (2 * signs - 1)
