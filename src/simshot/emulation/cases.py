"""What is asked of a simulator: settled cases, or runs through time."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from simshot.calibration.prior import Prior
from simshot.data.rows import Array
from simshot.runtime.digests import digest
from simshot.simulators.base import Simulator
from simshot.simulators.replay import stack


@dataclass(frozen=True)
class Cases:
    """A settled case has one row."""

    x: Array  # (cases, rows, the simulator's inputs)
    time: Array  # (cases, rows)
    points: Array  # (cases, parameters) of their prior
    start: Array  # (cases, the simulator's results) measurements that start the run, or NaN

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: slice | Array) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def name_of(self, case: int) -> str:
        return digest(*(part[case] for part in vars(self).values()))

    def solved_by(self, simulator: Simulator) -> tuple[Array, str]:
        """(cases, rows, results), and why the first failure happened."""
        inputs = dict(zip(simulator.inputs, np.moveaxis(self.x, -1, 0), strict=True))
        parameters = Prior.of(simulator.parameters).values(self.points)
        if self.time.shape[1] == 1:
            result = simulator.settle({name: x[:, 0] for name, x in inputs.items()}, parameters)
        else:
            given = zip(simulator.results, self.start.T, strict=True)
            start = {name: first[:, None] for name, first in given if np.isfinite(first).any()}
            result = simulator.run(inputs, self.time, parameters, start)
        return stack(result.values, list(simulator.results)).reshape(*self.time.shape, -1), result.reason
