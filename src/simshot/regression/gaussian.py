"""Gaussian process regression that tells a lasting effect of the inputs from a passing disturbance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from simshot.data.rows import Array
from simshot.regression.estimate import Estimate, products
from simshot.regression.evidence import Evidence, Expectations, Labels
from simshot.regression.kernel import Kernel
from simshot.regression.terms import Record, Standardiser, Terms
from simshot.regression.tuning import most_probable

TUNING_LABELS, FITTING_LABELS = 250, 600  # the cost is cubic, and close neighbours add little


@dataclass(frozen=True)
class Regression:
    """What was learnt of one target. Predictions leave out the passing parts."""

    standardiser: Standardiser
    kernel: Kernel
    terms: Terms  # of the labels
    centre: float
    scale: float
    whitening: Array  # (labels, labels) lower triangular: makes the scaled labels independent
    weights: Array  # (labels,)

    def mean(self, record: Record, index: Array) -> Array:
        covariance = self.kernel.lasting(self.standardiser(record, index), self.terms)
        return self.centre + self.scale * (covariance @ self.weights)

    def estimate(
        self, record: Record, index: Array, joint: bool, slopes: tuple[Array, Array] | None = None
    ) -> Estimate:
        """`slopes` are effects whose sizes are standard normal, at the record's rows and at the labels.

        What the regression would take over from such an effect adds nothing to the doubt.
        """
        kernel, terms = self.kernel, self.standardiser(record, index)
        covariance = kernel.lasting(terms, self.terms)
        explained = blas.dtrmm(1.0, self.whitening.T, covariance.T, trans_a=True).T  # half a full product
        prior = kernel.lasting(terms, terms) if joint else kernel.lasting_variance(terms)
        lasting = self.scale**2 * (prior - products(explained, joint))
        if slopes:
            here, at_labels = slopes
            lasting += products(here[index] - explained @ (self.whitening @ at_labels), joint)
        mean = self.centre + self.scale * (covariance @ self.weights)
        return Estimate(mean, lasting, self.scale**2 * kernel.passing_variance(terms))


class Learning:
    """One target being learnt. Calibration returns to it several times, with a better base each time."""

    def __init__(self, y: Array, expected: Expectations, most_labels: int = FITTING_LABELS) -> None:
        """`y` is (rows,) and NaN where it is not measured."""
        if not np.isfinite(y).any():
            raise FloatingPointError("no label of an output is left to learn from")
        self.expected, self.labelled = expected, evenly(np.flatnonzero(np.isfinite(y)), most_labels)
        # Without a base the level is unknown. With one, the target is an error, and is expected to be zero.
        self.centre = 0.0 if expected.bend else float(y[self.labelled].mean())
        self.scale = float(np.sqrt(np.mean((y[self.labelled] - self.centre) ** 2))) or 1.0
        self._point: Array | None = None

    def tune(self, record: Record, y: Array, slopes: Array | None = None) -> Self:
        """Choose the kernel for `y` (rows,), of which the (labels, any) `slopes` may explain a part.

        Its `surprise` is then the negative log posterior, by which two accounts of the same labels compare.
        """
        at, rows = self.labelled, record.rows
        self.standardiser = Standardiser.of(record, at, self.expected.reach)
        known = np.empty((len(at), 0)) if slopes is None else slopes / self.scale
        places = record.time[at], record.run[at], rows.run[at]
        labels = Labels(self.standardiser(record, at), self._scaled(y), *places, known)
        prior = record.spans, self.expected, record.of_curves
        self._evidence = tuning = Evidence(labels, *prior)
        if len(at) > TUNING_LABELS:
            tuning = Evidence(labels[evenly(np.arange(len(at)), TUNING_LABELS)], *prior)
        best = most_probable(tuning, self._point)
        self._point, self.surprise, self.kernel = best.point, float(best.value), best.kernel
        return self

    def factor(self, record: Record) -> Array:
        """The Cholesky factor of the scaled labels' covariance."""
        terms = self.standardiser(record, self.labelled)
        return np.linalg.cholesky(self._evidence.covariance(self.kernel, terms))

    def passing_whitening(self) -> Array:
        """(labels, labels) makes the labels independent, if nothing lasting is left in them."""
        identity = np.eye(len(self.labelled))
        factor = np.linalg.cholesky(self._evidence.passing(self.kernel))
        return solve_triangular(factor, identity, lower=True) / self.scale

    def cost(self, record: Record, y: Array) -> float:
        """The negative log likelihood of `y`, with the kernel as it is."""
        factor = self.factor(record)
        white = solve_triangular(factor, self._scaled(y), lower=True, check_finite=False)
        return float(white @ white / 2 + np.log(np.diag(factor)).sum())

    def regression(self, record: Record, y: Array) -> Regression:
        whitening = np.ascontiguousarray(lapack.dtrtri(self.factor(record), lower=True)[0])
        weights = (whitening @ self._scaled(y)) @ whitening
        terms = self.standardiser(record, self.labelled)
        return Regression(self.standardiser, self.kernel, terms, self.centre, self.scale, whitening, weights)

    def _scaled(self, y: Array) -> Array:
        return (y[self.labelled] - self.centre) / self.scale


def regress(record: Record, y: Array, expected: Expectations) -> Regression:
    return Learning(y, expected).tune(record, y).regression(record, y)


def evenly(index: Array, most: int) -> Array:
    return index if len(index) <= most else index[np.linspace(0, len(index) - 1, most).round().astype(int)]
