"""An emulator whose results follow from a row alone: of settled cases, or of points on curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from simshot.data.rows import Array
from simshot.emulation.base import Emulator, Names
from simshot.emulation.cases import Cases
from simshot.emulation.interpolation import Interpolator
from simshot.regression.scaling import Logarithms
from simshot.simulators.base import Named

MOST_POINTS = 1000
EARLY = 0.02  # of a curve's duration: from then on, time counts by its logarithm
WIDE_RATIO = 2.0  # of an input's highest value to its lowest, from which its logarithm is taken


@dataclass(frozen=True)
class Scales:
    """Puts inputs, parameters and a curve's time between -1 and 1."""

    logs: Logarithms
    centre: Array
    half_width: Array
    duration_s: float  # 0 for settled cases

    @classmethod
    def of(cls, box: Array, duration_s: float) -> Self:
        logs = Logarithms(np.where((box[0] > 0) & (box[1] > WIDE_RATIO * box[0]), box[0], np.nan))
        low, high = logs(box)
        return cls(logs, (low + high) / 2, np.where(high > low, (high - low) / 2, np.inf), duration_s)

    def __call__(self, x: Array, time: Array, points: Array) -> Array:
        columns = [(self.logs(x) - self.centre) / self.half_width, 2 * points - 1]
        if self.duration_s:
            columns.append(np.log(EARLY + np.abs(time[:, None]) / self.duration_s) / 2 + 1)
        return np.hstack(columns)

    def of_cases(self, cases: Cases) -> Array:
        points = cases.points.repeat(cases.time.shape[1], axis=0)
        return self(np.concatenate(cases.x), cases.time.ravel(), points)


@dataclass(frozen=True)
class PointwiseEmulator(Emulator):
    scales: Scales
    interpolators: list[Interpolator]  # one for each result

    @classmethod
    def fit(
        cls,
        names: Names,
        scales: Scales,
        cases: Cases,
        results: Array,
        like: "PointwiseEmulator | None" = None,
    ) -> Self:
        """`results` is (cases, rows, results), or NaN."""
        z, y = scales.of_cases(cases), np.concatenate(results)
        solved = np.flatnonzero(np.isfinite(y).all(axis=1))
        use = solved[-MOST_POINTS:]  # the latest lie nearest to the calibration
        earlier = like.interpolators if like else [None] * y.shape[1]
        fits = [Interpolator.fit(z[use], each, old) for each, old in zip(y[use].T, earlier, strict=True)]
        return cls(*names, scales, fits)

    def steady(self, inputs: Named, parameters: Named) -> Named:
        """A curve is taken to have settled at the end of the emulated time."""
        x = self.stacked(inputs)
        return self._at(x, np.full(len(x), self.scales.duration_s), self.prior.points(parameters, len(x)))

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        points = self.prior.points(parameters, len(time)).repeat(time.shape[1], axis=0)
        results = self._at(np.concatenate(self.stacked(inputs)), time.ravel(), points)
        return {name: values.reshape(time.shape) for name, values in results.items()}

    def _at(self, x: Array, time: Array, points: Array) -> Named:
        z = self.scales(x, time, points)
        return self.named(np.column_stack([each.mean(z) for each in self.interpolators]))

    def error_variance(self, inputs: Named, time: Array, parameters: Named) -> Named:
        z = self.scales(self.stacked(inputs), time, self.prior.points(parameters, len(time)))
        return self.named(np.column_stack([np.maximum(each.error(z), 0) for each in self.interpolators]))

    def typical_errors(self) -> Array:
        return np.array([np.sqrt(np.mean(each.left_out_errors() ** 2)) for each in self.interpolators])

    def most_telling(self, pool: Cases, count: int, failed: Cases) -> Cases:
        """The cases of `pool` that together most reduce the error over all of it."""
        rows = pool.time.shape[1]
        z = self.scales.of_cases(pool)[np.arange(len(pool)) * rows + np.arange(len(pool)) % rows]
        errors = np.array([each.error(z, joint=True) for each in self.interpolators])
        errors /= np.trace(errors, axis1=1, axis2=2)[:, None, None] + 1e-300  # each result counts alike
        is_open, chosen = self._likely_to_solve(z, failed), list[int]()
        for _ in range(count):
            own = np.maximum(np.diagonal(errors, axis1=1, axis2=2), 0) + 1e-7
            gains = (np.einsum("rij,rij->ri", errors, errors) / own).sum(axis=0)
            gains[~is_open] *= 1e-6
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            errors -= errors[:, best, :, None] * (errors[:, best] / own[:, best, None])[:, None]
        return pool[np.array(chosen)]

    def _likely_to_solve(self, z: Array, failed: Cases) -> Array:
        if not len(failed):
            return np.ones(len(z), bool)
        solved, unsolved = self.interpolators[0].cases, self.scales.of_cases(failed)
        return cdist(z, solved).min(axis=1) < cdist(z, unsolved).min(axis=1)
