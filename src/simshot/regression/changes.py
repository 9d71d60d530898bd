"""Steps and slow drifts in a history of labels, and what each label would be if it were measured now.

    label = present(inputs) + Σ share(time) × difference(inputs) + passing errors

A change's share is 1 before it and 0 at the present. It counts if it makes the labels far more probable than
the Gaussian process does by itself, though that may wander too. Its difference is a second Gaussian process:
the more it depends on the inputs, the less the older labels say of the present.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import softmax

from simshot.data.rows import Array
from simshot.regression.evidence import Expectations
from simshot.regression.gaussian import Learning, evenly
from simshot.regression.terms import Record

MOST_LABELS, LATEST_LABELS = 200, 40  # of a longer history, only the latest are all read
FEWEST_BEFORE, FEWEST_AFTER = 8, 3  # moments with a label
MOST_CHANGES = 3
STEP_EVIDENCE, RAMP_EVIDENCE = 5.0, 2.0  # log odds; a step must also pay for the choice of its moment
LONG = 0.5  # of the labels: a drift over fewer is judged as a step is
SMALLEST_STEP, SMALLEST_RAMP = 1.5, 3.0  # in standard deviations of the passing errors
SHORTEST_RAMP = 40  # in spacings: over a few memories, a slow response looks the same
WORTH_A_FIT = 1.5  # standard errors, while the process's own wander still accounts for most of it
SIZE = 2.0  # the prior's standard deviation of a change, in spreads of the target
DEPENDENCES = np.array([0.0, 0.01, 0.03, 0.1, 0.3, 1.0])  # of the difference on the inputs, in the same unit
BLOCK_ROWS = 2000


@dataclass(frozen=True)
class Change:
    start: float  # on the clock: the first moment after a step, or the last before a drift
    is_gradual: bool

    def share(self, clock: Array) -> Array:
        if self.is_gradual:
            return np.clip((clock.max() - clock) / (clock.max() - self.start), 0, 1)
        return 1.0 * (clock < self.start)


@dataclass(frozen=True)
class Changes:
    found: list[Change]
    sizes: list[float]  # by how much each has raised the target, on average over the inputs
    adjustment: Array  # (rows,) to add to each label; NaN if it is not known on which side of a step it lies
    variance: float  # of the adjustment, on average over the labels


@dataclass(frozen=True)
class Clock:
    moments: Array  # (rows,)
    earliest: float = -np.inf  # no change starts before it
    spacing: float = 0.0  # labels that are closer say more of the process's dynamics than of a change


def find_changes(
    record: Record, y: Array, expected: Expectations, timing: Clock, suspected: int | None = None
) -> Changes:
    """`y` is (rows,). Other evidence may have shown that there was a change at about the row `suspected`."""
    clock, earliest, labelled = timing.moments, timing.earliest, np.flatnonzero(np.isfinite(y))
    labelled = labelled[np.argsort(clock[labelled], kind="stable")]
    apart = labelled
    if timing.spacing and len(labelled):
        slot = (clock[labelled[-1]] - clock[labelled]) // timing.spacing
        apart = labelled[np.diff(slot, append=-1) != 0]
    read = np.union1d(evenly(apart[:-LATEST_LABELS], MOST_LABELS - LATEST_LABELS), apart[-LATEST_LABELS:])
    starts = np.unique(clock[read])[: 1 - FEWEST_AFTER]
    nothing = Changes([], [], np.zeros(len(y)), 0.0)
    if len(starts) <= FEWEST_BEFORE or starts[-1] < earliest or not np.ptp(y[read]):
        return nothing
    options = [Change(start, False) for start in starts[FEWEST_BEFORE:] if start >= earliest]
    latest = min(starts[-FEWEST_BEFORE - 1], clock.max() - SHORTEST_RAMP * timing.spacing)
    options += [Change(start, True) for start in starts if earliest <= start <= latest]
    history = _History(record, np.where(np.isin(np.arange(len(y)), read), y, np.nan), expected, clock[read])
    while len(history.found) < MOST_CHANGES and (longer := history.with_another(options)):
        history = longer
    if suspected is not None and clock[suspected] > starts[0] and not history.accounts_for(clock[suspected]):
        history = history.tuned([*history.found, Change(clock[suspected], False)])
    return history.at_present(labelled, clock) if history.found else nothing


class _History:
    """The labels that are read, with some changes and the kernel that suits them."""

    def __init__(self, record: Record, y: Array, expected: Expectations, clock: Array) -> None:
        self.record, self.y, self.clock = record, y, clock
        self.learning, self.found = Learning(y, expected).tune(record, y), list[Change]()
        self.scaled = (y[self.learning.labelled] - self.learning.centre) / self.learning.scale

    def shares(self, changes: list[Change]) -> Array:
        """(labels, changes)"""
        return np.reshape([each.share(self.clock) for each in changes], (-1, len(self.clock))).T

    def tuned(self, changes: list[Change]) -> "_History":
        other = copy(self)
        other.found, slopes = changes, SIZE * self.learning.scale * self.shares(changes)
        other.learning = copy(self.learning).tune(self.record, self.y, slopes)
        return other

    def clearest(self, options: list[Change], beside: list[Change]) -> tuple[Change, float]:
        """The best option `beside` some other changes, and its size in standard errors."""
        shares, labels = self.whitened([*beside, *options])
        known, shares = np.linalg.qr(shares[:, : len(beside)])[0], shares[:, len(beside) :]
        shares = shares - known @ (known.T @ shares)
        clarity = np.abs(labels @ shares) / np.sqrt((shares**2).sum(axis=0) + SIZE**-2)
        return options[int(clarity.argmax())], float(clarity.max())

    def with_another(self, options: list[Change]) -> "_History | None":
        tried = []
        for is_gradual in (False, True):
            if not (alike := [each for each in options if each.is_gradual == is_gradual]):
                continue
            change, clarity = self.clearest(alike, self.found)
            if clarity > WORTH_A_FIT:
                trial = self.tuned([*self.found, change])
                placed = trial.clearest(alike, self.found)[0]
                tried.append(trial if placed == change else trial.tuned([*self.found, placed]))
        convincing = [trial for trial in tried if trial.outdoes(self, len(options))]
        return min(convincing, key=lambda trial: trial.learning.surprise, default=None)

    def outdoes(self, shorter: "_History", choices: int) -> bool:
        """Whether its last change is real, and large beside the errors that are left."""
        gain, kernel = shorter.learning.surprise - self.learning.surprise, self.learning.kernel
        size = np.linalg.lstsq(*self.whitened(self.found))[0][-1]
        errors = abs(size) / np.sqrt(kernel.noise + kernel.drift + kernel.run_offset)
        last = self.found[-1]
        if last.is_gradual and last.start <= np.quantile(self.clock, 1 - LONG):
            # A long wander looks much the same, and leaves the same present.
            return bool(gain > RAMP_EVIDENCE and errors > SMALLEST_RAMP)
        return bool(gain - np.log(choices) > STEP_EVIDENCE and errors > SMALLEST_STEP)

    def whitened(self, changes: list[Change]) -> tuple[Array, Array]:
        """The changes' shares and the labels, made independent under the kernel."""
        factor = self.learning.factor(self.record)
        white = solve_triangular(factor, np.column_stack([self.shares(changes), self.scaled]), lower=True)
        return white[:, :-1], white[:, -1]

    def accounts_for(self, moment: float) -> bool:
        a_little_earlier = np.sort(self.clock[self.clock < moment])[-FEWEST_BEFORE:].min(initial=moment)
        return any(each.is_gradual or each.start >= a_little_earlier for each in self.found)

    def at_present(self, labelled: Array, clock: Array) -> Changes:
        """For the rows `labelled`, in order of the (rows,) `clock`, of which only some were read."""
        read, scale = self.learning.labelled, self.learning.scale
        first = _Differences(self)
        brought = self.y.copy()
        brought[read] -= scale * (self.shares(self.found) * first.at(read)).sum(axis=1)
        self.learning.tune(self.record, brought)  # what depends on the inputs no longer passes for noise
        differences = _Differences(self)

        blocks = np.array_split(labelled, len(labelled) // BLOCK_ROWS + 1)
        earlier = scale * np.vstack([differences.at(block) for block in blocks])
        shares = np.column_stack([each.share(clock[labelled]) for each in self.found])
        adjustment = np.zeros(len(clock))
        adjustment[labelled] = -(shares * earlier).sum(axis=1)
        for step in (each.start for each in self.found if not each.is_gradual):
            adjustment[(clock > self.clock[self.clock < step].max()) & (clock < step)] = np.nan
        sizes = (-earlier.mean(axis=0)).tolist()
        return Changes(self.found, sizes, adjustment, scale**2 * differences.variance)


class _Differences:
    """Of each change: the scaled target before it, less that after it, as a function of the inputs."""

    def __init__(self, history: _History) -> None:
        learning, self.record = history.learning, history.record
        self.standardiser, self.shares = learning.standardiser, history.shares(history.found)
        self.terms, own = self.standardiser(self.record, learning.labelled), learning.kernel
        self.kernel = replace(
            own,
            trends=np.full_like(own.trends, 1 / len(own.trends)),
            stretches=np.full_like(own.stretches, 0.3 / len(own.stretches)),
            smooth=3.0,
            bend=1.0 * (self.record.base is not None),
            lasting_growth=1.0,
        )
        shape, together = self.kernel.lasting(self.terms, self.terms), self.shares @ self.shares.T
        unchanged = (factor := learning.factor(self.record)) @ factor.T
        costs, weights, variances = [], [], []
        for dependence in DEPENDENCES:
            changed = together * (SIZE**2 + dependence**2 * shape)
            whole = cho_factor(unchanged + changed)
            weights.append(cho_solve(whole, history.scaled))
            costs.append(history.scaled @ weights[-1] / 2 + np.log(np.diag(whole[0])).sum())
            variances.append(np.mean(np.diag(changed) - (changed * cho_solve(whole, changed)).sum(axis=0)))
        chances = softmax(-np.array(costs))
        self.variance = float(chances @ variances)
        self.offsets = SIZE**2 * (chances @ weights) @ self.shares
        self.weights = self.shares * ((chances * DEPENDENCES**2) @ weights)[:, None]

    def at(self, index: Array) -> Array:
        """(index, changes)"""
        shape = self.kernel.lasting(self.standardiser(self.record, index), self.terms)
        return self.offsets + shape @ self.weights
