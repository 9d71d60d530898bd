"""What every emulator is: a fast simulator that knows how far it may be from the real one."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from simshot.calibration.prior import Prior
from simshot.data.rows import Array
from simshot.simulators.base import Named, Parameter, Simulator

Names = tuple[tuple[str, ...], tuple[str, ...], dict[str, Parameter]]  # inputs, results and parameters


@dataclass(frozen=True)
class Emulator(Simulator):
    inputs: tuple[str, ...]
    results: tuple[str, ...]
    parameters: dict[str, Parameter] = field()  # no default, unlike other simulators

    def error_variance(self, inputs: Named, time: Array, parameters: Named) -> Named:
        """Of each result. Inputs and `time` are (rows,), and there is one value of each parameter."""
        raise NotImplementedError

    def typical_errors(self) -> Array:
        """(results,) the RMSE on cases that were left out; for runs through time, the mean of their RMSEs."""
        raise NotImplementedError

    @cached_property
    def prior(self) -> Prior:
        return Prior.of(self.parameters)

    def stacked(self, inputs: Named) -> Array:
        return np.stack([inputs[name] for name in self.inputs], axis=-1)

    def named(self, results: Array) -> Named:
        return dict(zip(self.results, np.moveaxis(results, -1, 0), strict=True))
