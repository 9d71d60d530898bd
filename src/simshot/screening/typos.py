"""Results whose decimal mark has slipped."""

from collections.abc import Iterator

import numpy as np

from simshot.data.rows import Array
from simshot.regression.scaling import Logarithms
from simshot.screening.fault import Fault
from simshot.screening.yardstick import Yardstick

NEAR = np.log10(1.6)  # how far from a power of ten a typo's ratio to the expected value may be
FAR_OFF, CLOSE, UPSET = 6.0, 4.0, 3.0  # in errors of the yardstick
MOST_SHARE = 0.1


def typos(name: str, features: Array, y: Array, in_order: bool) -> Iterator[Fault]:
    """Far off as it stands, and in line once divided by a power of ten. A real upset is rarely both.

    If the rows are `in_order` of time, an upset also shows in the result before or after.
    """
    labelled = np.flatnonzero(np.isfinite(y))
    features, y = features[labelled], y[labelled]
    low, high = np.quantile(y, [MOST_SHARE, 1 - MOST_SHARE])
    tamed = np.clip(y, 1.5 * low - high / 2, 1.5 * high - low / 2)  # or a typo would spoil its own yardstick
    suspect = _slips(y, Yardstick.fit(features, tamed).left_out, 2 * NEAR) != 0
    if not 0 < suspect.mean() < 0.5:
        return
    expected = _expected(features, y, suspect)
    error = np.sqrt(np.mean((y - expected)[~suspect] ** 2)) or 1e-300
    off, slips = (y - expected) / error, _slips(y, expected, NEAR)
    in_line = np.abs(y / 10.0**slips - expected) < CLOSE * error + 0.05 * np.abs(expected)
    found = (slips != 0) & (np.abs(off) > FAR_OFF) & in_line
    if found.any() and y.min() > 0:  # where effects multiply, a low value only looks like a slip
        as_factors = np.exp(_expected(Logarithms.suiting(features)(features), np.log(y), found))
        found &= _slips(y, as_factors, 1.5 * NEAR) == slips
    if in_order:
        beside = np.pad(off, 1)
        found &= np.maximum(beside[:-2] * np.sign(off), beside[2:] * np.sign(off)) < UPSET
    for place in np.flatnonzero(found) if found.mean() <= MOST_SHARE else []:
        slip = f"{10 ** abs(slips[place]):g} times too {'large' if slips[place] > 0 else 'small'}"
        cause = f"is {y[place]:g} where about {expected[place]:.3g} is expected, as if typed {slip}"
        yield Fault(name, labelled[[place]], cause)


def _expected(features: Array, y: Array, suspect: Array) -> Array:
    """Each label, as the others that are not suspect predict it."""
    yardstick = Yardstick.fit(features, np.where(suspect, np.nan, y))
    return np.where(suspect, yardstick.predict(features), yardstick.left_out)


def _slips(y: Array, expected: Array, leeway: float) -> Array:
    """The power of ten by which each value misses, or 0 if it is near none."""
    with np.errstate(all="ignore"):
        decades = np.log10(y / expected)
        return np.where(np.abs(decades - decades.round()) < leeway, decades.round(), 0)
