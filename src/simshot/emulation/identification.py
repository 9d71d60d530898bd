"""Fitting an emulator to a simulator's runs.

Least squares on single steps gives a linear start. Small errors in a step add up along a run, so
Levenberg-Marquardt then lowers the error of whole runs. Some runs are left out, to measure its error.
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.base import Names
from simshot.emulation.cases import Cases
from simshot.emulation.dynamic import DynamicEmulator
from simshot.emulation.state_space import StateSpace, beginning, drives_of, terms
from simshot.process import Process

BENDS = 16
LAG_SHARE = 1 / 8  # of the process's memory: the time constant with which one hidden state starts
HIDDEN_REACH = 9.0
PENALTIES = (1e-6, 1e-3, 1e-2, 1.0)
SAMPLES = 100  # rows of each run whose errors are fitted
JUDGING_EVERY = 8  # runs
LARGE = 1000  # weights. A step takes longer with more, so there are fewer steps
VALID_WITHIN = 1.3  # times the typical distance of its runs from their centre
NEGLIGIBLE = 3e-4  # of a result's spread
SATURATED = 0.005  # a result that is at its extreme in this share of the rows cannot pass it
MOST_DAMPING = 1e6


@dataclass(frozen=True)
class Runs:
    """Standardised."""

    u: Array  # (runs, rows, inputs)
    y: Array  # (runs, rows, results)
    offsets: Array  # (runs, parameters) from the focus
    importance: Array  # (runs,)

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(part[index] for part in vars(self).values()))

    def followed_by(self, system: StateSpace) -> tuple[Array, Array]:
        """Its states, and its (runs, rows) errors."""
        states = system.states(self.u, self.offsets, self.y[:, :1])
        return states, self.y[..., system.result] - states[..., 0]

    def cost(self, errors: Array) -> float:
        """The mean of the runs' RMSEs, which a few wild runs sway less than one RMSE of all."""
        return float(np.average(_sizes(errors), weights=self.importance))

    def error_of(self, system: StateSpace) -> float:
        return self.cost(self.followed_by(system)[1])


def identify(
    names: Names,
    process: Process,
    cases: Cases,
    results: Array,
    importance: Array,
    steps: int,
    earlier: DynamicEmulator | None,
) -> DynamicEmulator:
    """`results` is (cases, rows, results), all solved. It goes on from one that was fitted to fewer cases."""
    signals, inputs = np.concatenate([cases.x, results], axis=-1), cases.x.shape[-1]
    centre, scale = (earlier.centre, earlier.scale) if earlier else _spread(signals, importance)
    u, y = np.split((signals - centre) / scale, [inputs], axis=-1)
    focus = np.average(cases.points, 0, importance)
    runs = Runs(u, y, cases.points - focus, importance / importance.sum())
    is_judging, systems = np.arange(len(u)) % JUDGING_EVERY == 2, []
    for result in range(y.shape[-1]):
        starts = _linear_starts(process, runs, result)
        if earlier:
            starts.append(
                replace(earlier.systems[result].about(focus - earlier.focus), reach=starts[0].reach)
            )
        systems.append(_refined(min(starts, key=runs.error_of), runs[~is_judging], steps))
    scatter = runs.offsets.T * runs.importance @ runs.offsets + 1e-6 * np.eye(len(focus))
    return DynamicEmulator(
        *names,
        centre=centre,
        scale=scale,
        focus=focus,
        radius=VALID_WITHIN * max(len(focus), 1) ** 0.5,
        first_weights=np.linalg.lstsq(np.column_stack([np.ones(len(u)), u[:, 0], runs.offsets]), y[:, 0])[0],
        errors=scale[inputs:] * [runs[is_judging].error_of(system) for system in systems],
        settling_rows=2 * process.settling_rows,
        systems=systems,
        whitening=np.linalg.cholesky(np.linalg.inv(scatter)),
    )


def _spread(signals: Array, importance: Array) -> tuple[Array, Array]:
    centre = np.average(signals.mean(axis=1), 0, importance)
    scale = np.sqrt(np.average(((signals - centre) ** 2).mean(axis=1), 0, importance))
    return centre, np.where(scale > 1e-12 * np.abs(centre), scale, 1.0)


