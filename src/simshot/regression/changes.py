"""Steps and slow drifts in a history of labels, and what each label would be if it were measured now.

    label = present(inputs) + Σ share(time) × difference(inputs) + passing errors

A change's share is 1 before it and 0 at the present. It counts if it makes the labels far more probable than
the Gaussian process does by itself, though that may wander too. Its difference is a second Gaussian process:
the more it depends on the inputs, the less the older labels say of the present.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from simshot.data.rows import Array
from simshot.regression.differences import SIZE, Differences
from simshot.regression.evidence import Expectations
from simshot.regression.gaussian import Learning, evenly
from simshot.regression.terms import Record

MOST_LABELS, LATEST_LABELS = 200, 40  # of a longer history, only the latest are all read
FEWEST_BEFORE, FEWEST_AFTER = 8, 3  # moments with a label
MOST_CHANGES = 6
EVIDENCE = 2.0  # log odds; a step must also pay for the choice of its moment
SPELL_EVIDENCE = 5.0  # for each of two steps together, which any wander resembles
LONG = 0.5  # of the labels: a drift over fewer is judged as a step is
SMALLEST_STEP, SMALLEST_RAMP = 1.5, 3.0  # in standard deviations of the passing errors
SHORTEST_RAMP = 40  # in spacings: over a few memories, a slow response looks the same
WORTH_A_FIT = 1.5  # standard errors, while the process's own wander still accounts for most of it
BLOCK_ROWS = 2000


@dataclass(frozen=True)
class Change:
    start: float  # on the clock: the first moment after a step, or the last before a drift
    is_gradual: bool

    def first_row(self, clock: Array) -> int:
        return int(np.argmax(clock == self.start))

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
    record: Record,
    y: Array,
    expected: Expectations,
    timing: Clock,
    effects: Callable[[], Array],
    suspected: int | None = None,
    known: Sequence[float] = (),
) -> Changes:
    """`y` is (rows,). Other evidence may have shown that there was a change at about the row `suspected`.

    Steps at the moments `known` were found in fewer of these labels, and stay unless the rest refute them.
    `effects` gives (rows, any) shapes that a change is likely to have. It is called only if there is one.
    """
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
    # Plants change in shutdowns. Unseen, a step there would pass for a wander or for the new run's offset.
    record = record.without_gaps(read)
    history = _History(record, np.where(np.isin(np.arange(len(y)), read), y, np.nan), expected, clock[read])
    history = history.extended(options)
    for moment in known:
        history = history.keeping(moment) if moment > starts[0] else history
    if suspected is not None and clock[suspected] > starts[0] and not history.accounts_for(clock[suspected]):
        history = history.tuned([*history.found, Change(clock[suspected], False)]).extended(options)
    return history.at_present(labelled, clock, effects()) if history.found else nothing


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

    def extended(self, options: list[Change]) -> "_History":
        history = self
        while len(history.found) < MOST_CHANGES:
            if not (longer := history.with_another(options) or history.with_a_spell(options)):
                break
            history = longer
        return history

    def with_a_spell(self, options: list[Change]) -> "_History | None":
        """Two steps at once. A plant that went down and came back looks like a wander to either alone."""
        steps = [each for each in options if not each.is_gradual and each not in self.found]
        if len(steps) <= FEWEST_AFTER:
            return None
        first, clarity = self.clearest(steps, self.found)
        if clarity < WORTH_A_FIT:
            return None
        far = [each for place, each in enumerate(steps) if abs(place - steps.index(first)) >= FEWEST_AFTER]
        if not far:
            return None
        one = self.tuned([*self.found, first])
        both = one.tuned([*one.found, one.clearest(far, one.found)[0]])
        gain = self.learning.surprise - both.learning.surprise
        is_real = gain > 2 * (SPELL_EVIDENCE + np.log(len(options))) and both.outdoes(one, len(options))
        return both if is_real else None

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
        errors = abs(size) / np.sqrt(kernel.noise + kernel.drift + kernel.run_offset + kernel.run_shape)
        last = self.found[-1]
        if last.is_gradual and last.start <= np.quantile(self.clock, 1 - LONG):
            # A long wander looks much the same, and leaves the same present.
            return bool(gain > EVIDENCE and errors > SMALLEST_RAMP)
        return bool(gain - np.log(choices) > EVIDENCE and errors > SMALLEST_STEP)

    def whitened(self, changes: list[Change]) -> tuple[Array, Array]:
        """The changes' shares and the labels, made independent under the kernel."""
        factor = self.learning.factor(self.record)
        white = solve_triangular(factor, np.column_stack([self.shares(changes), self.scaled]), lower=True)
        return white[:, :-1], white[:, -1]

    def keeping(self, moment: float) -> "_History":
        """With a step at `moment` too, if no change stands for it and the labels are likelier with it."""
        place = (self.clock < moment).sum()
        for each in self.found:
            labels_between = (self.clock < each.start).sum() - place
            if labels_between < FEWEST_BEFORE and (each.is_gradual or labels_between > -FEWEST_BEFORE):
                return self
        longer = self.tuned([*self.found, Change(moment, False)])
        return longer if longer.learning.surprise < self.learning.surprise else self

    def accounts_for(self, moment: float) -> bool:
        a_little_earlier = np.sort(self.clock[self.clock < moment])[-FEWEST_BEFORE:].min(initial=moment)
        return any(each.is_gradual or each.start >= a_little_earlier for each in self.found)

    def at_present(self, labelled: Array, clock: Array, effects: Array) -> Changes:
        """For the rows `labelled`, in order of the (rows,) `clock`, of which only some were read."""
        read, scale = self.learning.labelled, self.learning.scale
        known = self.record, self.scaled, self.shares(self.found), effects
        first = Differences(self.learning, *known)
        brought = self.y.copy()
        brought[read] -= scale * (self.shares(self.found) * first.at(read)).sum(axis=1)
        self.learning.tune(self.record, brought)  # what depends on the inputs no longer passes for noise
        differences = Differences(self.learning, *known)

        blocks = np.array_split(labelled, len(labelled) // BLOCK_ROWS + 1)
        earlier = scale * np.vstack([differences.at(block) for block in blocks])
        shares = np.column_stack([each.share(clock[labelled]) for each in self.found])
        adjustment = np.zeros(len(clock))
        adjustment[labelled] = -(shares * earlier).sum(axis=1)
        for step in (each.start for each in self.found if not each.is_gradual):
            adjustment[(clock > self.clock[self.clock < step].max()) & (clock < step)] = np.nan
        sizes = (-earlier.mean(axis=0)).tolist()
        return Changes(self.found, sizes, adjustment, scale**2 * differences.variance)
