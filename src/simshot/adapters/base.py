"""What the adapters share: a batch is taken apart, and each case is solved, or fails, on its own."""

import math
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from simshot.adapters.arguments import names_of, parameters_of, refuse_repeats
from simshot.adapters.cases import Case, Course, Failure, Floats, Point
from simshot.adapters.solver import TimeLimit, close_solvers, solver_for
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.runtime.snapshots import snapshot
from simshot.simulators.base import Explained, Named, Simulator


class Adapter(Simulator):
    """Subclasses write `solve`, and `follow` if they have a state. Either may raise, to fail one case."""

    has_state = False

    def __init__(self, inputs: Any, results: Any, parameters: Any, time_limit_s: TimeLimit) -> None:
        self.inputs, self.results = names_of(inputs, "inputs"), names_of(results, "results")
        self.parameters = parameters_of(parameters)
        refuse_repeats(self.inputs, self.results, self.parameters)
        is_seconds = isinstance(time_limit_s, int | float) and 0 < time_limit_s < 1e6
        if not (is_seconds or time_limit_s in ("auto", None)):
            raise SimshotError(f"time_limit_s is {time_limit_s!r}. Give seconds, 'auto', or None for none.")
        self.time_limit_s = time_limit_s

    def solve(self, inputs: Floats, parameters: Floats) -> Sequence[float]:
        """One settled state, in the order of `results`."""
        raise NotImplementedError

    def follow(self, course: Course) -> Array:
        """One run, as (rows, results)."""
        raise NotImplementedError

    def steady(self, inputs: Named, parameters: Named) -> Named:
        columns = [*(inputs[name] for name in self.inputs), *(parameters[name] for name in self.parameters)]
        return self._gathered([Point(tuple(row)) for row in np.column_stack(columns).tolist()], ())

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
        return self._gathered(courses, time.shape[1:])

    def refresh(self) -> None:
        close_solvers()

    def rebuilt_from(self, *args: Any, **kwargs: Any) -> None:
        """Say which arguments a saved model is to build its copy from."""
        vars(self)["_arguments"] = (args, kwargs)

    def _gathered(self, cases: Sequence[Case], shape: tuple[int, ...]) -> Explained:
        version = snapshot((type(self), vars(self)))
        outcomes = solver_for(version, self._solve_case, self.time_limit_s).outcomes(cases)
        values = np.full((len(cases), *shape, len(self.results)), np.nan)
        for place, outcome in enumerate(outcomes):
            if outcome.values is not None:
                values[place] = outcome.values
        reason = next((outcome.reason for outcome in outcomes if outcome.reason), "")
        return Explained(dict(zip(self.results, np.moveaxis(values, -1, 0), strict=True)), reason)

    def _solve_case(self, case: Case) -> Any:
        if isinstance(case, Course):
            return self.follow(case)
        if not all(map(math.isfinite, case.values)):
            raise Failure("an input was blank")
        inputs = dict(zip(self.inputs, case.values, strict=False))
        return self.solve(inputs, dict(zip(self.parameters, case.values[len(inputs) :], strict=True)))

    def __getstate__(self) -> bytes:
        try:
            return pickle.dumps(vars(self))
        except (pickle.PicklingError, AttributeError):  # a lambda, or a function that nothing can import
            import cloudpickle

            return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.inputs)} → {', '.join(self.results)})"
