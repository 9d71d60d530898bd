"""An emulator of runs through time: each row's results from the inputs, and from its own earlier results.

The weights of the features are polynomials in the parameters, which suits an equation of motion far better
than its solution does. They are fitted to single steps, and judged on whole runs that were left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from simshot.data.rows import Array
from simshot.emulation.base import Emulator
from simshot.emulation.cases import Cases
from simshot.emulation.memory import RESULT_DELAYS, Memory
from simshot.process import Process
from simshot.simulators.base import Named, Parameter

FEEDBACKS = (0, 1, 2, RESULT_DELAYS + 1)  # without any, it cannot be unstable
PENALTIES = (1e-9, 1e-7, 1e-5, 1e-3)
MOST_WEIGHTS = 2000
JUDGING_EVERY = 5  # runs


@dataclass(frozen=True)
class RecurrentEmulator(Emulator):
    memory: Memory
    centre: Array  # (inputs + results,)
    scale: Array
    reach: Array  # (2, results) standardised: it never goes beyond
    focus: Array  # the point of the prior about which it is accurate
    first_weights: Array  # (1 + inputs + parameters, results) for a first row with no measurement
    weights: Array  # (terms of the polynomial, features, results)
    errors: Array  # (results,)
    step_s: float
    settling_rows: int

    @classmethod
    def fit(
        cls,
        names: tuple[tuple[str, ...], tuple[str, ...], dict[str, Parameter]],
        process: Process,
        cases: Cases,
        results: Array,
        focus: Array,
        importance: Array,
    ) -> Self:
        """`names` are the inputs, results and parameters. `results` is (cases, rows, results), all solved."""
        signals, inputs = np.concatenate([cases.x, results], axis=-1), cases.x.shape[-1]
        centre, scale = _centre_and_scale(signals, importance)
        u, y = np.split((signals - centre) / scale, [inputs], axis=-1)
        ends = np.array([y.min(axis=(0, 1)), y.max(axis=(0, 1))])
        firsts = np.column_stack([np.ones(len(u)), u[:, 0], cases.points - focus])
        unfitted = cls(
            *names,
            memory=Memory.of(inputs, y.shape[-1], process.memory_rows, process.start_rows > 0),
            centre=centre,
            scale=scale,
            reach=ends + np.outer([-0.5, 0.5], np.ptp(ends, axis=0)),
            focus=focus,
            first_weights=np.linalg.lstsq(firsts, y[:, 0])[0],
            weights=np.empty(0),
            errors=np.empty(0),
            step_s=process.step_s or 1.0,
            settling_rows=2 * process.settling_rows,
        )
        return unfitted._learnt(u, y, cases.points, importance)

    def _learnt(self, u: Array, y: Array, points: Array, importance: Array) -> Self:
        """In the form that best follows the runs that were left out."""
        steps = _Steps(self.memory, u, y, _polynomial(points - self.focus))
        judging = np.arange(len(u)) % JUDGING_EVERY == JUDGING_EVERY - 1

        def errors_of(weights: Array) -> Array:
            followed = replace(self, weights=weights)._follow(u[judging], points[judging], y[judging, :1])
            return np.sqrt(np.average(((followed - y[judging]) ** 2).mean(axis=1), 0, importance[judging]))

        errors = [errors_of(weights) for weights in steps.solutions(importance * ~judging, FORMS)]
        best = int(np.argmin(np.log(np.array(errors) + 1e-9).sum(axis=1)))
        (weights,) = steps.solutions(importance, [FORMS[best]])
        return replace(self, weights=weights, errors=errors[best] * self.scale[u.shape[-1] :])

    def steady(self, inputs: Named, parameters: Named) -> Named:
        held = {name: np.repeat(u[:, None], self.settling_rows, axis=1) for name, u in inputs.items()}
        return {name: y[:, -1] for name, y in self._run(self.stacked(held), parameters, {}).items()}

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        return self._run(self.stacked(inputs), parameters, start)

    def _run(self, x: Array, parameters: Named, start: Named) -> Named:
        (u_centre, centre), (u_scale, scale) = (np.split(a, [x.shape[-1]]) for a in (self.centre, self.scale))
        blank = np.full(next(iter(start.values())).shape if start else (len(x), 1), np.nan)
        given = (np.stack([start.get(name, blank) for name in self.results], axis=-1) - centre) / scale
        y = self._follow((x - u_centre) / u_scale, self.prior.points(parameters, len(x)), given)
        return self.named(centre + scale * y)

    def _follow(self, u: Array, points: Array, given: Array) -> Array:
        """(cases, rows, results). Where a result is `given` in the first rows, it goes on from that."""
        memory, y = self.memory, np.empty((*u.shape[:2], len(self.results)))
        weights = np.tensordot(_polynomial(points - self.focus), self.weights, 1)
        usual = np.column_stack([np.ones(len(u)), u[:, 0], points - self.focus]) @ self.first_weights
        y[:, 0] = np.where(np.isnan(given[:, 0]), usual, given[:, 0])
        state, (lowest, highest) = memory.opened(u[:, 0], y[:, 0]), self.reach
        for row in range(1, u.shape[1]):
            found = (memory.features(state, u[:, row])[:, None] @ weights)[:, 0]
            y[:, row] = found = np.minimum(np.maximum(found, lowest), highest)
            if row < given.shape[1]:
                found = np.where(np.isnan(given[:, row]), found, given[:, row])
            state = memory.advanced(state, u[:, row], found)
        return y

    def error_variance(self, inputs: Named, time: Array, parameters: Named) -> Named:
        return self.named(np.tile(self.errors**2, (len(time), 1)))

    def typical_errors(self) -> Array:
        return self.errors


FORMS = [(feedback, penalty) for feedback in FEEDBACKS for penalty in PENALTIES]


class _Steps:
    """The normal equations of each run's single steps."""

    def __init__(self, memory: Memory, u: Array, y: Array, terms: Array) -> None:
        self.memory, self.terms = memory, terms
        state, by_row = memory.opened(u[:, 0], y[:, 0]), []
        for row in range(1, u.shape[1]):
            by_row.append(memory.features(state, u[:, row]))
            state = memory.advanced(state, u[:, row], y[:, row])
        features = np.stack(by_row, axis=1)
        self.grams, self.moments = (features.mT @ each / len(by_row) for each in (features, y[:, 1:]))

    def solutions(self, importance: Array, forms: list[tuple[int, float]]) -> Iterator[Array]:
        """(terms, features, results) for each feedback and penalty."""
        term, feature = self._pairs()
        gram, moments = np.zeros((len(term),) * 2), np.zeros((len(term), self.moments.shape[-1]))
        weighted = self.terms * (importance / importance.sum())[:, None]
        for each in np.unique(term):
            own = term == each
            by_term = np.tensordot(weighted[:, [each]] * self.terms, self.grams[:, feature[own]], (0, 0))
            gram[own] = by_term[term, :, feature].T
            moments[own] = np.tensordot(weighted[:, each], self.moments[:, feature[own]], 1)
        for feedback, penalty in forms:
            use = self.memory.feedback[feature] <= feedback
            factor = cho_factor(gram[np.ix_(use, use)] + penalty * np.eye(use.sum()), check_finite=False)
            weights = np.zeros((self.terms.shape[1], *self.moments.shape[1:]))
            weights[term[use], feature[use]] = cho_solve(factor, moments[use], check_finite=False)
            yield weights

    def _pairs(self) -> tuple[Array, Array]:
        """The term and the feature of each weight: bends get no squares, and the highest terms go first."""
        term, feature = np.indices((self.terms.shape[1], self.grams.shape[1])).reshape(2, -1)
        parameters = int((np.sqrt(8 * self.terms.shape[1] + 1) - 3) / 2 + 0.5)
        wanted = (term <= parameters) | (feature < self.memory.linear_features)
        return term[wanted][:MOST_WEIGHTS], feature[wanted][:MOST_WEIGHTS]


def _polynomial(offsets: Array) -> Array:
    """(cases, terms): 1, each offset, and their products."""
    first, second = np.triu_indices(offsets.shape[1])
    return np.column_stack([np.ones(len(offsets)), offsets, offsets[:, first] * offsets[:, second]])


def _centre_and_scale(signals: Array, importance: Array) -> tuple[Array, Array]:
    centre = np.average(signals.mean(axis=1), 0, importance)
    scale = np.sqrt(np.average(((signals - centre) ** 2).mean(axis=1), 0, importance))
    return centre, np.where(scale > 1e-12 * np.abs(centre), scale, 1.0)