def _linear_starts(process: Process, runs: Runs, result: int) -> list[StateSpace]:
    """One for each penalty, since the best fit to single steps may be unstable. Bends do nothing yet."""
    states = _guessed_states(runs.u, runs.y[..., result], process.memory_rows)
    count, factors = states.shape[-1], terms(runs.offsets)
    remembered = np.arange(runs.y.shape[-1] if process.start_rows else 0)
    reads = np.concatenate([states[:, :-1], drives_of(runs.u, runs.y[:, 0, remembered])], axis=-1)
    weighted = factors * runs.importance[:, None] / reads.shape[1]
    gram = np.einsum("rt,rs,rij->tisj", weighted, factors, reads.mT @ reads, optimize=True)
    moments = np.einsum("rt,rik->tik", weighted, reads.mT @ np.diff(states, axis=1))
    rng, bending = np.random.default_rng(0), np.zeros((reads.shape[-1] + runs.offsets.shape[1], BENDS))
    driven = count + 1 + runs.u.shape[-1]
    bending[:driven] = rng.normal(0, 0.5 / np.sqrt(driven - 1), (driven, BENDS))
    bending[count] = rng.normal(0, 0.7, BENDS)
    blank = StateSpace(
        result,
        remembered,
        reach=np.column_stack([_reach(states[..., 0]), np.outer([-1, 1], [HIDDEN_REACH] * (count - 1))]),
        linear=moments,
        bending=bending,
        bent=np.zeros((BENDS, count)),
        opening=np.linalg.lstsq(beginning(runs.u, runs.offsets, runs.y), states[:, 0, 1:])[0],
    )
    flat = moments.reshape(-1, count)
    solutions = (_solved(gram.reshape(len(flat), -1), penalty, flat) for penalty in PENALTIES)
    return [replace(blank, linear=each.reshape(moments.shape)) for each in solutions]


def _guessed_states(u: Array, y: Array, memory_rows: int) -> Array:
    """The result, its latest change, and the mix of lagged inputs that is most like it."""
    lagged, kept = u.copy(), np.exp(-1 / (LAG_SHARE * memory_rows))
    for row in range(1, u.shape[1]):
        lagged[:, row] += kept * (lagged[:, row - 1] - u[:, row])
    mix = np.linalg.lstsq(np.concatenate(lagged), y.ravel())[0]
    hidden = np.diff(y, axis=1, prepend=y[:, :1]), lagged @ mix
    return np.stack([y, *(each / (np.sqrt(np.mean(each**2)) or 1) for each in hidden)], axis=-1)


def _reach(y: Array) -> Array:
    ends = np.array([y.min(), y.max()])
    saturates = (np.abs(y.reshape(-1, 1) - ends) < 1e-6).mean(axis=0) > SATURATED
    return ends + ~saturates * np.array([-0.5, 0.5]) * np.ptp(ends)


def _refined(system: StateSpace, runs: Runs, steps: int) -> StateSpace:
    stride, damping = ceil(runs.u.shape[1] / SAMPLES), 1.0

    def sampled(system: StateSpace) -> tuple[Array, Array]:
        states, errors = runs.followed_by(system)
        return states, errors[:, stride::stride]

    states, errors = sampled(system)
    for _ in range(ceil(steps * min(1, LARGE / system.size))):
        if (cost := runs.cost(errors)) < NEGLIGIBLE or damping >= MOST_DAMPING:
            break
        weights = np.sqrt(runs.importance * cost / _sizes(errors) / SAMPLES)[:, None]
        slopes = system.slopes(runs.u, runs.offsets, runs.y[:, :1], states, stride)
        slopes *= weights[..., None]
        slopes = slopes.reshape(-1, system.size)
        gram, moments = slopes.T @ slopes, (weights * errors).ravel().astype(slopes.dtype) @ slopes
        while damping < MOST_DAMPING:
            moved = system.moved(_solved(gram, damping, moments))
            found = sampled(moved)
            if runs.cost(found[1]) < cost:
                system, (states, errors), damping = moved, found, damping / 3
                break
            damping *= 4
    return system


def _sizes(errors: Array) -> Array:
    return np.sqrt((errors**2).mean(axis=1)) + 1e-9


def _solved(gram: Array, penalty: float, moments: Array) -> Array:
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
