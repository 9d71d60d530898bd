"""Columns that only repeat a target: in another unit, rounded, or with some blanks.

A good input may follow a target closely too. A copy differs from it by rounding and by nothing else.
"""

import numpy as np
import pandas as pd
import scipy  # which imports `stats` only when it is used

from simshot.data.drafting.series import Series
from simshot.data.rows import Array

FEWEST_VALUES = 5
MOST_PAIRS = 300
TYPOS = 0.05  # the share of rows in which one of the two may have been mistyped or corrected


def is_copy(column: Series, target: Series) -> bool:
    if column.levels or column.is_set_point:  # a loop that is well tuned follows its set-point
        return False
    file = target.fullest_file
    x, y = _different_pairs(column.beside(file), target.parts[file])
    if min(len(set(x)), len(set(y))) < FEWEST_VALUES or abs(_rank_correlation(x, y)) < 0.7:
        return False
    slope, intercept = scipy.stats.siegelslopes(y, x)
    closest = np.argsort(np.abs(y - slope * x - intercept))[: len(x) - int(TYPOS * len(x))]
    x, y = x[closest], y[closest]
    if _is_rounding(y - x, _last_digit(x), _last_digit(y), slack=1.001):
        return True
    # A fitted line can suit a real input by chance, so it must also leave next to nothing unexplained.
    slope, intercept = np.polyfit(x - x.mean(), y, 1)
    errors = y - slope * (x - x.mean()) - intercept
    rounded = _is_rounding(errors, abs(slope) * _last_digit(x), _last_digit(y), slack=1.3)
    return bool(errors.std() < 1e-4 * y.std() or (rounded and errors.std() < 0.05 * y.std()))


def _different_pairs(x: Array, y: Array) -> tuple[Array, Array]:
    """Each pair once, so that a long shutdown or a held result proves nothing."""
    pairs = np.unique((x + 1j * y)[~np.isnan(x + y)])
    pairs = pairs[:: len(pairs) // MOST_PAIRS + 1]
    return pairs.real, pairs.imag


def _rank_correlation(x: Array, y: Array) -> float:
    return pd.Series(x).rank().corr(pd.Series(y).rank())


def _last_digit(values: Array) -> float:
    """0.01 for values with two decimals; 0 for values that were never rounded."""
    for step in 10.0 ** np.arange(3, -7, -1):
        if np.allclose(values / step, np.round(values / step), rtol=0, atol=1e-4):
            return float(step)
    return 0.0


def _is_rounding(errors: Array, step: float, other_step: float, slack: float) -> bool:
    """Rounding errors stay within half a step, and fill that range: their spread is 0.29 of a step."""
    within = np.abs(errors).max() <= slack * (step + other_step) / 2
    return bool(within and errors.std() >= 0.2 * max(step, other_step))
