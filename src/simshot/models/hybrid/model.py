"""The fitted models: conditions and times in, coefficients and curve out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from simshot.data.rows import Array, Rows
from simshot.models.base import Model
from simshot.models.hybrid.networks import forward
from simshot.models.hybrid.runs import conditions, logs, take
from simshot.simulators.base import Named
from simshot.simulators.replay import named_inputs, stack
from simshot.simulators.semi_empirical import SemiEmpirical

BLOCK_ROWS = 2**15  # keeps the curve's intermediate arrays in the processor's cache


@dataclass(frozen=True)
class Correlated(Model):
    """Correlations feed the physical model."""

    simulator: SemiEmpirical
    parameters: dict[str, float]
    own_properties: dict[str, Array]
    tables: list[dict[str, Any]]

    def conditions(self, inputs: Named) -> dict[str, Array]:
        return conditions(self.simulator, self.own_properties, inputs)

    def correlate(self, conditions: Named) -> dict[str, Array]:
        return self.simulator.correlate(
            conditions, {n: np.array(value) for n, value in self.parameters.items()}
        )

    def coefficients(self, conditions: Named) -> dict[str, Array]:
        return self.correlate(conditions)

    def predict(self, rows: Rows) -> Array:
        is_new = np.arange(len(rows)) == 0
        for column in rows.x.T:
            is_new[1:] |= column[1:] != column[:-1]
        case = np.cumsum(is_new) - 1  # most rows repeat the conditions of the row above
        with np.errstate(all="ignore"):
            cases = self.conditions(named_inputs(self.process, rows.x[is_new]))
            coefficients = self.coefficients(cases)
        possible = np.isfinite(stack(coefficients, list(coefficients))).all(axis=1, keepdims=True)
        name, outputs = self.simulator.curve_name, self.process.outputs
        by_case = stack({name: np.zeros(is_new.sum()), **coefficients, **cases}, outputs)
        predicted = np.where(possible, by_case, np.nan).take(case, axis=0)
        for first in range(0, len(rows) if name in outputs else 0, BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            tensors = {
                key: torch.from_numpy(values) for key, values in take(coefficients, case[block]).items()
            }
            curve = self.simulator.curve(take(cases, case[block]), rows.time[block], tensors)
            predicted[block, outputs.index(name)] = curve.numpy()
        return predicted

    def findings(self) -> list[dict[str, Any]]:
        return self.tables


@dataclass(frozen=True)
class Networked(Correlated):
    """Networks take over the learnt coefficients from the correlations."""

    features: list[str]  # the conditions, in the order that the networks read them
    networks: dict[str, Array]
    points: dict[str, Array]

    def coefficients(self, conditions: Named) -> dict[str, Array]:
        networks = {name: torch.tensor(values) for name, values in self.networks.items()}
        learnt = forward(networks, torch.tensor(logs(conditions, self.features))).exp().numpy()
        return self.correlate(conditions) | dict(zip(self.simulator.learnt, learnt.T, strict=True))

    def semi_empirical(self) -> dict[str, Array]:
        return self.points
