"""What the adapters share: a batch is taken apart, and each case is solved, or fails, on its own."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from simshot.adapters.arguments import names_of, parameters_of, refuse_repeats
from simshot.adapters.cases import Case, Course, Floats, Point, named
from simshot.adapters.solver import TimeLimit, close_solvers, solver_for
from simshot.adapters.tally import TALLY
from simshot.adapters.travelling import by_token, registered
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.runtime.snapshots import snapshot
from simshot.simulators.base import Explained, Named, Simulator


class Adapter(Simulator):
    """Subclasses write `solve`, and `follow` if they have a state. Either may raise, to fail one case."""

    has_state: bool = False

    def __init__(self, inputs: Any, results: Any, parameters: Any, time_limit_s: TimeLimit) -> None:
        self.inputs, self.results = names_of(inputs, "inputs"), names_of(results, "results")
        self.parameters = parameters_of(parameters)
        refuse_repeats(self.inputs, self.results, self.parameters)
        is_seconds = isinstance(time_limit_s, int | float) and 0 < time_limit_s < 1e6
        if not (is_seconds or time_limit_s in ("auto", None)):
            raise SimshotError(f"time_limit_s is {time_limit_s!r}. Give seconds, 'auto', or None for none.")
        self.time_limit_s, self._token = time_limit_s, registered(self)

    def solve(self, inputs: Floats, parameters: Floats) -> Sequence[float]:
        """One settled state, in the order of `results`."""
        raise NotImplementedError

    def follow(self, course: Course) -> Iterable[Sequence[float] | Array]:
        """One run's results, row by row. Those that were given before a failure count."""
        raise NotImplementedError

    def steady(self, inputs: Named, parameters: Named) -> Named:
        columns = [*(inputs[name] for name in self.inputs), *(parameters[name] for name in self.parameters)]
        return self._gathered(
            [Point(tuple(row)) for row in np.column_stack(columns).tolist()], shape=(len(columns[0]),)
        )

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        if not self.has_state:
            return super().transient(inputs, time, parameters, start)
        courses = [
            Course(
                np.column_stack([inputs[name][case] for name in self.inputs]),
                time[case],
                {name: float(parameters[name][case]) for name in self.parameters},
                {name: values[case] for name, values in start.items()},
            )
            for case in range(len(time))
        ]
        return self._gathered(courses, time.shape)

    def refresh(self) -> None:
        close_solvers()
        TALLY.restart()

    def rebuilt_from(self, *args: Any, **kwargs: Any) -> None:
        """Say which arguments a saved model is to build its copy from."""
        vars(self)["_arguments"] = (args, kwargs | {"time_limit_s": self.time_limit_s})

    def _gathered(self, cases: Sequence[Case], shape: tuple[int, ...]) -> Explained:
        version = snapshot((type(self), vars(self)))
        outcomes = solver_for(version, self._solve_case, self.time_limit_s).outcomes(cases)
        values = np.full((len(cases), math.prod(shape[1:]), len(self.results)), np.nan)
        for place, outcome in enumerate(outcomes):
            if len(outcome.rows):
                values[place, : len(outcome.rows)] = outcome.rows
        reason = next((outcome.reason for outcome in outcomes if outcome.reason), "")
        return Explained({name: values[..., n].reshape(shape) for n, name in enumerate(self.results)}, reason)

    def _solve_case(self, case: Case) -> Iterable[Any]:
        if isinstance(case, Course):
            return self.follow(case)
        inputs = named(self.inputs, case.values[: len(self.inputs)])
        return [self.solve(inputs, dict(zip(self.parameters, case.values[len(inputs) :], strict=True)))]

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return by_token(self, self._token) or super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.inputs)} → {', '.join(self.results)})"


def failure_notes(simulator: Simulator | None) -> list[str]:
    """Of an adapter that this fit has called directly."""
    return TALLY.notes() if isinstance(simulator, Adapter) else []
