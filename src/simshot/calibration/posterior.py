"""What is believed of a simulator's parameters after the measurements."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.calibration.prior import WIDTH, Prior
from simshot.data.rows import Array

Z_90 = 1.645
UNDETERMINED = 0.5  # the data must at least halve the prior's width


@dataclass(frozen=True)
class Posterior:
    """Normal, over the points of a `Prior`."""

    point: Array
    covariance: Array
    gap: Array  # to another point that explains the data about as well, which the ranges must also span

    def estimates(self, prior: Prior) -> dict[str, dict[str, Any]]:
        """Each parameter's value, the ends of its 90% range, and whether the data determines it."""
        width = np.sqrt(np.diag(self.covariance) + self.gap**2)
        ends = prior.values(np.clip(self.point + np.outer([0, -Z_90, Z_90], width), 0, 1))
        return {
            name: dict(zip(("value", "low", "high"), values.tolist(), strict=True))
            | {"determined": bool(spread < UNDETERMINED * WIDTH)}
            for (name, values), spread in zip(ends.items(), width, strict=True)
        }

    def about(self, point: Array) -> "Posterior":
        """The same belief, as seen from another point."""
        return Posterior(point, self.covariance, np.hypot(self.gap, point - self.point))
