"""Choosing the kernel: the sizes of its parts that are most probable, given the labels."""

from dataclasses import dataclass

import numpy as np
import scipy  # which imports `optimize` only when it is used
from scipy.linalg import block_diag, lapack

from simshot.data.rows import Array
from simshot.regression.kernel import Kernel, matern
from simshot.regression.terms import Terms

JITTER = 1e-6
FARTHEST = 7  # standard deviations of the prior
MOST_ITERATIONS = 40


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
    run: Array
    slopes: Array  # (labels, any) known effects whose sizes are standard normal: a simulator's parameters

    def __getitem__(self, index: Array) -> "Labels":
        return Labels(self.terms[index], self.y[index], self.time[index], self.run[index], self.slopes[index])


class Evidence:
    """The negative log posterior of the kernel, at a point in standard deviations of the prior."""

    def __init__(self, labels: Labels, spans: Array, expected: Expectations) -> None:
        self.labels, self.spans = labels, spans
        self.same_run = labels.run[:, None] == labels.run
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

    def most_probable(self, start: Array | None = None) -> tuple[Array, float]:
        """The point, and the value there."""
        start = np.zeros(self.mixing.shape[1]) if start is None else start
        options = {"maxiter": MOST_ITERATIONS, "ftol": 1e-5}
        bounds = [(-FARTHEST, FARTHEST)] * len(start)
        found = scipy.optimize.minimize(
            self, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return found.x, float(found.fun)

    def kernel(self, point: Array) -> Kernel:
        trends, stretches, rest = np.split(self.medians * np.exp(self.mixing @ point), self.sizes)
        return Kernel(self.spans, trends, stretches, **dict(zip(self.names, rest.tolist(), strict=True)))

    def passing(self, kernel: Kernel) -> dict[str, Array]:
        """The parts of the labels' covariance that will not repeat."""
        terms = self.labels.terms
        size = kernel.passing_growth**terms.level
        shared = np.outer(size, size) * self.same_run
        started = np.outer(terms.start, terms.start) * self.same_run + np.diag(terms.start**2)
        return {
            "drift": kernel.drift * shared * np.exp(-np.minimum(self.apart / kernel.drift_s, 50)),
            "run_offset": kernel.run_offset * shared,
            "noise": np.diag(kernel.noise * size**2),
            "start": kernel.start / 2 * started,
        }

    def covariance(self, kernel: Kernel, terms: Terms) -> Array:
        """Of the labels, without the slopes. `terms` may come from another base than the labels' own."""
        passing = sum(self.passing(kernel).values())
        return kernel.lasting(terms, terms) + passing + JITTER * np.eye(len(terms.base))

    def __call__(self, point: Array) -> tuple[float, Array]:
        kernel, terms, y = self.kernel(point), self.labels.terms, self.labels.y
        features, distance, gaps = (
            kernel.linear_features(terms),
            kernel.distances(terms, terms),
            kernel.bend_gaps(terms, terms),
        )
        fading = np.exp(-distance)
        smooth, bend = kernel.smooth * matern(distance, fading), kernel.bend * np.exp(-gaps / 2)
        growth = np.outer(*[kernel.lasting_growth**terms.level] * 2)
        lasting, passing = growth * (1 + features @ features.T + smooth + bend), self.passing(kernel)
        covariance = lasting + sum(passing.values()) + self.labels.slopes @ self.labels.slopes.T
        factor, failed = lapack.dpotrf(covariance + JITTER * np.eye(len(y)), lower=True)
        if failed or not np.isfinite(factor).all():
            return 1e10, point
        inverse = lapack.dpotri(factor, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        weights = inverse @ y
        value = y @ weights / 2 + np.log(np.diag(factor)).sum() + point @ point / 2

        # The derivatives by each entry of the covariance, and from those by each setting's logarithm.
        pull = (inverse - np.outer(weights, weights)) / 2
        grown = pull * growth
        by_feature = ((grown @ features) * features).sum(axis=0).reshape(len(self.spans), -1)
        by_square = grown * (-5 / 6 * kernel.smooth) * (1 + distance) * fading
        spread = by_square.sum(axis=1) @ terms.state**2 - ((by_square @ terms.state) * terms.state).sum(
            axis=0
        )
        by_span, shares = by_feature.sum(axis=1), kernel.span_weights()
        fade, rise = self.spans / kernel.fade_rows, kernel.rise * np.log(self.spans)
        steady = passing["drift"] + passing["run_offset"] + passing["noise"]
        slopes = {name: np.vdot(pull, part) for name, part in passing.items()} | {
            "smooth": np.vdot(grown, smooth),
            "bend": np.vdot(grown, bend),
            "bend_length": np.vdot(grown, bend * gaps),
            "fade_rows": by_span @ (fade - shares @ fade),
            "rise": by_span @ (rise - shares @ rise),
            "lasting_growth": 2 * (pull * lasting).sum(axis=1) @ terms.level,
            "passing_growth": 2 * (pull * steady).sum(axis=1) @ terms.level,
            "drift_s": np.vdot(pull, passing["drift"] * self.apart) / kernel.drift_s,
        }
        gradient = [
            by_feature.sum(axis=0),
            2 * kernel.stretches * spread,
            [slopes[name] for name in self.names],
        ]
        return value, np.concatenate(gradient) @ self.mixing + point


def _family(count: int, shared: float, own: float) -> Array:
    """(count, count + 1): logarithms that share one level, from which each may stray."""
    return np.column_stack([np.full(count, shared), own * np.eye(count)])
