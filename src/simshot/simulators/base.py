"""The interface of every simulator: named arrays in, named arrays out, many cases at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from simshot.data.rows import Array
from simshot.errors import SimshotError, unknown

Named = Mapping[str, Array]
NOTHING: Mapping = MappingProxyType({})
TIMED_OUT = "it was stopped after"  # begins the reason of a case that took too long
UNSETTLED = "it has no settled state"  # begins the reason that a batch or a battery gives


@dataclass(frozen=True)
class Parameter:
    """A number that calibration may adjust. Its range is the prior: logarithmic if it lies above zero."""

    nominal: float
    low: float
    high: float

    def __post_init__(self) -> None:
        if not (self.low <= self.nominal <= self.high and self.low < self.high):
            raise SimshotError(f"{self} needs low < high, with the nominal value between them.")


@dataclass(frozen=True)
class Result:
    values: dict[str, Array]  # NaN wherever `failed`
    failed: Array
    reason: str = ""  # why the first failed case failed, if the simulator can say


class Explained(dict[str, Array]):
    """What `steady` or `transient` may return in place of a dict, to say why its first failed case failed."""

    def __init__(self, results: Named, reason: str) -> None:
        super().__init__(results)
        self.reason = reason


class Simulator:
    """Subclasses set the three attributes and write `steady`, `transient` if they have a state, or both.

    Both give NaN for a case that they cannot solve. Callers use `settle` and `run`.
    """

    inputs: tuple[str, ...]  # the free inputs
    results: tuple[str, ...]  # the outputs, and any readings that follow from the free inputs
    parameters: Mapping[str, Parameter] = NOTHING
    is_outside: ClassVar[bool] = False  # it runs a program, which a model's user may not have

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        simulator = super().__new__(cls)
        vars(simulator)["_arguments"] = (args, kwargs)  # a saved model builds its copy from these
        return simulator

    def steady(self, inputs: Named, parameters: Named) -> Named:
        """The settled results. Every array is (cases,)."""
        name = type(self).__name__
        if type(self).transient is Simulator.transient:
            raise SimshotError(f"{name} needs a method steady(inputs, parameters).")
        blank = np.full(np.shape(inputs[self.inputs[0]]), np.nan)
        reason = f"{UNSETTLED}: {name} has no method steady(inputs, parameters)"
        return Explained(dict.fromkeys(self.results, blank), reason)

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        """The results over time. Inputs, results and `time` (s) are (cases, rows); parameters are (cases,).

        An input holds from its row until the next. `start` maps an output to its measurements in the
        first rows, as (cases, first rows) with NaN where blank; it may be empty.
        """
        flat = {name: values.ravel() for name, values in inputs.items()}
        repeated = {name: np.repeat(values, time.shape[1]) for name, values in parameters.items()}
        settled = self.steady(flat, repeated)
        shaped = {name: np.reshape(values, time.shape) for name, values in settled.items()}
        return Explained(shaped, getattr(settled, "reason", ""))

    @property
    def has_state(self) -> bool:
        """Whether its results depend on time, or on earlier inputs."""
        return type(self).transient is not Simulator.transient

    def check(self, inputs: Named) -> None:
        """Raise a SimshotError if a user's rows are impossible. Every array is (rows,)."""

    def refresh(self) -> None:
        """Forget whatever was kept from earlier calls. Each fit begins with this."""

    def nearest_valid(self, points: Array) -> Array:
        """Calibration keeps to these (..., parameters) positions in the ranges. An emulator has fewer."""
        return points

    def settle(
        self, inputs: Mapping[str, ArrayLike], parameters: Mapping[str, ArrayLike] = NOTHING
    ) -> Result:
        """Solve (cases,) settled states. Scalars are repeated; a parameter left out is nominal."""
        free, values = self._free(inputs), self._complete(parameters)
        shape = np.broadcast_shapes((1,), *map(np.shape, (*free.values(), *values.values())))
        with np.errstate(all="ignore"):
            return self._checked(self.steady(_spread(free, shape), _spread(values, shape)), shape)

    def run(
        self,
        inputs: Mapping[str, ArrayLike],
        time: ArrayLike,
        parameters: Mapping[str, ArrayLike] = NOTHING,
        start: Mapping[str, ArrayLike] = NOTHING,
    ) -> Result:
        """Follow (cases, rows) of inputs. A (rows,) array serves every case."""
        free, values = self._free(inputs), self._complete(parameters)
        case_shapes = [(np.size(value), 1) for value in values.values()]
        shape = np.broadcast_shapes((1, 1), np.shape(time), *map(np.shape, free.values()), *case_shapes)
        first = {
            name: np.broadcast_to(np.asarray(value, float), (shape[0], np.shape(value)[-1]))
            for name, value in start.items()
        }
        times = np.broadcast_to(np.asarray(time, float), shape)
        with np.errstate(all="ignore"):
            results = self.transient(_spread(free, shape), times, _spread(values, shape[:1]), first)
        return self._checked(results, shape)

    def _free(self, inputs: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        if missing := [name for name in self.inputs if name not in inputs]:
            raise SimshotError(f"{type(self).__name__} needs {', '.join(missing)}: add to process.variables.")
        return {name: inputs[name] for name in self.inputs}

    def _complete(self, parameters: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        for name in parameters.keys() - self.parameters.keys():
            raise unknown("simulator parameter", name, self.parameters)
        return {name: parameters.get(name, known.nominal) for name, known in self.parameters.items()}

    def _checked(self, results: Named, shape: tuple[int, ...]) -> Result:
        if missing := [name for name in self.results if name not in results]:
            raise SimshotError(f"{type(self).__name__} declares {', '.join(missing)} but returned none.")
        values = _spread({name: results[name] for name in self.results}, shape)
        failed = np.asarray(~np.isfinite(list(values.values())).all(axis=0))
        blanked = {name: np.where(failed, np.nan, value) for name, value in values.items()}
        reason = getattr(results, "reason", "") or "a result was not a finite number"
        return Result(blanked, failed, reason if failed.any() else "")


def _spread(named: Mapping[str, ArrayLike], shape: tuple[int, ...]) -> dict[str, Array]:
    return {name: np.broadcast_to(np.asarray(value, float), shape) for name, value in named.items()}
