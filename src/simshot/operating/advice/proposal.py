"""One problem: the best move that keeps every constraint at the pessimistic end of its range."""

from dataclasses import replace

import numpy as np

from simshot.data.rows import Array
from simshot.operating.advice import search
from simshot.operating.advice.answer import Proposal, Value
from simshot.operating.advice.constraints import Requirement, Room, constraints, reading_limits
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import Problem
from simshot.operating.advice.solver import BINDING, IN_DOMAIN, MOVE_COST, SMOOTH, Solver, all_or_none, scale
from simshot.operating.advice.words import expected, quantity

MIDDLES = (0.2, 1.0)  # the shares of a narrow band in which to seek the expected value, in turn
FINEST = 0.005  # of a variable's spread over the allowed moves: the search resolves no less


def propose(name: str, problem: Problem, response: Response) -> Proposal:
    """`problem` comes from `AdviceSettings.resolved`."""
    return _Optimiser(name, problem, response.at(problem.time)).proposal()


class _Optimiser(Solver):
    def __init__(self, name: str, problem: Problem, response: Response) -> None:
        super().__init__(name, problem, response)
        self.stated = constraints(problem, self.process) + reading_limits(self.process)
        self.requirements = self.stated
        self.objective = response.names.index(problem.objective)
        self.sign = 1 if problem.direction == "maximise" else -1
        self.scale = scale(self._gain_and_margins(self.states))

    def _aim(self) -> str:
        aim = f"{self.problem.direction} {self.problem.objective}{self._when()}"
        held = " and ".join(each.words for each in constraints(self.problem, self.process))
        return f"{aim}, with {held}" if held else aim

    def _solve(self) -> tuple[Proposal, Array]:
        if not np.isfinite(self._scores(self.now[None])).all():
            return self._cannot_compute()
        if stranded := Room.of(self.problem, self.response).stranded:
            unmet = [f"{name} within its limits and the domain" for name in stranded]
            return self._infeasible("the present state is out of range by more than the largest move", unmet)

        for requirements in self._attempts():
            self.requirements = requirements
            states = self._search(self._scores)
            scores = self._scores(states)
            if (scores[:, 1:] >= 0).all(axis=1).any():
                return self._best(states, scores)
        if self._named(scores[search.ranking(scores)[0], 1:] < 0) == [IN_DOMAIN]:
            return self._infeasible("the model has no data on the moves that would meet the constraints", [])
        return self._infeasible("no allowed move meets every constraint at the worse end of its range", [])

    def _attempts(self) -> list[list[Requirement]]:
        """No prediction's range fits into a narrower band, but its expected value may."""
        widths = self.response.effect(self.states, self.now).level_width
        widest = dict(zip(self.response.names, np.fmax.reduce(widths), strict=True))
        finest = FINEST * self.scale[1:]
        narrow = [
            each.band is not None and each.band < 2 * (widest[each.name] + least)
            for each, least in zip(self.stated, finest, strict=True)
        ]
        eased = [
            [
                each.expected_within(middle, least) if is_narrow else each
                for each, is_narrow, least in zip(self.stated, narrow, finest, strict=True)
            ]
            for middle in MIDDLES * any(narrow)
        ]
        return [self.stated, *eased]

    def _best(self, states: Array, scores: Array) -> tuple[Proposal, Array]:
        # A state that breaks a constraint must be left even at a loss; otherwise a move must surely pay.
        feasible = (scores[:, 1:] >= 0).all(axis=1)
        may_stay = self.room.holds_now and (scores[0, 1:] >= 0).all()
        effect = self.response.effect(states, self.now)
        pays = self.sign * effect.change[:, self.objective] > effect.change_width[:, self.objective]
        worthwhile = feasible & pays & (scores[:, 0] > 0) if may_stay else feasible
        best = np.where(worthwhile if worthwhile.any() else feasible, scores[:, 0], -np.inf).argmax()
        binding = self._named(scores[best, 1:] < BINDING) + self.room.reached(states[best, self.room.columns])
        if not worthwhile.any():
            reason = f"no allowed move improves {self.problem.objective} by more than the model's uncertainty"
            summary = f"Do not move: {reason}.{self._narrow_bands(self.now)}"
            return self._answer("do not move", summary, self.now, binding), self.now

        state = states[best]
        summary = _expectation(self.response.values(state, self.now)[self.problem.objective])
        if not may_stay:
            summary += " As it is, the process may break a constraint, a limit or the domain."
        summary += self._narrow_bands(state) + self._grounds(state)
        return self._answer("move", summary, state, binding), state

    def _narrow_bands(self, state: Array) -> str:
        values = self.response.values(state, self.now)
        return "".join(
            f" The band for {name} is narrower than the model's range, so a result may fall outside it: "
            f"expect {expected(values[name])}."
            for name in dict.fromkeys(each.name for each in self.requirements if not each.pessimistic)
        )

    def _infeasible(self, reason: str, unmet: list[str]) -> tuple[Proposal, Array]:
        """The point that misses least, and by how much."""
        state = self._nearest(
            misses=lambda states: np.maximum(SMOOTH - self._scores(states)[:, 1:-1], 0),
            firm=lambda states: self._scores(states)[:, -1:],
        )
        values, misses = self.response.values(state, self.now), {}
        for index in np.flatnonzero(self._margins(self.requirements, state[None])[0] < 0):
            each = replace(self.stated[index], pessimistic=self.requirements[index].pessimistic)
            value, miss = values[each.name], -self._margins([each], state[None]).item()
            end = " at the worse end" * (each.pessimistic and value.proposed_low < value.proposed_high)
            by = quantity(miss, value.unit, digits=3)
            unmet.append(f"{each.words}: expect {expected(value)}, which misses by {by}{end}")
            misses[each.name] = -each.sign * miss
        unmet += [IN_DOMAIN] * (self.response.domain(state) == "outside")
        summary = f"No feasible point: {reason}. The nearest point is given.{self._grounds(state)}"
        return replace(self._answer("no feasible point", summary, state, unmet), misses=misses), state

    def _gain_and_margins(self, states: Array) -> Array:
        effect = self.response.effect(states, self.now)
        known = np.isfinite(effect.change_width[:, self.objective])
        gain = np.where(known, self.sign * effect.change[:, self.objective], np.nan)
        return np.column_stack([gain, self._margins(self.requirements, states)])

    def _scores(self, states: Array) -> Array:
        """(cases, ...) the gain, each requirement's margin, and the domain's. All NaN if any is unknown."""
        scores = np.column_stack(
            [self._gain_and_margins(states) / self.scale, 1 - self.response.distance(states)]
        )
        scores[:, 0] -= MOVE_COST * self.room.effort(states[:, self.room.columns])
        return all_or_none(scores)

    def _named(self, chosen: Array) -> list[str]:
        words = [*(each.words for each in self.requirements), IN_DOMAIN]
        return [words[index] for index in np.flatnonzero(chosen)]


def _expectation(value: Value) -> str:
    change = f"{value.change:+.4g} {value.unit}".strip()
    within = f" (90% range {value.low:+.4g} to {value.high:+.4g})" if value.low < value.high else ""
    return f"Move: {value.name} should change by {change}{within}."
