"""Whether the latest of a series of errors have moved away from zero.

The errors, in stated standard deviations, are taken as noise plus a first-order wander. Their size, the
wander's share and its memory are unknown, and are integrated out over the model's own past errors and the
new ones. Generalised least squares then weighs a step of each age, in two tests:

- Student's t of the latest five errors: the most powerful test of a step of just that age.
- The sum over all ages of the odds of a step (Shiryaev and Roberts). On a stable process it is expected to
  grow by at most one with each error, so it passes h within n errors with a chance of at most n / h, however
  often it is looked at. That holds on average over the wanders.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import solve_triangular, toeplitz
from scipy.special import logsumexp, softmax, stdtr

from simshot.data.rows import Array

FEWEST = 3  # two wrong results may be two mistakes
PROMPT = 5  # the age of step at which the test is most sensitive
# The chance of an alarm from those errors, in one check of a stable process. With much less, fewer than nine
# in ten steps of two standard deviations would be found.
FALSE_ALARMS = 0.007
OTHER_AGES = 0.005  # the most chance, for each result, of an alarm from the sum over all ages
FALSE_CONFIRMATIONS = 0.05 / 100 / 2  # the same of a confirmation: 5% in 100 results, shared with scatter
SUSPICION = 0.05  # the chance of a warning
STEP_VARIANCE = 4.0  # of a step's size, before any is seen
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
    is_confirmed: bool  # whether it is no chance even if every result was followed by a test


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
    if not (is_large := _are_large(latest)).any():
        return None
    past = past[-MOST_PAST:] - past[-MOST_PAST:].mean() if len(past) else past
    steps = _Steps(np.concatenate([past, latest]), len(latest))
    log_odds, chance = np.where(is_large, steps.log_odds, -np.inf), np.where(is_large, steps.chance, 1)
    evidence = logsumexp(log_odds) - np.log(tests)
    level = (SUSPICION if is_warning else FALSE_ALARMS) / tests
    is_prompt = len(latest) >= PROMPT and chance[PROMPT - 1] < level
    if not (is_prompt or evidence > -np.log(OTHER_AGES)):
        return None
    age = max(_age(new, float(latest[-log_odds.argmax() - 1 :].mean())), FEWEST)
    recent = min(age, 2 * PROMPT if _is_moving(new[-age:]) else MOST_NEW)
    size, variance = float(new[-recent:].mean()), float(steps.variance[recent - 1])
    return Shift(len(new) - age, size, variance, bool(evidence > -np.log(FALSE_CONFIRMATIONS)))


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


def _are_large(errors: Array) -> Array:
    """(errors,) whether the mean of the last 1, 2, … is: not through a few alone, and up to the present."""
    backwards, counts = errors[::-1], np.arange(1, len(errors) + 1)
    means = np.cumsum(backwards) / counts
    sides, least = np.sign(means), np.abs(means) / 3
    sharing = np.tril(np.outer(sides, backwards) > least[:, None]).sum(axis=1)
    lasts = sides * means[np.minimum(counts, PROMPT) - 1] > least
    return (np.abs(means) > SMALLEST_SHIFT) & (sharing >= np.maximum(FEWEST, counts / 2)) & lasts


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
    """For a step in the last 1, 2, … `count` errors: the `chance` of one so clear, its `variance`, and its
    `log_odds` against no step."""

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

        total, narrowing = OWN_SAMPLES + (white**2).sum(axis=1), 1 + STEP_VARIANCE * precision
        left_by_step = left + explained / narrowing
        with_step = volume[:, None] - np.log(narrowing) / 2 - (degrees + 1) * np.log(left_by_step) / 2
        self.log_odds = logsumexp(with_step, axis=0) - logsumexp(volume - (degrees + 1) * np.log(total) / 2)


@cache
def _whitenings() -> Array:
    """(wanders, errors, errors) triangular, so that its corner serves any shorter series."""
    lags, whitenings = np.arange(MOST_PAST + MOST_NEW), []
    for share, kept in WANDERS:
        covariance = toeplitz(share * kept**lags + (1 - share) * (lags == 0)) + LEVEL_VARIANCE
        whitenings.append(solve_triangular(np.linalg.cholesky(covariance), np.eye(len(lags)), lower=True))
    return np.array(whitenings)
