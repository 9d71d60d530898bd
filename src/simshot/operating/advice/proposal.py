"""One problem: the best move that keeps every constraint at the pessimistic end of its range."""

from dataclasses import replace
from typing import Any

import numpy as np

from simshot.data.rows import Array
from simshot.operating.advice import search
from simshot.operating.advice.answer import Proposal, Status, Value
from simshot.operating.advice.backing import unbacked
from simshot.operating.advice.constraints import Room, constraints, reading_limits
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import Problem

MOVE_COST = 0.01  # of the objective's spread, for each largest move: what does not matter stays put
BINDING = 0.03  # a margin this small, as a share of its spread over the allowed moves, stops the search
TRIAL_STEP = 0.05  # of a variable's limits
IN_DOMAIN = "the domain: staying where the model has data, from the plant or the simulator"


def propose(name: str, problem: Problem, response: Response) -> Proposal:
    """`problem` comes from `AdviceSettings.resolved`."""
    if problem.time:
        response = replace(response, time=problem.time * response.predictor.process.seconds_per_time_unit)
    solver = _Solver(name, problem, response)
    best = solver.solve()
    if not (doubted := solver.unbacked()):
        return best
    if others := [each for each in problem.free or () if each not in doubted]:
        careful = _Solver(name, problem.model_copy(update={"free": others}), response)
        if (answer := careful.solve()).status == "move" and not careful.unbacked():
            more = f" Moving {', '.join(doubted)} may gain more, but only logged data says so: try it first."
            return replace(answer, summary=answer.summary + more)
    return solver.trial(doubted)


