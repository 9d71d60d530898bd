"""What a test must respect, judged by what the model expects of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.operating.advice.constraints import Requirement, constraints
from simshot.operating.advice.settings import Problem
from simshot.operating.planning.options import REMEDY
from simshot.process import Process
from simshot.runtime.words import agreeing

NEAREST_SHARE = 0.1  # of the tests, to choose among when too few meet the constraints


@dataclass(frozen=True)
class Requirements:
    """`values` is (..., rows, variables): the inputs and then the outputs. `now` is the last row."""

    names: list[str]
    limits: list[Requirement]
    constraints: list[Requirement]
    possible: list[Requirement]  # beyond a physical limit the model is plainly wrong, or a sensor saturates

    @classmethod
    def of(cls, process: Process, problems: list[Problem], from_now: bool) -> Self:
        """A disturbance's limits bind no test, nor do a set-point's that are only the data's range."""
        bound = (
            process.with_role("reading", "output") + process.with_role("manipulated") * process.firm_limits
        )
        limits = [each for name in bound for each in _within(name, process.variables[name].limits)]
        possible = [
            each for name in process.outputs for each in _within(name, process.variables[name].physical)
        ]
        stated = dict.fromkeys(each for problem in problems for each in constraints(problem, process))
        kept = [each for each in stated if from_now or each.level != "now"]
        return cls(process.inputs + process.outputs, limits, kept, [] if from_now else possible)

    def shortfall(self, values: Array, among: list[Requirement] | None = None) -> Array:
        """(..., rows) 0 where all are met; else the sum of the misses, each in its variable's spread."""
        total = np.zeros(values.shape[:-1])
        for each in self.limits + self.constraints + self.possible if among is None else among:
            margin = np.nan_to_num(self._margin(each, values))
            total += np.maximum(-margin, 0) / (margin.std() or 1.0)
        return total

    def allowed(self, values: Array, tests: Array, count: int) -> Array:
        """(tests,) which may be chosen, of those that end on the rows `tests`. Limits never give way."""
        wanted = f"{count} {agreeing(count, 'test is', 'tests are')} wanted"
        if len(tests) < count:
            are = agreeing(len(tests), "is", "are")
            raise SimshotError(f"{wanted}, but there {are} only {len(tests)}. Ask for fewer.")
        if not (computed := np.isfinite(values[tests]).all(axis=1)).any():
            raise SimshotError(f"The model can compute none of the tests that were considered. {REMEDY}")
        within = computed & (self.shortfall(values, self.limits)[tests] == 0)
        if within.sum() < count:
            remedy = agreeing(count, "List others", "Ask for fewer, list others")
            raise SimshotError(
                f"{wanted}, but of the {len(tests):,} considered the model can compute {computed.sum():,}, "
                f"and expects {within.sum():,} to stay within the limits. {remedy}, or check the limits."
            )
        shortfall = np.where(within, self.shortfall(values)[tests], np.inf)
        if np.count_nonzero(shortfall == 0) >= count:
            return shortfall == 0
        return shortfall <= np.sort(shortfall)[max(count, int(NEAREST_SHARE * within.sum())) - 1]

    def at_risk(self, values: Array, widths: Array, row: int) -> tuple[list[str], list[str]]:
        """In words, those that a row is expected to miss, and those that its 90% range does not clear."""
        missed, doubtful = [], []
        for each in self.limits + self.constraints:
            margin = self._margin(each, values)[row]
            if margin < 0:
                missed.append(each.words)
            elif margin < widths[row, self.names.index(each.name)]:
                doubtful.append(each.words)
        return missed, doubtful

    def _margin(self, requirement: Requirement, values: Array) -> Array:
        own = values[..., self.names.index(requirement.name)]
        return requirement.sign * (own - (own[..., -1:] if requirement.level == "now" else requirement.level))


def _within(name: str, ends: tuple[float | None, float | None] | None) -> list[Requirement]:
    sides = zip((1, -1), ("lower", "upper"), ends or (None, None), strict=True)
    return [
        Requirement(name, sign, end, f"{name} within its {side} limit")
        for sign, side, end in sides
        if end is not None and np.isfinite(end)
    ]
