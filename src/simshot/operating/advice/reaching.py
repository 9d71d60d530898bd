"""Targets: the set-points nearest to the present ones at which the model expects the wanted values."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy.optimize import lsq_linear

from simshot.data.rows import Array
from simshot.operating.advice.answer import Proposal, Status, Value
from simshot.operating.advice.backing import unbacked
from simshot.operating.advice.constraints import Room, reading_limits
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import Problem
from simshot.operating.advice.solver import BINDING, IN_DOMAIN, NO_LOSS, Solver, scale, spread
from simshot.operating.advice.words import expected, quantity, what_stops

NAME = "targets"
# A miss is none below these shares: of the model's range, or of the variable's spread over the allowed moves.
OF_RANGE, OF_SPREAD = 0.1, 0.005
CORRECTIONS = 3  # Gauss-Newton steps after the search, whose interpolant is not exact
DAMPING = 1e-2
STEP = 0.01  # of the room, for slopes


def reach(problem: Problem, response: Response) -> Proposal:
    """`problem` comes from `targets.as_problem`: each of its constraints has the target at both ends."""
    return _Reacher(NAME, problem, response.at(problem.time)).proposal()


class _Reacher(Solver):
    def __init__(self, name: str, problem: Problem, response: Response) -> None:
        super().__init__(name, problem, response)
        self.names = list(problem.constraints)
        self.columns = [response.names.index(name) for name in self.names]
        levels = [each.at_least for each in problem.constraints.values()]
        present = self.now[self.columns]
        self.wanted = np.array([now if to == "now" else to for now, to in zip(present, levels, strict=True)])
        self.limits = reading_limits(self.process)
        self.limit_scale = scale(self._margins(self.limits, self.states))
        self.spread = spread(self.states[:, self.columns])
        # With the range in it, a variable that hardly answers to any move cannot drag all to their limits.
        size = np.hypot(self.spread, np.nan_to_num(self._widths(self.now)))
        self.scale = np.where(size > 0, size, 1.0)

    def _room(self) -> Room:
        """An input that has a target is set to it."""
        room = super()._room()
        low, high = room.low.copy(), room.high.copy()
        for index, name in enumerate(room.names):
            if name in self.problem.constraints:
                level = self.problem.constraints[name].at_least
                value = level if isinstance(level, float) else room.here[index]
                low[index] = high[index] = np.clip(value, low[index], high[index])
        return replace(room, low=low, high=high)

    def _aim(self) -> str:
        units = (self.process.variables[name].unit for name in self.names)
        wanted = zip(self.names, map(quantity, self.wanted, units), strict=True)
        return f"reach {' and '.join(f'{name} = {to}' for name, to in wanted)}{self._when()}"

    def _solve(self) -> tuple[Proposal, Array]:
        if not np.isfinite(self._misses(self.now[None])).all():
            return self._cannot_compute()
        if self.room.holds_now and not self._unmet(self.now):
            return self._told("do not move", "Do not move: the targets are met.", self.now), self.now
        found = self._corrected(self._nearest(self._misses, self._firm))
        state = self._tidied(found, partial(self._is_as_near, found))
        if not self._unmet(state):
            return self._told("move", "Move: these set-points meet the targets.", state), state
        margins = self._firm(state[None])[0]
        stops = self._stops(state, self._named((margins >= 0) & (margins < BINDING)))
        opening = "No feasible point: no allowed set-points meet every target. The nearest point is given."
        answer = self._told("no feasible point", opening + what_stops(stops) + self._remedy(state), state)
        return replace(answer, stops=stops), state

    def _is_as_near(self, state: Array, others: Array) -> Array:
        """(cases,) whether each of `others` serves as well as `state`."""
        is_allowed = (self._firm(others) >= np.minimum(self._firm(state[None]), 0)).all(axis=1)
        further = np.abs(self._misses(others)) - np.abs(self._misses(state[None]))
        meet_as_many = [len(self._missed(each)) <= len(self._missed(state)) for each in others]
        return np.asarray(is_allowed & (further < NO_LOSS).all(axis=1)) & meet_as_many

    def _remedy(self, state: Array) -> str:
        """For an input that may not be set to its target."""
        wanted = dict(zip(self.names, self.wanted, strict=True))
        beyond = [
            f"{name} ({low:g} to {high:g})"
            for name, (low, high) in zip(self.room.names, self.room.limits.T, strict=True)
            if name in self._missed(state) and not low <= wanted[name] <= high
        ]
        if not (beyond or self._is_what_if):
            return ""
        widen = f", or widen the `limits` of {', '.join(beyond)} and train again" * bool(beyond)
        return f" To see what would happen there, use `simshot predict`{widen}."

    @property
    def _is_what_if(self) -> bool:
        return all(name in self.room.names for name in self.names)

    def _misses(self, states: Array) -> Array:
        return (states[:, self.columns] - self.wanted) / self.scale

    def _firm(self, states: Array) -> Array:
        margins = self._margins(self.limits, states) / self.limit_scale
        return np.column_stack([margins, 1 - self.response.distance(states)])

    def _widths(self, state: Array) -> Array:
        return self.response.effect(state[None], self.now).level_width[0, self.columns]

    @cached_property
    def _movable(self) -> Array:
        return np.flatnonzero(self.room.high > self.room.low)

    def _slopes(self, state: Array) -> Array:
        """(targets, movable variables) of the misses, for a move across the whole room."""
        room, values = self.room, state[self.room.columns]
        inwards = np.where(values < (room.low + room.high) / 2, STEP, -STEP)
        stepped = self._states((values + np.diag(inwards * (room.high - room.low)))[self._movable])
        return np.nan_to_num(self._misses(stepped) - self._misses(state[None])).T / inwards[self._movable]

    def _corrected(self, state: Array) -> Array:
        room, movable = self.room, self._movable
        if not movable.size or not np.isfinite(self._misses(state[None])).all():
            return state
        damped = np.vstack([self._slopes(state), DAMPING * np.eye(len(movable))])
        for _ in range(CORRECTIONS):
            point, misses = room.point(state[room.columns]), self._misses(state[None])[0]
            bounds = -point[movable], 1 - point[movable]
            point[movable] += lsq_linear(damped, np.pad(-misses, (0, len(movable))), bounds, "bvls").x
            tried = self._states(room.values(point[None]))
            is_allowed = (self._firm(tried) >= np.minimum(self._firm(state[None]), 0)).all()
            if not (is_allowed and np.abs(self._misses(tried)).sum() < np.abs(misses).sum()):
                break
            state = tried[0]
        return state

    def _missed(self, state: Array) -> dict[str, float]:
        gaps = state[self.columns] - self.wanted
        rounding = np.fmax(OF_SPREAD * self.spread, 1e-9 * np.abs(self.wanted))
        hit = np.abs(gaps) <= np.fmax(OF_RANGE * self._widths(state), rounding)
        return {self.names[index]: float(gaps[index]) for index in np.flatnonzero(~hit)}

    def _unmet(self, state: Array) -> list[str]:
        values, wanted = (
            self.response.values(state, self.now),
            dict(zip(self.names, self.wanted, strict=True)),
        )
        missed = [
            f"{name} = {quantity(wanted[name], values[name].unit)}: expect {expected(values[name])}, "
            f"which is {quantity(abs(gap), values[name].unit, digits=3)} too {'high' if gap > 0 else 'low'}"
            for name, gap in self._missed(state).items()
        ]
        return missed + self._named(self._firm(state[None])[0] < 0)

    def _named(self, chosen: Array) -> list[str]:
        words = [*(each.words for each in self.limits), IN_DOMAIN]
        return [words[index] for index in np.flatnonzero(chosen)]

    def _told(self, status: Status, opening: str, state: Array) -> Proposal:
        values = self.response.values(state, self.now)
        results = [values[name] for name in self.names if name not in self.room.names]
        summary = opening
        if results and status != "no feasible point":
            summary += f" Expect {' and '.join(f'{each.name} at {expected(each)}' for each in results)}."
        answer = self._answer(status, summary + self._grounds(state), state, self._unmet(state))
        moves = self._with_ranges(answer.moves, state) if status == "move" else answer.moves
        return replace(answer, moves=moves, misses=self._missed(state))

    def _with_ranges(self, moves: list[Value], state: Array) -> list[Value]:
        """How far each set-point may need trimming, if the plant errs from the model within its range."""
        room, trims = self.room, np.zeros(len(moves))
        if self._movable.size:
            slopes = self._slopes(state)
            inverse = np.linalg.solve(slopes.T @ slopes + DAMPING**2 * np.eye(slopes.shape[1]), slopes.T)
            trims[self._movable] = np.linalg.norm(inverse * self._widths(state) / self.scale, axis=1)
        trims *= room.high - room.low
        ends = np.clip(state[room.columns] + np.outer([-1, 1], trims), *room.limits).T.tolist()
        return [
            replace(move, proposed_low=low, proposed_high=high)
            for move, (low, high) in zip(moves, ends, strict=True)
        ]

    def _unbacked(self, state: Array) -> list[str]:
        problem = self.problem
        if self._is_what_if:  # its answer is every output
            anything = next(iter(problem.constraints.values()))
            problem = problem.model_copy(
                update={"constraints": dict.fromkeys(self.process.outputs, anything)}
            )
        return unbacked(problem, self.response, self.now, state)

    def _trial(self, best: Proposal, state: Array, doubted: str) -> Proposal:
        return replace(super()._trial(best, state, doubted), destination=best.moves)

    def _answer(self, status: Status, summary: str, state: Array, binding: list[str]) -> Proposal:
        targets = dict(zip(self.names, self.wanted.tolist(), strict=True))
        return replace(super()._answer(status, summary, state, binding), targets=targets)
