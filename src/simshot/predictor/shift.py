"""Whether the latest of a series of errors have moved away from zero.

The errors, in stated standard deviations, are taken as noise plus a first-order wander. Their size, the
wander's share and its memory are unknown, and are integrated out over the model's own past errors and the
new ones. For each window that ends at the latest error, generalised least squares then gives Student's t of
a step: the most powerful test of a step of that age. The false alarms are shared out among a few ages.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import solve_triangular, toeplitz
from scipy.special import softmax, stdtr

from simshot.data.rows import Array

FEWEST = 3  # two wrong results may be two mistakes
PROMPT = 5  # the age of step at which the test is most sensitive
FALSE_ALARMS = 0.01  # the chance of an alarm for a window of that length, in one check of a stable process
OTHER_WINDOWS = 0.03  # the chance for each other window, as a share of that
SUSPICION = 0.05  # the chance of a warning
SMALLEST_SHIFT = 1.0  # standard deviations: a smaller one leaves the model useful
LONE = 4.0  # standard deviations from the prediction and from both neighbours
NEARBY = 20  # results on either side, among which far-off ones bear each other out
MOST_PAST, MOST_NEW = 120, 160
AHEAD = 10  # errors until the next update: an assumption
OWN_SAMPLES = 4  # what the stated deviation is worth, in errors
LEVEL_VARIANCE = 0.1  # of the mean error, before any is seen
# The wander's share of the variance, and its correlation from one error to the next.
WANDERS = [(0.0, 0.0), *((share, kept) for share in (0.3, 0.6, 0.95) for kept in (0.4, 0.7, 0.9, 0.98))]
NO_WANDER = 0.7  # its prior probability


@dataclass(frozen=True)
class Shift:
    start: int  # the first error that shows it
    size: float  # in standard deviations, over the latest errors
    variance: float  # of `size`


def lone(errors: Array) -> Array:
    """(errors,) runs of one or two that no neighbour bears out, as after mistakes in typing."""
    beside = np.pad(errors, 1, constant_values=np.nan)
    gaps = (errors - np.array([beside[:-2], beside[2:]])) * np.sign(errors)
    allowed = np.maximum(LONE, np.abs(errors) / 2)  # the errors of a large shift also differ more
    begins, ends = (np.abs(errors) > LONE) & ~(gaps < allowed)
    found, is_pair = begins & ends, begins[:-1] & ends[1:]
    found[:-1] |= is_pair
    found[1:] |= is_pair
    return found


def unconfirmed(errors: Array) -> Array:
    """(errors,) the lone ones, unless two more nearby are half as far off: the plant does such things."""
    found, sizes = lone(errors), np.abs(errors)
    for place in np.flatnonzero(found):
        nearby = sizes[max(place - NEARBY, 0) : place + NEARBY + 1]
        found[place] = (nearby > sizes[place] / 2).sum() < FEWEST
    return found


def find_shift(past: Array, new: Array, tests: int = 1, is_warning: bool = False) -> Shift | None:
    """`past` are held-out errors from before `new`. `tests` outputs share the false alarms."""
    if len(new) < FEWEST:
        return None
    latest = new[-MOST_NEW:]
    windows = {FEWEST, PROMPT - 1, *PROMPT * 2 ** np.arange(6), len(latest)}
    lengths = np.array([n for n in sorted(windows) if n <= len(latest) and _is_large(latest[-n:])], int)
    if not len(lengths):
        return None
    past = past[-MOST_PAST:] - past[-MOST_PAST:].mean() if len(past) else past
    steps = _Steps(np.concatenate([past, latest]), len(latest))
    prompt = SUSPICION if is_warning else FALSE_ALARMS
    alarms = (
        steps.chance[lengths - 1] < np.where(lengths == PROMPT, prompt, FALSE_ALARMS * OTHER_WINDOWS) / tests
    )
    if not alarms.any():
        return None
    length = lengths[alarms].max()
    age = max(_age(new, float(latest[-length:].mean())), FEWEST)
    recent = min(age, 2 * PROMPT if _is_moving(new[-age:]) else MOST_NEW)
    return Shift(len(new) - age, float(new[-recent:].mean()), float(steps.variance[recent - 1]))


def lasting_part(errors: Array) -> float:
    """The mean that the next `AHEAD` errors should have: about zero, unless errors follow each other."""
    if len(errors) < PROMPT or not (usual := np.quantile(np.abs(errors), 0.9, method="lower")):
        return 0.0
    errors = np.clip(errors[-MOST_NEW:], -1.5 * usual, 1.5 * usual)
    whitening, lags = _whitenings()[:, : len(errors), : len(errors)], np.arange(len(errors))[::-1]
    ahead = np.array(
        [share * np.mean(kept ** np.arange(1, AHEAD + 1)) * kept**lags for share, kept in WANDERS]
    )
    white, linked = whitening @ errors, np.einsum("wij,wj->wi", whitening, ahead + LEVEL_VARIANCE)
    weights = softmax(_log_prior(whitening) - len(errors) * np.log((white**2).sum(axis=1)) / 2)
    return float(weights @ (white * linked).sum(axis=1))


def _log_prior(whitening: Array) -> Array:
    """(wanders,) with the volume that each spreads its probability over."""
    prior = np.append(NO_WANDER, np.full(len(WANDERS) - 1, (1 - NO_WANDER) / (len(WANDERS) - 1)))
    return np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1) + np.log(prior)


def _is_large(errors: Array) -> bool:
    """Whether their mean is, and not through a few of them alone."""
    mean = float(errors.mean())
    sharing = (errors * np.sign(mean) > abs(mean) / 3).sum()
    return bool(abs(mean) > SMALLEST_SHIFT and sharing >= max(FEWEST, len(errors) / 2))


def _age(errors: Array, size: float) -> int:
    """How many of the latest errors are best explained by a step of about `size`."""
    nearer = (errors[::-1] - size / 2) * np.sign(size)
    return int(np.cumsum(nearer).argmax()) + 1


def _is_moving(errors: Array) -> bool:
    """Whether the latest errors differ clearly from the others, as in a slow drift."""
    earlier, latest = errors[: -2 * PROMPT], errors[-2 * PROMPT :]
    return len(earlier) > 0 and abs(latest.mean() - earlier.mean()) > 2 * np.sqrt(
        1 / len(earlier) + 1 / len(latest)
    )


class _Steps:
    """For a step in the last 1, 2, … `count` errors: the `chance` of one so clear, and its `variance`."""

    def __init__(self, errors: Array, count: int) -> None:
        whitening = _whitenings()[:, : len(errors), : len(errors)]
        white = whitening @ errors
        steps = np.cumsum(whitening[..., : -count - 1 : -1], axis=2)  # (wanders, errors, count)
        precision = (steps**2).sum(axis=1)
        explained = np.einsum("we,wec->wc", white, steps) ** 2 / precision
        degrees = OWN_SAMPLES + len(errors) - 1
        left = OWN_SAMPLES + np.maximum((white**2).sum(axis=1)[:, None] - explained, 0)
        volume = _log_prior(whitening)
        weights = softmax(volume[:, None] - np.log(precision) / 2 - degrees * np.log(left) / 2, axis=0)
        self.chance = (weights * 2 * stdtr(degrees, -np.sqrt(explained * degrees / left))).sum(axis=0)
        self.variance = (weights * left / degrees / precision).sum(axis=0)


@cache
def _whitenings() -> Array:
    """(wanders, errors, errors) triangular, so that its corner serves any shorter series."""
    lags, whitenings = np.arange(MOST_PAST + MOST_NEW), []
    for share, kept in WANDERS:
        covariance = toeplitz(share * kept**lags + (1 - share) * (lags == 0)) + LEVEL_VARIANCE
        whitenings.append(solve_triangular(np.linalg.cholesky(covariance), np.eye(len(lags)), lower=True))
    return np.array(whitenings)
