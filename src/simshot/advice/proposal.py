"""One problem: the best move that keeps every constraint at the pessimistic end of its range."""

from dataclasses import dataclass, replace

import numpy as np

from simshot.advice import search
from simshot.advice.answer import Proposal, Status, Value
from simshot.advice.response import Effect, Response
from simshot.advice.settings import Level, Problem
from simshot.data.rows import Array

MOVE_COST = 0.01  # of the objective's spread, for each largest move: what does not matter stays put
BINDING = 0.02  # a margin this small, as a share of its spread over the allowed moves, stops the search
IN_DOMAIN = "the domain: staying where the model has grounds to speak"


@dataclass(frozen=True)
class Requirement:
    name: str
    sign: int  # +1 for at least, -1 for at most
    level: Level
    words: str

    def margin(self, effect: Effect, column: int) -> Array:
        """(cases,) not negative where it holds at the pessimistic end."""
        if isinstance(self.level, str):
            return self.sign * effect.change[:, column] - effect.change_width[:, column]
        return self.sign * (effect.level[:, column] - self.level) - effect.level_width[:, column]


def propose(name: str, problem: Problem, response: Response) -> Proposal:
    """`problem` comes from `AdviceSettings.resolved`."""
    process = response.predictor.process
    if problem.time:
        response = replace(response, time=problem.time * process.seconds_per_time_unit)
    status, summary, now, state, binding = _Solver(problem, response).solve()
    values = response.values(state, now)
    return Proposal(
        problem=name,
        goal=_goal(problem, response),
        objective=problem.objective,
        status=status,
        summary=summary,
        moves=[values[each] for each in problem.free or []],
        readings=[values[each] for each in process.with_role("reading")],
        outputs=[values[each] for each in process.outputs],
        binding=binding,
        domain=response.domain(state),
    )


