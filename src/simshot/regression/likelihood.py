"""The negative log posterior of one kernel, with its derivatives.

A setting's logarithm moves the labels' covariance K by some D. With the weights w = K⁻¹y, the gradient is
(tr K⁻¹D − wᵀDw) / 2. The curvature is taken to be (Dw)ᵀK⁻¹(Dw) / 2, known as the average information. So all
that is needed of each D is that trace and its effect Dw, which together are called its move.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from simshot.data.rows import Array
from simshot.regression.evidence import Evidence, scaled


class Trial:
    """One point of the prior. Its `value` is infinite where the covariance cannot be factorised."""

    def __init__(self, evidence: Evidence, point: Array) -> None:
        self.evidence, self.point, self.terms = evidence, point, evidence.labels.terms
        kernel, terms, labels = evidence.kernel(point), self.terms, evidence.labels
        self.kernel, self.features = kernel, kernel.linear_features(terms)
        self.lasting = self.features @ self.features.T + 1
        if kernel.smooth:
            self.distance = kernel.distances(terms, terms)
            self.smooth, self.decay = kernel.smooth_part(self.distance)
            self.lasting += self.smooth
        if kernel.run_shape:  # it does not last, but grows and stretches as the smooth part does
            self.own_share = kernel.run_shape / kernel.smooth * evidence.same_run
            self.lasting += self.own_share * self.smooth
        if kernel.bend:
            self.gaps = kernel.bend_gaps(terms, terms)
            self.bend = kernel.bend_part(self.gaps)
            self.lasting += self.bend
        self.fading = evidence.fading(kernel)
        self.steady = evidence.steady(kernel, self.fading)
        covariance = evidence.rough(kernel, self.steady)
        covariance += scaled(self.lasting, kernel.lasting_growth**terms.level)
        if labels.slopes.size:
            covariance += labels.slopes @ labels.slopes.T
        self.factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        self.weights = lapack.dpotrs(self.factor, labels.y, lower=True)[0]
        self.value = np.inf
        if not failed and np.isfinite(self.weights).all():
            self.value = (
                labels.y @ self.weights / 2 + np.log(self.factor.diagonal()).sum() + point @ point / 2
            )

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient by the point, and a (labels, point) R for which the curvature is RᵀR + I."""
        whitening = lapack.dtrtri(self.factor, lower=True)[0]
        inverse, kernel, level = whitening.T @ whitening, self.kernel, self.terms.level
        lasting = _Probe(inverse, self.weights, kernel.lasting_growth**level)
        by_span, by_column = self._of_trends(lasting)
        named = self._of_spans(by_span) | self._of_lasting(lasting) | self._of_passing(inverse)
        unused = np.zeros(1 + len(level))
        others = [named.get(name, unused) for name in self.evidence.names]
        moves = np.column_stack([by_column, self._of_stretches(lasting), *others]) @ self.evidence.mixing
        traces, effects = moves[0], moves[1:]
        return (traces - self.weights @ effects) / 2 + self.point, whitening @ effects / np.sqrt(2)

    def _of_spans(self, by_span: Array) -> dict[str, Array]:
        kernel, shares = self.kernel, self.kernel.span_weights
        fade, rise = kernel.spans / kernel.fade_rows, kernel.rise * np.log(kernel.spans)
        return {"fade_rows": by_span @ (fade - shares @ fade), "rise": by_span @ (rise - shares @ rise)}

    def _of_lasting(self, probe: "_Probe") -> dict[str, Array]:
        moves = {"lasting_growth": probe.of_growth(self.lasting, self.terms.level)}
        if self.kernel.smooth:
            moves["smooth"] = probe.of(self.smooth)
        if self.kernel.run_shape:
            moves["run_shape"] = probe.of(self.own_share * self.smooth)
        if self.kernel.bend:
            moves |= {"bend": probe.of(self.bend), "bend_length": probe.of(self.bend * self.gaps)}
        return moves

    def _of_passing(self, inverse: Array) -> dict[str, Array]:
        kernel, evidence, level = self.kernel, self.evidence, self.terms.level
        probe = _Probe(inverse, self.weights, kernel.passing_growth**level)
        moves = {
            "drift": kernel.drift * probe.of(self.fading),
            "drift_s": kernel.drift / kernel.drift_s * probe.of(self.fading * evidence.apart),
            "noise": kernel.noise * probe.joined(probe.inverse.trace(), probe.weights),
            "passing_growth": probe.of_growth(self.steady, level),
        }
        if kernel.run_offset:
            moves["run_offset"] = kernel.run_offset * probe.of(evidence.same_run)
        if (started := evidence.started) is not None:
            moves["start"] = kernel.start * np.append(np.vdot(inverse, started), started @ self.weights)
        return moves

    def _of_trends(self, probe: "_Probe") -> tuple[Array, Array]:
        """(1 + labels, spans) and (1 + labels, columns)"""
        features = self.features
        traces = np.einsum("ij,ij->j", probe.inverse @ features, features)
        moves = probe.joined(traces, features * (probe.weights @ features))
        moves = moves.reshape(len(moves), len(self.kernel.spans), -1)
        return np.einsum("isc->is", moves), np.einsum("isc->ic", moves)

    def _of_stretches(self, probe: "_Probe") -> Array:
        """(1 + labels, features). Each D is a shared matrix times a feature's (a − b)² = a² − 2ab + b²."""
        kernel, x, weights = self.kernel, self.terms.state, probe.weights[:, None]
        if not kernel.smooth:
            return np.zeros((len(x) + 1, x.shape[1]))
        shared, squares = (1 + self.distance) * self.decay, x**2
        if kernel.run_shape:
            shared *= 1 + self.own_share
        pull = probe.inverse * shared
        traces = 2 * (pull.sum(axis=1) @ squares - np.einsum("ij,ij->j", pull @ x, x))
        effects = (
            squares * (shared @ weights) - 2 * x * (shared @ (weights * x)) + shared @ (weights * squares)
        )
        return probe.joined(traces, effects) * (-5 / 6 * kernel.stretches)


class _Probe:
    """Finds the (1 + labels,) moves of parts of the covariance that are scaled by `sizes`."""

    def __init__(self, inverse: Array, weights: Array, sizes: Array) -> None:
        self.inverse = scaled(inverse, sizes)
        self.weights, self.sizes = weights * sizes, sizes

    def joined(self, traces: Any, effects: Array) -> Array:
        return np.concatenate([traces[None], (effects.T * self.sizes).T])

    def of(self, part: Array) -> Array:
        return self.joined(np.vdot(self.inverse, part), part @ self.weights)

    def of_growth(self, part: Array, level: Array) -> Array:
        """The sizes are powers of the setting, with the exponents `level`."""
        if not level.any():
            return np.zeros(1 + len(level))
        trace = 2 * np.einsum("ij,ij->i", self.inverse, part) @ level
        return self.joined(trace, level * (part @ self.weights) + part @ (level * self.weights))
