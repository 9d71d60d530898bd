"""Fitting a recurrent emulator to a simulator's runs.

Least squares on single steps gives a start. Small errors in a step add up along a run, so Levenberg-Marquardt
then lowers the error of whole runs. Some runs are left out, to choose the start and to say when to stop.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.base import Names
from simshot.emulation.cases import Cases
from simshot.emulation.memory import RESULT_DELAYS, Memory
from simshot.emulation.recurrent import RecurrentEmulator, polynomial
from simshot.process import Process

FEEDBACKS = (0, 1, 2, RESULT_DELAYS + 1)  # without any, it cannot be unstable
PENALTIES = (1e-9, 1e-6, 1e-3)
MOST_WEIGHTS = 1500
JUDGING_EVERY = 5  # runs
NEGLIGIBLE = 1e-3  # of a result's spread
SATURATED = 0.005  # a result that is at its extreme in this share of the rows cannot pass it
PATIENCE = 3
DAMPING = 1e-3


@dataclass(frozen=True)
class Runs:
    """Standardised."""

    u: Array  # (runs, rows, inputs)
    y: Array  # (runs, rows, results)
    offsets: Array  # (runs, parameters) from the focus
    importance: Array  # (runs,)

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(part[index] for part in vars(self).values()))

    def followed_by(self, emulator: RecurrentEmulator) -> Array:
        return emulator.follow(self.u, self.offsets, self.y[:, :1])

    def errors(self, emulator: RecurrentEmulator) -> Array:
        squares = ((self.followed_by(emulator) - self.y) ** 2).mean(axis=1)
        return np.sqrt(np.average(squares, 0, self.importance))

    def cost(self, emulator: RecurrentEmulator) -> float:
        return float(np.log(self.errors(emulator) + NEGLIGIBLE).mean())


def identify(
    names: Names, process: Process, cases: Cases, results: Array, focus: Array, importance: Array, steps: int
) -> RecurrentEmulator:
    """`results` is (cases, rows, results), all solved. The more `steps`, the better and the slower."""
    signals, inputs = np.concatenate([cases.x, results], axis=-1), cases.x.shape[-1]
    centre = np.average(signals.mean(axis=1), 0, importance)
    scale = np.sqrt(np.average(((signals - centre) ** 2).mean(axis=1), 0, importance))
    scale = np.where(scale > 1e-12 * np.abs(centre), scale, 1.0)
    u, y = np.split((signals - centre) / scale, [inputs], axis=-1)
    runs = Runs(u, y, cases.points - focus, importance / importance.sum())
    blank = RecurrentEmulator(
        *names,
        memory=Memory.of(inputs, y.shape[-1], process.memory_rows, process.start_rows > 0),
        centre=centre,
        scale=scale,
        reach=_reach(np.concatenate(y)),
        focus=focus,
        radius=1.6 * float(np.sqrt(runs.importance @ (runs.offsets**2).sum(axis=1))) or 1.0,
        first_weights=np.linalg.lstsq(np.column_stack([np.ones(len(u)), u[:, 0], runs.offsets]), y[:, 0])[0],
        weights=np.empty(0),
        errors=np.empty(0),
        settling_rows=2 * process.settling_rows,
    )
    is_judging = (-importance).argsort(kind="stable").argsort() % JUDGING_EVERY == 2
    learning, judging = runs[~is_judging], runs[is_judging]
    start = min(_from_single_steps(blank, learning), key=judging.cost)
    emulator = _refined(start, learning, judging, steps)
    return replace(emulator, errors=judging.errors(emulator) * scale[inputs:])


def _reach(y: Array) -> Array:
    ends = np.array([y.min(axis=0), y.max(axis=0)])
    saturates = (np.abs(y[:, None] - ends) < 1e-6).mean(axis=0) > SATURATED
    return ends + ~saturates * np.outer([-0.5, 0.5], np.ptp(ends, axis=0))


def _from_single_steps(blank: RecurrentEmulator, runs: Runs) -> list[RecurrentEmulator]:
    """One for each feedback and penalty."""
    layout, starts = _Layout.of(blank), []
    gram, moments = layout.equations(runs, blank.memory.along(runs.u, runs.y), runs.y[:, 1:])
    for feedback, penalty in product(FEEDBACKS, PENALTIES):
        use, flat = blank.memory.feedback[layout.feature] <= feedback, np.zeros(moments.shape)
        flat[use] = _solved(gram[np.ix_(use, use)], penalty, moments[use])
        starts.append(replace(blank, weights=layout.spread(flat)))
    return starts


def _refined(emulator: RecurrentEmulator, learning: Runs, judging: Runs, steps: int) -> RecurrentEmulator:
    layout, damping = _Layout.of(emulator), DAMPING
    cost, tried = learning.cost(emulator), [(judging.cost(emulator), emulator)]
    for _ in range(steps):
        best = min(range(len(tried)), key=lambda step: tried[step][0])
        if tried[best][0] < np.log(2 * NEGLIGIBLE) or len(tried) - best > PATIENCE:
            break
        y = learning.followed_by(emulator)
        equations = [
            layout.equations(learning, slopes, (learning.y - y)[:, 1:, [result]])
            for result, slopes in enumerate(_slopes(emulator, learning, y))
        ]
        while damping < 1e3:
            step = np.hstack([_solved(gram, damping * gram[0, 0], moments) for gram, moments in equations])
            moved = replace(emulator, weights=emulator.weights + layout.spread(step))
            if (found := learning.cost(moved)) < cost:
                emulator, cost, damping = moved, found, damping / 5
                break
            damping *= 10
        tried.append((judging.cost(emulator), emulator))
    return min(tried, key=lambda pair: pair[0])[1]


def _slopes(emulator: RecurrentEmulator, runs: Runs, y: Array) -> Iterator[Array]:
    """For each result, (runs, steps, features): how it moves with its own weights, through its own past."""
    memory, linear = emulator.memory, emulator.memory.linear_features
    features, weights = memory.along(runs.u, y), np.tensordot(polynomial(runs.offsets), emulator.weights, 1)
    is_free = (y[:, 1:] > emulator.reach[0]) & (y[:, 1:] < emulator.reach[1])
    for result in range(y.shape[-1]):
        own, feeding = memory.past_of(result), memory.carrying[linear + result]
        bent = (1 - features[..., linear:] ** 2) * weights[:, None, linear:, result]
        by_past = weights[:, None, own, result] + bent @ memory.bending[own].T
        carrying, slopes = memory.carrying[np.ix_(own, own)].T, np.empty_like(features)
        past = np.zeros((len(y), len(own), features.shape[-1]))
        for step in range(features.shape[1]):
            moved = features[:, step] + (by_past[:, step, None] @ past)[:, 0]
            slopes[:, step] = moved = np.clip(moved * is_free[:, step, result, None], -1e3, 1e3)
            past = carrying @ past + feeding[own, None] * moved[:, None]
        yield slopes


@dataclass(frozen=True)
class _Layout:
    """The term of the polynomial and the feature of each weight. Bends get no products of parameters."""

    term: Array
    feature: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, emulator: RecurrentEmulator) -> Self:
        shape = polynomial(emulator.focus[None]).size, len(emulator.memory.feedback)
        term, feature = np.indices(shape).reshape(2, -1)
        wanted = (term <= len(emulator.focus)) | (feature < emulator.memory.linear_features)
        return cls(term[wanted][:MOST_WEIGHTS], feature[wanted][:MOST_WEIGHTS], shape)

    def equations(self, runs: Runs, features: Array, targets: Array) -> tuple[Array, Array]:
        """The normal equations. A run's terms are constant, so its rows are summed first."""
        grams, moments = (features.mT @ each / features.shape[1] for each in (features, targets))
        terms = polynomial(runs.offsets)
        weighted, gram = terms * runs.importance[:, None], np.empty((len(self.term),) * 2)
        for term in np.unique(self.term):
            own = self.term == term
            by_term = np.tensordot(weighted[:, [term]] * terms, grams[:, self.feature[own]], (0, 0))
            gram[own] = by_term[self.term, :, self.feature].T
        return gram, np.einsum("rw,rwk->wk", weighted[:, self.term], moments[:, self.feature])

    def spread(self, flat: Array) -> Array:
        weights = np.zeros((*self.shape, flat.shape[1]))
        weights[self.term, self.feature] = flat
        return weights


def _solved(gram: Array, penalty: float, moments: Array) -> Array:
    return np.linalg.solve(gram + (penalty + 1e-12) * np.eye(len(gram)), moments)
