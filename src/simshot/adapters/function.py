"""A Python function of one case."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from simshot.adapters.arguments import check_call, function_of
from simshot.adapters.base import Adapter
from simshot.adapters.cases import Floats, picked
from simshot.adapters.solver import TimeLimit
from simshot.simulators.base import NOTHING, Parameter


class Function(Adapter):
    """`function(**inputs, **parameters)` takes one case of floats, and returns a dict with the `results`.

    A case fails if it raises, crashes, takes over `time_limit_s`, or gives no finite number for a result.
    With `time_limit_s=None` the function runs in the calling process, where a debugger can follow it.
    """

    def __init__(
        self,
        function: Callable[..., Any] | str,
        inputs: Sequence[str],
        results: Sequence[str],
        parameters: Mapping[str, Parameter] = NOTHING,
        *,
        time_limit_s: TimeLimit = "auto",
    ) -> None:
        super().__init__(inputs, results, parameters, time_limit_s)
        self.function = function_of(function, "function")
        names = [*self.inputs, *self.parameters]
        remedy = (
            f"It is given {', '.join(names)} by name. Make its arguments agree with `inputs` and "
            "`parameters`, or let it take **inputs."
        )
        check_call(self.function, remedy, **dict.fromkeys(names))
        self.rebuilt_from(self.function, self.inputs, self.results, self.parameters)

    def solve(self, inputs: Floats, parameters: Floats) -> Sequence[float]:
        return picked(self.function(**inputs, **parameters), self.results)
