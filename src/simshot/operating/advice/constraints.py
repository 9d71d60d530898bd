"""What a move must respect: the problem's constraints, the limits, and the largest move."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.operating.advice.response import Effect, Response
from simshot.operating.advice.settings import Level, Problem
from simshot.process import Process

AT_BOUND = 0.02  # of the largest move
SLIGHT = 0.02  # likewise: a smaller move is made only if the answer needs it
ROUNDING = 1e-6  # likewise: less than this is no move


@dataclass(frozen=True)
class Requirement:
    name: str
    sign: int  # +1 for at least, -1 for at most
    level: Level
    words: str
    band: float | None = None  # the distance to the other end, if both are numbers
    pessimistic: bool = True  # otherwise only the expected value must meet it

    def margin(self, effect: Effect, column: int) -> Array:
        """(cases,) not negative where it holds at the pessimistic end of its range."""
        if isinstance(self.level, str):
            return self.sign * effect.change[:, column] - effect.change_width[:, column]
        spare = effect.level_width[:, column] if self.pessimistic else 0.0
        return self.sign * (effect.level[:, column] - self.level) - spare

    def expected_within(self, middle: float, least: float) -> Self:
        """Asks only for an expected value in that share of the band, or within `least` of its centre."""
        assert self.band is not None and not isinstance(self.level, str)
        inwards = self.band / 2 - max(middle * self.band / 2, least)
        return replace(self, level=self.level + self.sign * inwards, pessimistic=False)


def constraints(problem: Problem, process: Process) -> list[Requirement]:
    requirements = []
    for name, constraint in problem.constraints.items():
        unit = process.variables[name].unit
        low, high = constraint.at_least, constraint.at_most
        band = high - low if isinstance(low, float) and isinstance(high, float) else None
        for sign, side, level in ((1, "lower", low), (-1, "higher", high)):
            if level is not None:
                amount = level if isinstance(level, str) else f"{level:g} {unit}".strip()
                words = f"{name} no {side} than {amount}"
                requirements.append(Requirement(name, sign, level, words, band))
    return requirements


def reading_limits(process: Process) -> list[Requirement]:
    return [
        Requirement(name, sign, limit, f"{name} within its {side} limit")
        for name in process.with_role("reading")
        if (limits := process.variables[name].limits)
        for sign, side, limit in ((1, "lower", limits[0]), (-1, "upper", limits[1]))
    ]


@dataclass(frozen=True)
class Room:
    """The box in which the free variables may move. Each array is (free variables,)."""

    names: list[str]
    columns: Array  # among the inputs
    here: Array
    reach: Array  # the largest move
    limits: Array  # (2, free variables)
    low: Array
    high: Array

    @classmethod
    def of(cls, problem: Problem, response: Response) -> Self:
        assert problem.free and problem.largest_move
        columns = np.array([response.names.index(name) for name in problem.free])
        here, limits = response.x[columns], response.limits[:, columns]
        reach = problem.largest_move * (limits[1] - limits[0])
        # No point of the domain lies beyond its boxes, so the search need not look there.
        domain = response.predictor.domain
        boxes = np.array([box[:, columns] for box in (domain.plant.box, domain.simulated) if box is not None])
        low = np.max([limits[0], here - reach, boxes[:, 0].min(axis=0)], axis=0)
        high = np.min([limits[1], here + reach, boxes[:, 1].max(axis=0)], axis=0)
        # The box of a constant input is a sliver, in which there is nothing to choose.
        sliver = (low <= here) & (here <= high) & (high - low < 1e-5 * np.abs(here) + 1e-11)
        return cls(problem.free, columns, here, reach, limits, *np.where(sliver, here, [low, high]))

    @property
    def may_stay(self) -> Array:
        return (self.low <= self.here) & (self.here <= self.high)

    @property
    def holds_now(self) -> bool:
        return bool(self.may_stay.all())

    @property
    def stranded(self) -> list[str]:
        """Those that the largest move cannot bring back within their limits and the domain."""
        return [self.names[index] for index in np.flatnonzero(self.low > self.high)]

    def forced(self) -> Self:
        """The same room, in which the `stranded` come as far back as they can."""
        back = np.where(self.here > self.high, self.low, self.high)
        low, high = np.where(self.low > self.high, back, [self.low, self.high])
        return replace(self, low=low, high=high)

    @property
    def nearest(self) -> Array:
        """The point of the unit cube that is closest to the present values."""
        return self.point(self.here)

    def point(self, values: Array) -> Array:
        return np.clip(
            (values - self.low) / np.where(self.high > self.low, self.high - self.low, np.inf), 0, 1
        )

    def values(self, points: Array) -> Array:
        """The free variables at (cases, free variables) points of the unit cube."""
        values = self.low + points * (self.high - self.low)
        values = np.where(np.abs(values - self.here) < ROUNDING * self.reach, self.here, values)
        return np.clip(values, self.low, self.high)

    def effort(self, values: Array) -> Array:
        """(cases,) the sum of the squared moves, each as a share of the largest."""
        return (self._moves(values) ** 2).sum(axis=1)

    def _moves(self, values: Array) -> Array:
        """As shares of the largest move."""
        return (values - self.here) / np.where(self.reach > 0, self.reach, np.inf)

    def without_slight_moves(self, values: Array) -> Array:
        """(cases, free variables) `values` without the slightest move, then without two, and so on."""
        sizes = np.abs(self._moves(values))
        slight = [index for index in sizes.argsort() if 0 < sizes[index] < SLIGHT and self.may_stay[index]]
        cases = np.tile(values, (len(slight), 1))
        for case, index in enumerate(slight):
            cases[case:, index] = self.here[index]
        return cases

    def is_at_largest_move(self, values: Array) -> bool:
        return bool(((np.abs(values - self.here) >= (1 - AT_BOUND) * self.reach) & (self.reach > 0)).any())

    def reached(self, values: Array) -> list[str]:
        """In words, the bounds that `values` lie on."""
        bounds = {
            "its lower limit": self.limits[0],
            "its upper limit": self.limits[1],
            "its largest move down": self.here - self.reach,
            "its largest move up": self.here + self.reach,
            "the only value that the model knows": np.where(self.low == self.high, self.low, np.nan),
            "the domain's lower edge": self.low,
            "the domain's upper edge": self.high,
        }
        near = np.abs(np.array(list(bounds.values())) - values) <= AT_BOUND * self.reach
        pairs = zip(self.names, near.T, strict=True)
        return [f"{name} at {list(bounds)[which.argmax()]}" for name, which in pairs if which.any()]
