"""The `advice` section of the configuration."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from simshot.errors import SimshotError, unknown
from simshot.process import Process, Settings

Level = Literal["now"] | FiniteFloat


class Constraint(Settings):
    """Each end is a number in the variable's unit, or `now`: where it would settle if nothing moved."""

    at_least: Level | None = None
    at_most: Level | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        low, high = self.at_least, self.at_most
        if low is None and high is None:
            raise ValueError("give at_least or at_most, as a number or the word now")
        if isinstance(low, float) and isinstance(high, float) and low > high:
            raise ValueError(f"at_least ({low:g}) is above at_most ({high:g})")
        return self


class Problem(Settings):
    """What to improve, and what must hold meanwhile. Any variable can be the objective or be constrained."""

    objective: str
    direction: Literal["minimise", "maximise"]
    constraints: dict[str, Constraint] = Field(default_factory=dict)
    free: list[str] | None = None  # by default `advice.free`
    largest_move: float | None = Field(None, gt=0, le=1)  # by default `advice.largest_move`
    time: FiniteFloat | None = Field(None, gt=0)  # along a curve, in `time_unit`; by default the latest row's


class AdviceSettings(Settings):
    problems: dict[str, Problem | None] = Field(default_factory=dict)  # null switches one off
    free: list[str] | None = None  # by default the manipulated variables
    largest_move: float = Field(0.2, gt=0, le=1)  # as a share of each variable's limits

    def resolved(self, process: Process) -> dict[str, Problem]:
        """The problems to solve, each with its own `free` and `largest_move` filled in."""
        free = process.with_role("manipulated") if self.free is None else self.free
        return {
            name: problem.model_copy(
                update={
                    "free": list(dict.fromkeys(free if problem.free is None else problem.free)),
                    "largest_move": problem.largest_move or self.largest_move,
                }
            )
            for name, problem in self.problems.items()
            if problem
        }

    def check(self, process: Process) -> None:
        """Refuse names and roles that do not fit the process."""
        _check_free(process, self.free or [], "advice.free")
        for name, problem in self.resolved(process).items():
            key = f"advice.problems.{name}"
            for variable in (problem.objective, *problem.constraints):
                if variable not in process.variables:
                    raise unknown(f"variable in {key}", variable, process.variables)
            if not problem.free:
                raise SimshotError(
                    f"{key} has nothing to move. Give a variable the role manipulated, or list it under free."
                )
            _check_free(process, problem.free, f"{key}.free")
            if problem.time is not None and not process.traits.time_is_input:
                raise SimshotError(
                    f"{key}.time is for curves; other advice is for the settled state. Remove it."
                )


def _check_free(process: Process, names: list[str], key: str) -> None:
    movable = process.with_role("manipulated", "disturbance")
    for name in names:
        if name not in process.variables:
            raise unknown(f"variable in {key}", name, movable)
        if name not in movable:
            raise SimshotError(
                f"{key} lists '{name}', but its role is {process.variables[name].role}: it follows from "
                "other variables. Remove it, or give it the role manipulated if an operator can set it."
            )
