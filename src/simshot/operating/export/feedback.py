"""A few learnt states that feed back on themselves, for a resonance or an overflow, which no lag can follow.

    z = (states, inputs, 1)     next states = (z, tanh(z · inner)) · onward, kept within ±BOUND

They start as the nearest linear system (Ho and Kalman 1966). Levenberg-Marquardt then fits whole simulated
runs, so that an error is not left to grow from row to row. Each step bends with the cost's narrow valleys
(geodesic acceleration, Transtrum and Sethna 2012).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import lu_factor, lu_solve

from simshot.data.rows import Array
from simshot.operating.export.form import Value, apply, join, state, where

STATES, UNITS = 4, 14
BOUND = 8.0  # standard deviations
RETRIES = 30
SCORED_ROWS = 6000  # at least: neighbouring rows say much the same, and each is a row of the Jacobian
PROBE = 0.1  # the share of a step over which the errors' curvature is measured
LONGEST_RESPONSE = 60  # rows, of which twice as many shape the linear system


@dataclass(frozen=True)
class Signals:
    """Standardised. Each is (rows, runs, any), except `opening`, which is (runs, any)."""

    x: Array  # the inputs, and a last column of ones
    opening: Array  # what a run starts from
    others: Array  # features that explain some of the outputs without the states
    y: Array
    weights: Array

    @property
    def stride(self) -> int:
        """One row in this many is scored."""
        return max(self.y[..., 0].size // SCORED_ROWS, 1)


@dataclass(frozen=True)
class Feedback:
    first: Array  # (opening, states)
    inner: Array  # (z, units)
    onward: Array  # (z + units, states)
    outward: Array  # (states + others, outputs), which serves only the fit

    def __call__(self, x: Value, opening: Value, begins: Value) -> Value:
        """The states, from what gave the signals their `x` and `opening`."""
        before = state("learnt state", STATES)
        states = where(begins, opening @ self.first, before).called("learnt state")
        z = join(states, x)
        before.becomes((join(z, apply("tanh", z @ self.inner)) @ self.onward).clipped(-BOUND, BOUND))
        return states

    @classmethod
    def linear(cls, signals: Signals) -> Self:
        transition, entry = _nearest_linear_system(signals)
        width = STATES + signals.x.shape[-1]
        inner = np.random.default_rng(0).normal(0, width**-0.5, (width, UNITS))
        onward = np.vstack([transition, entry, np.zeros((1 + UNITS, STATES))])
        found = cls(np.zeros((signals.opening.shape[1], STATES)), inner, onward, np.empty(0))
        scale = found._trace(signals, np.inf)[..., :STATES].std(axis=(0, 1)) + 1e-12
        onward[:STATES] *= scale[:, None]
        onward /= scale
        seen = _flat(_seen(signals, found._trace(signals)))
        ridge = len(seen) * np.where(np.arange(seen.shape[1]) < STATES, 1e-4, 1)  # the states come first
        return replace(
            found, outward=np.linalg.solve(seen.T @ seen + np.diag(ridge), seen.T @ _flat(signals.y))
        )

    def improved(self, signals: Signals, iterations: int) -> Self:
        found, errors, damping = self, self._errors(signals), 1e-2
        for _ in range(iterations):
            jacobian = found._jacobian(signals)
            curvature = jacobian.T @ jacobian
            for _ in range(RETRIES):
                damped = lu_factor(curvature + damping * np.eye(len(curvature)))
                step = -lu_solve(damped, errors.astype(np.float32) @ jacobian)
                slope = (found._moved(PROBE * step)._errors(signals) - errors) / PROBE
                bend = (slope - jacobian @ step.astype(np.float32)) / PROBE
                tried = found._moved(step - lu_solve(damped, bend.astype(np.float32) @ jacobian))
                if (left := tried._errors(signals)) @ left < errors @ errors:
                    found, errors, damping = tried, left, damping / 3
                    break
                damping *= 2.5
            else:
                break
        return found

    def _trace(self, signals: Signals, bound: float = BOUND) -> Array:
        """(rows, runs, z + units)"""
        trace, width = np.empty((*signals.x.shape[:2], len(self.onward))), len(self.inner)
        trace[..., STATES:width], states = signals.x, signals.opening @ self.first
        for now in trace:
            now[:, :STATES] = states
            now[:, width:] = np.tanh(now[:, :width] @ self.inner)
            states = np.clip(now @ self.onward, -bound, bound)
        return trace

    def _errors(self, signals: Signals) -> Array:
        """Weighted, at the scored rows, and flat."""
        seen, scored = _seen(signals, self._trace(signals), signals.stride), slice(None, None, signals.stride)
        return ((seen @ self.outward - signals.y[scored]) * signals.weights[scored]).ravel()

    def cost(self, signals: Signals) -> float:
        return float((self._errors(signals) ** 2).sum())

    def _moved(self, step: Array) -> Self:
        parts = list(vars(self).values())
        steps = np.split(step, np.cumsum([part.size for part in parts])[:-1])
        return type(self)(*(part + each.reshape(part.shape) for part, each in zip(parts, steps, strict=True)))

    def _jacobian(self, signals: Signals) -> Array:
        """(errors, weights). Single precision is enough for a direction, and twice as quick."""
        trace, weights = self._trace(signals), signals.weights[:: signals.stride]
        outputs, moving = weights.shape[-1], self.first.size + self.inner.size + self.onward.size
        jacobian = np.zeros((*weights.shape, moving + self.outward.size), np.float32)
        self._fill_effects_through_states(jacobian[..., :moving], signals, trace)
        for output in range(outputs):
            jacobian[:, :, output, moving + output :: outputs] = _seen(signals, trace, signals.stride)
        jacobian *= weights[..., None].astype(np.float32)
        return _flat(jacobian)

    def _fill_effects_through_states(self, effects: Array, signals: Signals, trace: Array) -> None:
        """(scored rows, runs, outputs, weights), from each weight's effect on the states, row after row."""
        runs, width = trace.shape[1], len(self.inner)
        by_unit = (1 - trace[..., None, width:] ** 2) * self.onward[width:].T  # (rows, runs, states, units)
        by_state = self.onward[:STATES].T + by_unit @ self.inner[:STATES].T
        at_bound = np.abs(trace @ self.onward) > BOUND
        trace, by_unit, by_state, outward = (
            each.astype(np.float32) for each in (trace, by_unit, by_state, self.outward[:STATES].T)
        )
        carried = np.zeros((runs, STATES, effects.shape[-1]), np.float32)
        inner_from, onward_from = self.first.size, self.first.size + self.inner.size
        for each in range(STATES):
            carried[:, each, each:inner_from:STATES] = signals.opening
        for row, now in enumerate(trace):
            if row % signals.stride == 0:
                effects[row // signals.stride] = outward @ carried
            carried = by_state[row] @ carried
            of_inner = now[:, None, :width, None] * by_unit[row, :, :, None]
            carried[..., inner_from:onward_from] += of_inner.reshape(runs, STATES, -1)
            for each in range(STATES):
                carried[:, each, onward_from + each :: STATES] += now
            carried[at_bound[row]] = 0


def _nearest_linear_system(signals: Signals) -> tuple[Array, Array]:
    """(states, states) and (inputs, states), from the strongest modes of the impulse response."""
    x = signals.x[..., :-1]
    half, inputs = max(min(len(x) // 4, LONGEST_RESPONSE), STATES), x.shape[-1]
    past = sliding_window_view(x[:-1], 2 * half, axis=0)[..., ::-1].swapaxes(-1, -2)
    past = past.reshape(-1, 2 * half * inputs)
    gram = past.T @ past + 1e-3 * len(past) * np.eye(past.shape[1])
    impulse = np.linalg.solve(gram, past.T @ _flat(signals.y[2 * half :])).reshape(2 * half, inputs, -1)

    def hankel(shift: int) -> Array:
        return np.block([[impulse[row + column + shift] for column in range(half)] for row in range(half)])

    left, sizes, right = np.linalg.svd(hankel(0))
    transition = left[:, :STATES].T @ hankel(1) @ right[:STATES].T / (sizes[:STATES] + 1e-12)
    stable = transition / max(np.abs(np.linalg.eigvals(transition)).max() / 0.99, 1)
    return stable, left[:inputs, :STATES]


def _seen(signals: Signals, trace: Array, stride: int = 1) -> Array:
    return np.concatenate([trace[::stride, :, :STATES], signals.others[::stride]], axis=-1)


def _flat(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])
