"""One problem: the best move that keeps every constraint at the pessimistic end of its range."""

from dataclasses import replace

import numpy as np

from simshot.data.rows import Array
from simshot.operating.advice import search
from simshot.operating.advice.answer import Proposal, Value
from simshot.operating.advice.constraints import Requirement, Room, constraints, reading_limits
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import Problem
from simshot.operating.advice.solver import (
    BINDING,
    IN_DOMAIN,
    MOVE_COST,
    NO_LOSS,
    SMOOTH,
    Solver,
    all_or_none,
    scale,
)
from simshot.operating.advice.words import as_it_is, expected, quantity, what_stops

MIDDLES = (0.2, 1.0)  # the shares of a narrow band in which to seek the expected value, in turn
FINEST = 0.005  # of a variable's spread over the allowed moves: the search resolves no less
IN_RANGE = "{} within its limits and the domain"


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
            unmet = [IN_RANGE.format(name) for name in stranded]
            return self._infeasible("the present state is out of range by more than the largest move", unmet)

        states, scores = self._searched()
        if _meet_all(scores).any():
            return self._best(states, scores)
        if self._named(scores[search.ranking(scores)[0], 1:] < 0) == [IN_DOMAIN]:
            return self._infeasible("the model has no data on the moves that would meet the constraints", [])
        return self._infeasible("no allowed move meets every constraint at the worse end of its range", [])

    def _searched(self) -> tuple[Array, Array]:
        """The states and their scores, from the first attempt that meets every requirement, or the last."""
        for requirements in self._attempts():
            self.requirements = requirements
            states = self._search(self._scores)
            scores = self._scores(states)
            if _meet_all(scores).any():
                break
        return states, scores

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
        broken = self._broken_now()

        def is_worthwhile(states: Array) -> Array:
            """A state that breaks a constraint must be left even at a loss; otherwise a move must pay."""
            scores, effect = self._scores(states), self.response.effect(states, self.now)
            pays = self.sign * effect.change[:, self.objective] > effect.change_width[:, self.objective]
            return _meet_all(scores) & (bool(broken) | (pays & (scores[:, 0] > 0)))

        worthwhile = is_worthwhile(states)
        best = np.where(worthwhile if worthwhile.any() else _meet_all(scores), scores[:, 0], -np.inf).argmax()
        binding = self._named(scores[best, 1:] < BINDING) + self.room.reached(states[best, self.room.columns])
        if not worthwhile.any():
            reason = f"no allowed move improves {self.problem.objective} by more than the model's uncertainty"
            summary = f"Do not move: {reason}.{self._narrow_bands(self.now)}"
            return self._answer("do not move", summary, self.now, binding), self.now

        least = scores[best, 0] - NO_LOSS
        state = self._tidied(states[best], lambda at: is_worthwhile(at) & (self._scores(at)[:, 0] > least))
        summary = _expectation(self.response.values(state, self.now)[self.problem.objective])
        summary += as_it_is(broken) + self._narrow_bands(state) + self._grounds(state)
        return replace(self._answer("move", summary, state, binding), broken_now=broken), state

    def _broken_now(self) -> list[str]:
        strays = [name for name, stays in zip(self.room.names, self.room.may_stay, strict=True) if not stays]
        return self._named(self._scores(self.now[None])[0, 1:] < 0) + [IN_RANGE.format(n) for n in strays]

    def _narrow_bands(self, state: Array) -> str:
        values = self.response.values(state, self.now)
        return "".join(
            f" The band for {name} is narrower than the model's range, so a result may fall outside it: "
            f"expect {expected(values[name])}."
            for name in dict.fromkeys(each.name for each in self.requirements if not each.pessimistic)
        )

    def _infeasible(self, reason: str, unmet: list[str]) -> tuple[Proposal, Array]:
        """The point that misses least, by how much, and what keeps it from coming nearer."""
        is_firm = np.arange(len(self.requirements) + 1) == len(self.requirements)  # only the domain
        state = self._least_missing(is_firm)
        is_short = self.room.is_at_largest_move(state[self.room.columns])
        if is_step := is_short and self._is_feasible_in_steps():
            # What holds now must still hold: a level of `now` that one step gave up would stay lost.
            state = self._least_missing(is_firm | (self._scores(self.now[None])[0, 1:] >= 0))
            reason = f"{reason}; " * bool(unmet) + (
                f"one step of advice.largest_move ({self.problem.largest_move:.0%} of the limits) cannot "
                "meet every constraint, but several can"
            )
        elif is_short:
            reason += ", and more steps would not do it either"
        values, misses = self.response.values(state, self.now), {}
        for index in np.flatnonzero(self._margins(self.requirements, state[None])[0] < 0):
            each = replace(self.stated[index], pessimistic=self.requirements[index].pessimistic)
            value, miss = values[each.name], -self._margins([each], state[None]).item()
            end = " at the worse end" * (each.pessimistic and value.proposed_low < value.proposed_high)
            by = quantity(miss, value.unit, digits=3)
            unmet.append(f"{each.words}: expect {expected(value)}, which misses by {by}{end}")
            misses[each.name] = -each.sign * miss
        unmet += [IN_DOMAIN] * (self.response.domain(state) == "outside")
        margins = self._scores(state[None])[0, 1:]
        stops = self._stops(state, self._named((margins >= 0) & (margins < BINDING)))
        summary = f"No feasible point: {reason}. The nearest point is given.{what_stops(stops)}"
        answer = self._answer("no feasible point", summary + self._grounds(state), state, unmet)
        is_step = is_step and IN_DOMAIN not in unmet and any(move.change for move in answer.moves)
        return replace(answer, misses=misses, stops=stops, first_step=is_step), state

    def _least_missing(self, is_firm: Array) -> Array:
        """`is_firm` says which margins, of the requirements and then the domain, may not be given up."""

        def margins(states: Array) -> Array:
            return self._scores(states)[:, 1:]

        state = self._nearest(
            misses=lambda states: np.maximum(SMOOTH - margins(states)[:, ~is_firm], 0),
            firm=lambda states: margins(states)[:, is_firm],
        )
        found = margins(state[None])
        least = np.where(found >= 0, 0, found - NO_LOSS)
        return self._tidied(state, lambda states: np.asarray((margins(states) >= least).all(axis=1)))

    def _is_feasible_in_steps(self) -> bool:
        """Whether the largest move is the only obstacle."""
        (low, high), here = self.room.limits, self.room.here
        whole_way = 1 + (np.abs(here - np.clip(here, low, high)) / (high - low).clip(1e-12)).max()
        unhindered = self.problem.model_copy(update={"largest_move": float(whole_way)})
        if Room.of(unhindered, self.response).stranded:
            return False
        return bool(_meet_all(_Optimiser(self.name, unhindered, self.response)._searched()[1]).any())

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


def _meet_all(scores: Array) -> Array:
    return np.asarray((scores[:, 1:] >= 0).all(axis=1))


def _expectation(value: Value) -> str:
    change = f"{value.change:+.4g} {value.unit}".strip()
    within = f" (90% range {value.low:+.4g} to {value.high:+.4g})" if value.low < value.high else ""
    return f"Move: {value.name} should change by {change}{within}."
