"""What a kernel is chosen by: a prior for the sizes of its parts, and the labels."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.linalg import block_diag

from simshot.data.rows import Array
from simshot.regression.kernel import Kernel, matern
from simshot.regression.terms import Terms

JITTER = 1e-6


@dataclass(frozen=True)
class Expectations:
    """The prior's medians. Variances are shares of the target's, and every prior is log-normal."""

    trend: float = 0.3  # of all columns together
    trend_spread: float = 1.5  # how far the logarithm of one column's may stray from the others'
    smooth: float = 0.2
    bend: float = 0.0  # only where there is a base
    reach: float = 1.0  # see `Standardiser`


@dataclass(frozen=True)
class Labels:
    """What a kernel is judged on."""

    terms: Terms
    y: Array
    time: Array
    run: Array  # labels of one run share an offset and a drift
    stretch: Array  # and those of one unbroken stretch of it, an unknown past
    slopes: Array  # (labels, any) known effects whose sizes are standard normal: a simulator's parameters

    def __getitem__(self, index: Array) -> "Labels":
        return Labels(*(getattr(self, field.name)[index] for field in fields(self)))


class Evidence:
    """Some labels, and the kernel's prior. A point is in standard deviations of that prior."""

    def __init__(self, labels: Labels, spans: Array, expected: Expectations, of_curves: bool = False) -> None:
        self.labels, self.spans = labels, spans
        self.same_run = 1.0 * (labels.run[:, None] == labels.run)
        start, same_stretch = labels.terms.start, labels.stretch[:, None] == labels.stretch
        self.started = (
            (np.outer(start, start) * same_stretch + np.diag(start**2)) / 2 if start.any() else None
        )
        self.apart = np.abs(np.subtract.outer(labels.time, labels.time))
        gaps = np.abs(np.diff(labels.time)[np.diff(labels.run) == 0])
        gap, duration = (np.median(gaps) if len(gaps) else 0) or 1.0, np.ptp(labels.time) or 1.0
        priors = {  # the median, and the standard deviation of the logarithm
            "smooth": (expected.smooth, 2.0),
            "bend": (expected.bend, 2.5),
            "bend_length": (1.0, 0.7),
            "fade_rows": (spans[-1] / 6, 1.0),
            "rise": (1.0, 0.7),
            "lasting_growth": (1.5, 0.5),
            "passing_growth": (1.5, 0.5),
            "drift": (0.1, 1.5),
            "drift_s": (np.sqrt(gap * duration) / 2, 1.5),
            "run_offset": (0.0 if self.same_run.all() else 0.05, 1.5),
            "noise": (0.15, 2.0),
            "start": (0.5, 2.5),
        }
        if of_curves:  # a curve is as likely to stray by itself as with its neighbours
            priors["run_shape"] = (0.0 if self.same_run.all() else expected.smooth, 2.0)
        self.names = list(priors)
        medians, widths = np.array(list(priors.values())).T
        columns, features = labels.terms.trend.shape[2], labels.terms.state.shape[1]
        self.sizes = np.cumsum([columns, features])
        self.medians = np.concatenate(
            [np.full(columns, expected.trend / columns), np.full(features, 0.3 / features), medians]
        )
        self.mixing = block_diag(
            _family(columns, 1.5, expected.trend_spread), _family(features, 1.2, 1.2), np.diag(widths)
        )

    def kernel(self, point: Array) -> Kernel:
        values, (first, second) = self.medians * np.exp(self.mixing @ point), self.sizes
        trends, stretches, rest = values[:first], values[first:second], values[second:]
        return Kernel(self.spans, trends, stretches, **dict(zip(self.names, rest.tolist(), strict=True)))

    def covariance(self, kernel: Kernel, terms: Terms) -> Array:
        """Of the labels, without the slopes. `terms` may come from another base than the labels' own."""
        return kernel.lasting(terms, terms) + self.passing(kernel)

    def fading(self, kernel: Kernel) -> Array:
        """(labels, labels) the drift's correlation."""
        return np.exp(np.maximum(self.apart * (-1 / kernel.drift_s), -50)) * self.same_run

    def steady(self, kernel: Kernel, fading: Array) -> Array:
        """The covariance of drift, offsets of runs and noise, before it grows with the base."""
        covariance = kernel.drift * fading
        if kernel.run_offset:
            covariance += kernel.run_offset * self.same_run
        covariance.flat[:: len(covariance) + 1] += kernel.noise
        return covariance

    def passing(self, kernel: Kernel) -> Array:
        """The part of the labels' covariance that will not repeat."""
        covariance, terms = self.rough(kernel, self.steady(kernel, self.fading(kernel))), self.labels.terms
        if kernel.run_shape:
            distance = kernel.distances(terms, terms)
            shapes = kernel.run_shape * self.same_run * matern(distance, np.exp(-distance))
            covariance += scaled(shapes, kernel.lasting_growth**terms.level)
        return covariance

    def rough(self, kernel: Kernel, steady: Array) -> Array:
        """The same without the curves' own shapes."""
        covariance = scaled(steady, kernel.passing_growth**self.labels.terms.level)
        if self.started is not None:
            covariance += kernel.start * self.started
        covariance.flat[:: len(covariance) + 1] += JITTER
        return covariance


def scaled(matrix: Array, sizes: Array) -> Array:
    """With each row and each column multiplied by its size."""
    if (sizes == 1).all():  # as without a base
        return matrix.copy()
    result = matrix * sizes
    result *= sizes[:, None]
    return result


def _family(count: int, shared: float, own: float) -> Array:
    """(count, count + 1): logarithms that share one level, from which each may stray."""
    return np.column_stack([np.full(count, shared), own * np.eye(count)])
