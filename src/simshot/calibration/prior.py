"""What is believed of a simulator's parameters before any measurement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.simulators.base import Parameter

WIDTH = 0.35  # the standard deviation, as a share of the range: its ends are still plausible


@dataclass(frozen=True)
class Prior:
    """Normal about each nominal value, and cut at the ends of its range.

    A point gives each parameter's position in its range, from 0 to 1: in logarithms, if that is above zero.
    """

    names: list[str]
    logarithmic: Array
    low: Array
    span: Array
    nominal: Array  # a point

    @classmethod
    def of(cls, parameters: Mapping[str, Parameter]) -> Self:
        declared = np.array([(each.nominal, each.low, each.high) for each in parameters.values()], float)
        declared = declared.reshape(-1, 3).T
        logarithmic = declared[1] > 0
        nominal, low, high = np.log(declared, out=declared, where=logarithmic)
        return cls(list(parameters), logarithmic, low, high - low, (nominal - low) / (high - low))

    def cost(self, points: Array) -> Array:
        """(...) the negative log density."""
        return (((points - self.nominal) / WIDTH) ** 2).sum(axis=-1) / 2

    def values(self, points: Array) -> dict[str, Array]:
        """Each parameter's (...) values at (..., parameters) points."""
        values = self.low + points * self.span
        np.exp(values, out=values, where=self.logarithmic)
        return dict(zip(self.names, np.moveaxis(values, -1, 0), strict=True))

    def points(self, values: Mapping[str, Array], count: int) -> Array:
        """(count, parameters) from each parameter's (count,) values, or from one value for all."""
        table = np.empty((count, len(self.names)))
        for column, name in enumerate(self.names):
            table[:, column] = values[name]
        np.log(table, out=table, where=self.logarithmic)
        return (table - self.low) / self.span
