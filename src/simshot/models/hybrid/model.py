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
from simshot.simulators.semi_empirical import SemiEmpirical
from simshot.support.replay import named_inputs, stack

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
        predicted = np.empty((len(rows), len(self.process.outputs)))
        for first in range(0, len(rows), BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            with np.errstate(all="ignore"):
                predicted[block] = self._predict(rows.x[block], rows.time[block])
        return predicted

    def _predict(self, x: Array, time: Array) -> Array:
        is_new = np.append(True, (x[1:] != x[:-1]).any(axis=1))  # most rows repeat the conditions above
        case = np.cumsum(is_new) - 1
        cases = self.conditions(named_inputs(self.process, x[is_new]))
        at, coefficients = take(cases, case), take(self.coefficients(cases), case)
        curve = self.simulator.curve(
            at, time, {n: torch.from_numpy(v) for n, v in coefficients.items()}
        ).numpy()
        outputs = stack({self.simulator.curve_name: curve, **coefficients, **at}, self.process.outputs)
        return np.where(np.isfinite(curve)[:, None], outputs, np.nan)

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
