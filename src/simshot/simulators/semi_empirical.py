"""The interface of a simulator that a serial hybrid model can be built on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from simshot.data.rows import Array
from simshot.simulators.base import Named, Simulator

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Coefficient:
    """A coefficient that varies with the conditions in a way that its correlation only roughly follows."""

    depends_on: tuple[str, ...]  # runs that agree in these conditions share one value
    scatter: float  # how far the correlation is expected to miss, as a standard deviation of the logarithm


class SemiEmpirical(Simulator, ABC):
    """A curve in time, set by a few positive coefficients that correlations estimate from the conditions.

    The conditions are the free inputs and the physical properties that follow from them, all positive.
    The simulator's `parameters` are the constants of the correlations.
    """

    curve_name: str  # the result that `curve` gives
    learnt: Mapping[str, Coefficient]  # the coefficients that networks may take over from the correlations
    state: tuple[str, ...]  # the free inputs that `properties` depends on
    refinements: tuple[str, ...] = ()  # parameters that the classical model holds at their nominal values

    @abstractmethod
    def properties(self, inputs: Named) -> dict[str, Array]:
        """Estimates of the physical properties, which a user's own values may correct; NaN if impossible."""

    @abstractmethod
    def correlate(self, conditions: Named, parameters: Named) -> dict[str, Array]:
        """Every coefficient that `curve` needs, whether learnt or not. The arrays broadcast together."""

    @abstractmethod
    def curve(self, conditions: Named, time: Array, coefficients: Mapping[str, "Tensor"]) -> "Tensor":
        """The curve after `time` s at fixed conditions, differentiable in the coefficients. All broadcast."""