class _Solver:
    def __init__(self, problem: Problem, response: Response) -> None:
        assert problem.free and problem.largest_move
        self.problem, self.response, process = problem, response, response.predictor.process
        self.requirements = _constraints(problem, response) + _reading_limits(response)
        self.sign = 1 if problem.direction == "maximise" else -1
        self.objective = response.names.index(problem.objective)
        self.free = np.array([process.inputs.index(name) for name in problem.free])
        self.here, self.limits = response.x[self.free], response.limits[:, self.free]
        self.reach = problem.largest_move * (self.limits[1] - self.limits[0])
        # No point of the domain lies beyond its boxes, so the search need not look there.
        domain = response.predictor.domain
        boxes = np.array([box for box in (domain.plant.box, domain.simulated) if box is not None])[
            ..., self.free
        ]
        self.low = np.max([self.limits[0], self.here - self.reach, boxes[:, 0].min(axis=0)], axis=0)
        self.high = np.min([self.limits[1], self.here + self.reach, boxes[:, 1].max(axis=0)], axis=0)

    def solve(self) -> tuple[Status, str, Array, Array, list[str]]:
        """The status, the answer in words, the states before and after, and what binds or is not met."""
        width = self.high - self.low
        points, states = search.explore(
            self._states_at, (self.here - self.low) / np.where(width > 0, width, np.inf)
        )
        now = states[0]
        first = self._scores(states, now)

        def refusal(reason: str, unmet: list[str]) -> tuple[Status, str, Array, Array, list[str]]:
            return "no feasible point", f"No feasible point: {reason}.", now, now, unmet

        if not np.isfinite(first[0]).all():
            return refusal("the model cannot compute the present state, so check the latest rows", [])
        if (width < 0).any():
            names = [self.response.names[column] for column in self.free[width < 0]]
            unmet = [f"{name} within its limits and the domain" for name in names]
            return refusal("the present state is more than the largest move out of range", unmet)

        scale = np.nanstd(first, axis=0)
        scale = np.where(scale > 0, scale, 1.0)
        scale[-1] = 1.0

        def score(states: Array) -> Array:
            scores = self._scores(states, now) / scale
            moves = (states[:, self.free] - self.here) / np.where(self.reach > 0, self.reach, np.inf)
            scores[:, 0] -= MOVE_COST * (moves**2).sum(axis=1)
            return scores

        states = search.refine(self._states_at, score, points, states)
        states = states[np.isfinite(score(states)).all(axis=1)]
        scores, effect = score(states), self.response.effect(states, now)
        allowed = ((states[:, self.free] >= self.low) & (states[:, self.free] <= self.high)).all(axis=1)
        feasible = allowed & (scores[:, 1:] >= 0).all(axis=1)
        if not feasible.any():
            closest = scores[allowed][search.ranking(scores[allowed])[:1], 1:]
            unmet = self._named((closest < 0).any(axis=0))
            return refusal(
                "no allowed move meets every constraint at the pessimistic end of its range", unmet
            )

        # A state that breaks a constraint must be left even at a loss; otherwise a move must surely pay.
        sure = self.sign * effect.change[:, self.objective] > effect.change_width[:, self.objective]
        worthwhile = feasible & ((sure & (scores[:, 0] > 0)) | ~feasible[0])
        best = np.where(worthwhile if worthwhile.any() else feasible, scores[:, 0], -np.inf).argmax()
        binding = self._named(scores[best, 1:] < BINDING) + self._at_bounds(states[best, self.free])
        if not worthwhile.any():
            reason = f"no allowed move improves {self.problem.objective} by more than the model's uncertainty"
            return "do not move", f"Do not move: {reason}.", now, now, binding
        summary = _expectation(self.response.values(states[best], now)[self.problem.objective])
        if not feasible[0]:
            summary += (
                " Staying is no option: the present state may break a constraint, a limit or the domain."
            )
        if self.response.domain(states[best]) == "simulator":
            summary += " The plant has not run there, so this leans on the simulator alone."
        return "move", summary, now, states[best], binding

    def _states_at(self, points: Array) -> Array:
        x = np.tile(self.response.x, (len(points), 1))
        moved = self.low + points * np.maximum(self.high - self.low, 0)
        moved = np.where((points >= 0) & (points <= 1), np.minimum(moved, self.high), moved)
        x[:, self.free] = np.where(np.abs(moved - self.here) <= 1e-9 * self.reach, self.here, moved)
        return self.response.states(self.response.follow(x))

    def _scores(self, states: Array, now: Array) -> Array:
        """(cases, ...) the gain, each requirement's margin, and last the domain's."""
        effect, names = self.response.effect(states, now), self.response.names
        margins = [each.margin(effect, names.index(each.name)) for each in self.requirements]
        gain = self.sign * effect.change[:, self.objective] + 0 * effect.change_width[:, self.objective]
        return np.column_stack([gain, *margins, 1 - self.response.distance(states)])

    def _named(self, chosen: Array) -> list[str]:
        words = [*(each.words for each in self.requirements), IN_DOMAIN]
        return [words[index] for index in np.flatnonzero(chosen)]

    def _at_bounds(self, proposed: Array) -> list[str]:
        bounds = {
            "its lower limit": self.limits[0],
            "its upper limit": self.limits[1],
            "its largest move down": self.here - self.reach,
            "its largest move up": self.here + self.reach,
            "the domain's lower edge": self.low,
            "the domain's upper edge": self.high,
        }
        near = np.abs(np.array(list(bounds.values())) - proposed) <= BINDING * self.reach
        return [
            f"{self.response.names[column]} at {list(bounds)[reached.argmax()]}"
            for column, reached in zip(self.free, near.T, strict=True)
            if reached.any()
        ]


def _constraints(problem: Problem, response: Response) -> list[Requirement]:
    requirements = []
    for name, constraint in problem.constraints.items():
        unit = response.predictor.process.variables[name].unit
        for sign, side, level in ((1, "lower", constraint.at_least), (-1, "higher", constraint.at_most)):
            if level is not None:
                amount = level if isinstance(level, str) else f"{level:g} {unit}".strip()
                requirements.append(Requirement(name, sign, level, f"{name} no {side} than {amount}"))
    return requirements


def _reading_limits(response: Response) -> list[Requirement]:
    process = response.predictor.process
    return [
        Requirement(name, sign, limit, f"{name} within its {side} limit")
        for name in process.with_role("reading")
        if (limits := process.variables[name].limits)
        for sign, side, limit in ((1, "lower", limits[0]), (-1, "upper", limits[1]))
    ]


def _goal(problem: Problem, response: Response) -> str:
    process = response.predictor.process
    goal = f"{problem.direction} {problem.objective}"
    if process.kind == "curve":
        goal += f" at {response.time / process.seconds_per_time_unit:g} {process.time_unit}"
    constraints = " and ".join(each.words for each in _constraints(problem, response))
    return f"{goal}, with {constraints}" if constraints else goal


def _expectation(value: Value) -> str:
    change = f"{value.change:+.4g} {value.unit}".strip()
    within = f" (90% range {value.low:+.4g} to {value.high:+.4g})" if value.low < value.high else ""
    return f"Move: {value.name} should change by {change}{within}."