class _Solver:
    def __init__(self, name: str, problem: Problem, response: Response) -> None:
        self.name, self.problem, self.response = name, problem, response
        self.process = response.predictor.process
        self.requirements = constraints(problem, self.process) + reading_limits(self.process)
        self.room = room = Room.of(problem, response)
        self.objective = response.names.index(problem.objective)
        self.sign = 1 if problem.direction == "maximise" else -1

        self.points = search.first_points(room.nearest)
        states = self._states(np.vstack([room.here, room.values(self.points)]))
        self.now, self.states = states[0], states[1:]
        if room.holds_now:
            self.states[0] = self.now  # to the last digit, so that staying meets "no worse than now"
        spread = np.ma.masked_invalid(self._gain_and_margins(self.states)).std(axis=0).filled(0.0)
        self.scale = np.where(spread > 0, spread, 1.0)
        self.chosen: Array | None = None  # the state to move to

    def solve(self) -> Proposal:
        room = self.room
        if not np.isfinite(self._scores(self.now[None])).all():
            return self._infeasible(
                "the model cannot compute the present state, so check the latest rows", []
            )
        if stranded := [name for name, empty in zip(room.names, room.low > room.high, strict=True) if empty]:
            unmet = [f"{name} within its limits and the domain" for name in stranded]
            return self._infeasible("the present state is out of range by more than the largest move", unmet)

        states = search.refine(
            lambda at: self._states(room.values(at)), self._scores, self.points, self.states
        )
        scores = self._scores(states)
        feasible = (scores[:, 1:] >= 0).all(axis=1)
        if not feasible.any():
            unmet = self._named(scores[search.ranking(scores)[0], 1:] < 0)
            if unmet == [IN_DOMAIN]:
                return self._infeasible(
                    "the model has no data on the moves that would meet the constraints", unmet
                )
            return self._infeasible(
                "no allowed move meets every constraint at the worse end of its range", unmet
            )

        # A state that breaks a constraint must be left even at a loss; otherwise a move must surely pay.
        may_stay = room.holds_now and (scores[0, 1:] >= 0).all()
        effect = self.response.effect(states, self.now)
        pays = self.sign * effect.change[:, self.objective] > effect.change_width[:, self.objective]
        worthwhile = feasible & pays & (scores[:, 0] > 0) if may_stay else feasible
        best = np.where(worthwhile if worthwhile.any() else feasible, scores[:, 0], -np.inf).argmax()
        binding = self._named(scores[best, 1:] < BINDING) + room.reached(states[best, room.columns])
        if not worthwhile.any():
            reason = f"no allowed move improves {self.problem.objective} by more than the model's uncertainty"
            return self._answer("do not move", f"Do not move: {reason}.", self.now, binding)

        summary = _expectation(self.response.values(states[best], self.now)[self.problem.objective])
        if not may_stay:
            summary += " As it is, the process may break a constraint, a limit or the domain."
        if self.response.domain(states[best]) == "simulator":
            summary += " The plant has not run there, so this leans on the simulator alone."
        self.chosen = states[best]
        return self._answer("move", summary, states[best], binding)

    def unbacked(self) -> list[str]:
        """Of the move that `solve` chose."""
        return [] if self.chosen is None else unbacked(self.problem, self.response, self.now, self.chosen)

    def trial(self, doubted: list[str]) -> Proposal:
        """A small step along the move that `solve` chose, with nothing promised."""
        assert self.chosen is not None
        room = self.room
        move = self.chosen[room.columns] - room.here
        share = min(TRIAL_STEP / (np.abs(move) / (np.ptp(room.limits, axis=0) + 1e-300)).max(), 1.0)
        state = self._states(np.clip(room.here + share * move, *room.limits)[None])[0]
        summary = (
            f"Trial: only logged data speaks for moving {', '.join(doubted)}, and that cannot show cause. "
            f"Try this small step, and watch {self.problem.objective}. No gain is promised. If the direction "
            "is known, or the data is from deliberate tests, say so with `raises`, `lowers` or `tested`."
        )
        answer = self._answer("trial", summary, state, [])
        unknown: dict[str, Any] = dict.fromkeys(("proposed", "change", "low", "high"), np.nan)
        return replace(answer, outputs=[replace(value, **unknown) for value in answer.outputs])

    def _states(self, values: Array) -> Array:
        x = np.tile(self.response.x, (len(values), 1))
        x[:, self.room.columns] = values
        return self.response.states(self.response.follow(x))

    def _gain_and_margins(self, states: Array) -> Array:
        effect, names = self.response.effect(states, self.now), self.response.names
        margins = [each.margin(effect, names.index(each.name)) for each in self.requirements]
        known = np.isfinite(effect.change_width[:, self.objective])
        return np.column_stack(
            [np.where(known, self.sign * effect.change[:, self.objective], np.nan), *margins]
        )

    def _scores(self, states: Array) -> Array:
        """(cases, ...) the gain, each requirement's margin, and the domain's. All NaN if any is unknown."""
        scores = np.column_stack(
            [self._gain_and_margins(states) / self.scale, 1 - self.response.distance(states)]
        )
        scores[:, 0] -= MOVE_COST * self.room.effort(states[:, self.room.columns])
        return np.where(np.isfinite(scores).all(axis=1, keepdims=True), scores, np.nan)

    def _named(self, chosen: Array) -> list[str]:
        words = [*(each.words for each in self.requirements), IN_DOMAIN]
        return [words[index] for index in np.flatnonzero(chosen)]

    def _infeasible(self, reason: str, unmet: list[str]) -> Proposal:
        return self._answer("no feasible point", f"No feasible point: {reason}.", self.now, unmet)

    def _answer(self, status: Status, summary: str, state: Array, binding: list[str]) -> Proposal:
        process, problem, values = self.process, self.problem, self.response.values(state, self.now)
        goal = f"{problem.direction} {problem.objective}"
        if process.traits.time_is_input:
            goal += f" at {self.response.time / process.seconds_per_time_unit:g} {process.time_unit}"
        if problem.constraints:
            goal += ", with " + " and ".join(each.words for each in constraints(problem, process))
        return Proposal(
            problem=self.name,
            goal=goal,
            objective=problem.objective,
            status=status,
            summary=summary,
            moves=[values[name] for name in self.room.names],
            readings=[values[name] for name in process.with_role("reading")],
            outputs=[values[name] for name in process.outputs],
            binding=binding,
            domain=self.response.domain(state),
        )


def _expectation(value: Value) -> str:
    change = f"{value.change:+.4g} {value.unit}".strip()
    within = f" (90% range {value.low:+.4g} to {value.high:+.4g})" if value.low < value.high else ""
    return f"Move: {value.name} should change by {change}{within}."
