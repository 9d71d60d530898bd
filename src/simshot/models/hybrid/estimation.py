"""Each run's coefficients and the correlations between them, from one regularised fit.

One curve cannot tell a slow film from a low solubility. So a run's coefficient is its correlation times a
departure that is expected to be small, and the correlations' constants and all departures are fitted
together. A tabulated coefficient is a very precise measurement, which its departure then matches.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import least_squares

from simshot.calibration.prior import WIDTH, Prior
from simshot.data.rows import Array
from simshot.models.hybrid.runs import Runs, conditions, logs, take
from simshot.simulators.base import Named
from simshot.simulators.semi_empirical import SemiEmpirical

CURVE_NOISE = 0.05  # relative; generous, because the errors of a cumulative curve are not independent
TABLE_NOISE = 1e-3
DIFFERENCE = 1e-6


@dataclass(frozen=True)
class Estimates:
    runs: Runs
    conditions: Named  # (runs,)
    depends_on: dict[str, tuple[str, ...]]  # the conditions that each learnt coefficient varies with
    parameters: dict[str, float]  # the constants of the correlations
    narrowing: dict[str, float]  # each fitted constant's uncertainty, as a share of its prior's
    coefficients: Named  # (runs,)
    uncertainty: Named  # (runs,) standard deviation of each coefficient's logarithm
    fitted_points: Array  # (points,) each run's curve, with its own coefficients


def estimate(simulator: SemiEmpirical, runs: Runs, refined: bool) -> Estimates:
    """The most probable values. `refined` frees the refinements, and lets every condition matter."""
    problem = _Problem(simulator, runs, refined)
    start = np.zeros(len(problem.bounds[0]))
    fit = least_squares(problem.residuals, start, problem.jacobian, problem.bounds, ftol=1e-4, max_nfev=100)
    covariance = np.linalg.inv(fit.jac.T @ fit.jac)
    values, slopes = problem.log_coefficients(fit.x)
    spread = np.sqrt((slopes @ covariance * slopes).sum(axis=-1))
    return Estimates(
        runs,
        problem.conditions,
        problem.depends_on,
        parameters={name: float(value) for name, value in problem.parameters(fit.x).items()},
        narrowing=dict(zip(problem.free, np.sqrt(np.diag(covariance)).tolist(), strict=False)),
        coefficients=dict(zip(problem.names, np.exp(values.T), strict=True)),
        uncertainty=dict(zip(problem.names, spread.T, strict=True)),
        fitted_points=problem.curve(torch.tensor(values[runs.point_run])).numpy(),
    )


class _Problem:
    """The unknowns are the free constants, then the departures, each in standard deviations of its prior."""

    def __init__(self, simulator: SemiEmpirical, runs: Runs, refined: bool) -> None:
        self.simulator, self.runs = simulator, runs
        self.conditions = conditions(simulator, runs.own_properties(simulator), runs.inputs)
        self.point_conditions = take(self.conditions, runs.point_run)
        self.nominal = {name: np.array(known.nominal) for name, known in simulator.parameters.items()}
        self.names = list(simulator.correlate(self.conditions, self.nominal))
        blank = np.full(len(runs.names), np.nan)
        self.tabulated = logs({name: runs.tabulated.get(name, blank) for name in self.names}, self.names)
        self.is_tabulated = np.isfinite(self.tabulated)
        self.depends_on = {
            name: tuple(self.conditions) if refined else coefficient.depends_on
            for name, coefficient in simulator.learnt.items()
        }
        self.departures = self._departures()

        self.free = {
            n: p for n, p in simulator.parameters.items() if refined or n not in simulator.refinements
        }
        self.prior = Prior.of(self.free)
        unbounded = np.full(self.departures.shape[-1], np.inf)
        self.bounds = (
            np.append(-self.prior.nominal / WIDTH, -unbounded),
            np.append((1 - self.prior.nominal) / WIDTH, unbounded),
        )

    def _departures(self) -> Array:
        """(runs, coefficients, departures): the effect of each departure on each log coefficient."""
        blocks = []
        for name, coefficient in self.simulator.learnt.items():
            group = np.unique(logs(self.conditions, self.depends_on[name]), axis=0, return_inverse=True)[1]
            members = group[:, None, None] == np.arange(group.max() + 1)
            blocks.append(coefficient.scatter * members * (np.array(self.names) == name)[:, None])
        return np.concatenate(blocks, axis=-1)

    def parameters(self, unknowns: Array) -> dict[str, Array]:
        return self.nominal | self.prior.values(self.prior.nominal + WIDTH * unknowns[..., : len(self.free)])

    def log_coefficients(self, unknowns: Array) -> tuple[Array, Array]:
        """(runs, coefficients), and their slopes (runs, coefficients, unknowns)."""
        count = len(self.free)
        nudged = unknowns[:count] + DIFFERENCE * np.eye(count + 1, count, k=-1)
        correlated = logs(
            self.simulator.correlate(self.conditions, self.parameters(nudged[:, None])), self.names
        )
        slopes = np.moveaxis(correlated[1:] - correlated[0], 0, -1) / DIFFERENCE
        return correlated[0] + self.departures @ unknowns[count:], np.dstack([slopes, self.departures])

    def curve(self, log_coefficients: torch.Tensor) -> torch.Tensor:
        """(points,) from (points, coefficients)."""
        coefficients = dict(zip(self.names, log_coefficients.exp().unbind(1), strict=True))
        return self.simulator.curve(self.point_conditions, self.runs.point_time, coefficients)

    def _curve_errors(self, log_coefficients: torch.Tensor) -> torch.Tensor:
        floor, measured = self.runs.floor, torch.tensor(self.runs.point_value.clip(0))
        return torch.log((self.curve(log_coefficients) + floor) / (measured + floor)) / CURVE_NOISE

    def residuals(self, unknowns: Array) -> Array:
        values, _ = self.log_coefficients(unknowns)
        on_curves = self._curve_errors(torch.tensor(values[self.runs.point_run])).numpy()
        return np.concatenate(
            [on_curves, (values - self.tabulated)[self.is_tabulated] / TABLE_NOISE, unknowns]
        )

    def jacobian(self, unknowns: Array) -> Array:
        values, slopes = self.log_coefficients(unknowns)
        # With its own copy of the coefficients for each point, one backward pass gives every point's slopes.
        copies = torch.tensor(values[self.runs.point_run], requires_grad=True)
        (gradient,) = torch.autograd.grad(self._curve_errors(copies).sum(), copies)
        on_curves = np.einsum("pc,pcu->pu", gradient.numpy(), slopes[self.runs.point_run])
        return np.vstack([on_curves, slopes[self.is_tabulated] / TABLE_NOISE, np.eye(len(unknowns))])
