"""Gaussian process regression that tells a lasting effect of the inputs from a passing disturbance."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from simshot.data.rows import Array
from simshot.models.features import centre_and_scale

TUNING_ROWS, FITTING_ROWS = 200, 600  # the cost is cubic, and close neighbours add little
CHUNK = 512
RELEVANCE_WIDTH = 1.5  # how far the log weight of one feature may stray from the others'

Fitted = dict[str, Array]


def fit(features: Array, y: Array, time: Array, run: Array) -> Fitted:
    """Fit y = linear + smooth function of the features + drift in time + an offset for each run + noise.

    The last three will not repeat, so they take their share of the errors here and are left out of
    predictions. Their sizes, and each feature's relevance, maximise the marginal likelihood.
    `evidence` is that log likelihood, in the units of `y`. Rows where `y` is NaN only scale the features.
    """
    known = np.isfinite(y)
    centre, scale = centre_and_scale(features[known], features)
    features, y, time, run = features[known], y[known], time[known], run[known]
    mean, spread = y.mean(), y.std() or 1.0
    x, y = (features - centre) / scale, (y - mean) / spread

    def on_at_most(count: int) -> "_Likelihood":
        use = np.unique(np.linspace(0, len(y) - 1, count).round().astype(int))
        return _Likelihood(x[use], y[use], time[use], run[use])

    tuning, fitting = on_at_most(TUNING_ROWS), on_at_most(FITTING_ROWS)
    limits = [(value - 10, value + 6) for value in tuning.prior]
    best = minimize(tuning, tuning.prior, jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": 50})
    linear, smooth, (amplitude, *_) = fitting.unpack(best.x)
    weights = cho_solve(cho_factor(fitting.covariance(best.x)[0]), fitting.y)
    return {
        "centre": centre,
        "scale": scale,
        "offset": np.array(mean + spread * weights.sum()),
        "slopes": spread * linear * (weights @ fitting.x),
        "stretch": np.sqrt(smooth),
        "points": fitting.x * np.sqrt(smooth),
        "heights": spread * amplitude * weights,
        "evidence": np.array(-best.fun - len(tuning.y) * np.log(spread)) * len(y) / len(tuning.y),
    }


def predict(fitted: Fitted, features: Array) -> Array:
    y = np.empty(len(features))
    for start in range(0, len(y), CHUNK):
        x = (features[start : start + CHUNK] - fitted["centre"]) / fitted["scale"]
        smooth = _similarity(x * fitted["stretch"], fitted["points"]) @ fitted["heights"]
        y[start : start + CHUNK] = fitted["offset"] + x @ fitted["slopes"] + smooth
    return y


def _similarity(a: Array, b: Array) -> Array:
    """exp(−|a − b|² / 2) for every pair, as one matrix product."""
    exponent = a @ b.T
    exponent -= (a**2).sum(axis=1)[:, None] / 2
    exponent -= (b**2).sum(axis=1) / 2
    return np.exp(exponent, out=exponent)


class _Likelihood:
    """The negative log posterior of the log hyperparameters, with its gradient."""

    def __init__(self, x: Array, y: Array, time: Array, run: Array) -> None:
        self.x, self.y = x, y
        self.same_run = run[:, None] == run
        self.apart = np.abs(time[:, None] - time) / (np.ptp(time) or 1.0)
        count = x.shape[1]
        # Linear and smooth weights; variances of the smooth part, drift, run and noise; the drift's duration.
        self.prior = np.log([*[0.3 / count] * count, *[0.5 / count] * count, 0.2, 0.1, 0.05, 0.1, 0.03])
        # Features share one level of relevance, from which each may stray.
        shared = RELEVANCE_WIDTH**2 * np.eye(count) + 2.0**2
        self.precision = np.diag(np.full(len(self.prior), 1 / 2.0**2))
        for part in (slice(0, count), slice(count, 2 * count)):
            self.precision[part, part] = np.linalg.inv(shared)

    def unpack(self, logs: Array) -> list[Array]:
        return np.split(np.exp(logs), [self.x.shape[1], 2 * self.x.shape[1]])

    def covariance(self, logs: Array) -> tuple[Array, list[Array]]:
        """The whole matrix, and its derivatives by the last five hyperparameters."""
        linear, smooth, (amplitude, drift, offset, noise, duration) = self.unpack(logs)
        stretched = self.x * np.sqrt(smooth)
        parts = [
            amplitude * _similarity(stretched, stretched),
            drift * self.same_run * np.exp(-np.minimum(self.apart / duration, 50)),
            offset * self.same_run * (not self.same_run.all()),
            noise * np.eye(len(self.y)),
        ]
        return 1 + (self.x * linear) @ self.x.T + sum(parts), [*parts, parts[1] * self.apart / duration]

    def __call__(self, logs: Array) -> tuple[float, Array]:
        covariance, derivatives = self.covariance(logs)
        factor = cho_factor(covariance, check_finite=False)
        inverse = cho_solve(factor, np.eye(len(self.y)), check_finite=False)
        weights = inverse @ self.y
        pull = (inverse - np.outer(weights, weights)) / 2  # the derivative by each entry of the covariance
        linear, smooth, _ = self.unpack(logs)
        bent = pull * derivatives[0]
        gradient = np.concatenate(
            [
                linear * ((pull @ self.x) * self.x).sum(axis=0),
                smooth * (((bent @ self.x) * self.x).sum(axis=0) - bent.sum(axis=1) @ self.x**2),
                [np.vdot(pull, derivative) for derivative in derivatives],
            ]
        )
        stray = self.precision @ (logs - self.prior)
        value = self.y @ weights / 2 + np.log(np.diag(factor[0])).sum() + stray @ (logs - self.prior) / 2
        return value, gradient + stray
