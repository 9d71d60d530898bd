"""What problems and targets share: the allowed moves, the rule on trials, and the form of the answer."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from simshot.data.rows import Array
from simshot.operating.advice import search
from simshot.operating.advice.answer import Proposal, Status
from simshot.operating.advice.backing import unbacked
from simshot.operating.advice.constraints import Requirement, Room
from simshot.operating.advice.readings import following
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import Problem
from simshot.operating.advice.words import as_it_is

TRIAL_STEP = 0.05  # of a variable's limits
BINDING = 0.03  # a margin this small, as a share of its spread over the allowed moves, stops the search
MOVE_COST = 0.01  # of a spread, for each largest move: what does not matter stays put
NO_LOSS = 0.005  # of a spread: a slight move that brings less is not made
SMOOTH = 0.02  # of a spread: the size of a miss is rounded off this near zero, for the search's sake
IN_DOMAIN = "the domain: staying where the model has data, from the plant or the simulator"
AT_DOMAIN_EDGE = "the edge of the domain"
PROMISES = ("proposed", "change", "low", "high", "proposed_low", "proposed_high")
NO_SETTLED_STATE = (
    "the simulator finds no settled state for the latest inputs, as a batch or a battery has none, and "
    "set-points are for a settled state"
)


class Solver(ABC):
    """`problem` has its `free` and `largest_move` filled in."""

    def __init__(self, name: str, problem: Problem, response: Response) -> None:
        self.name, self.problem, self.response = name, problem, response
        self.process = response.predictor.process
        self.room = room = self._room()
        self.points = search.first_points(room.nearest)
        states = self._states(np.vstack([room.here, room.values(self.points)]))
        self.now, self.states = states[0], states[1:]
        if room.holds_now:
            self.states[0] = self.now  # to the last digit, so that staying meets "no worse than now"

    def proposal(self) -> Proposal:
        """A move only where more than logged data speaks for it, and otherwise a trial."""
        if not self.response.settles:
            return self._answer("do not move", f"No advice: {NO_SETTLED_STATE}.", self.now, [])
        best, state = self._solve()
        if best.status == "do not move" or not (doubted := self._unbacked(state)):
            return _adding(best, "You may make this step, and then ask again.") if best.first_step else best
        names = ", ".join(doubted)
        if best.status == "no feasible point":
            doubt = f"Only logged data speaks for moving {names}: try a small step first."
            return _adding(replace(best, first_step=False), doubt)
        if others := [each for each in self.room.names if each not in doubted]:
            careful = type(self)(self.name, self.problem.model_copy(update={"free": others}), self.response)
            answer, other_state = careful._solve()
            if answer.status == "move" and not careful._unbacked(other_state):
                more = f"Moving {names} may gain more, but only logged data says so: try it first."
                return _adding(answer, more)
        return self._trial(best, state, names)

    @abstractmethod
    def _solve(self) -> tuple[Proposal, Array]:
        """The answer if the model is taken at its word, and the state that it leads to."""

    @abstractmethod
    def _aim(self) -> str:
        """What is wanted, in words."""

    def _room(self) -> Room:
        return Room.of(self.problem, self.response).forced()

    def _states(self, values: Array) -> Array:
        x = np.tile(self.response.x, (len(values), 1))
        x[:, self.room.columns] = values
        return self.response.states(self.response.follow(x))

    def _search(self, score: search.Batch) -> Array:
        return search.refine(lambda at: self._states(self.room.values(at)), score, self.points, self.states)

    def _margins(self, requirements: list[Requirement], states: Array) -> Array:
        """(cases, requirements) in their own units."""
        effect, names = self.response.effect(states, self.now), self.response.names
        margins = [each.margin(effect, names.index(each.name)) for each in requirements]
        return np.reshape(margins, (len(requirements), len(states))).T

    def _nearest(self, misses: search.Batch, firm: search.Batch) -> Array:
        """The state with the least sum of `misses`, and of several such the one that moves least.

        Unlike their squares, this does not give up what can be met for a little of what cannot.
        `firm` margins must not be negative. If no move meets them, they must at least get no worse.
        """
        margins = firm(self.states)
        as_now = np.where(margins[0] < 0, margins[0] - 2 * search.INSIDE, 0)
        floor = 0.0 if (margins >= 0).all(axis=1).any() else as_now

        def score(states: Array) -> Array:
            effort = self.room.effort(states[:, self.room.columns])
            cost = np.hypot(misses(states), SMOOTH).sum(axis=1) + MOVE_COST * effort
            return all_or_none(np.column_stack([-cost, firm(states) - floor]))

        states = self._search(score)
        return states[search.ranking(score(states))[0]]

    def _tidied(self, state: Array, is_as_good: search.Batch) -> Array:
        """`state` without the slight moves that the search leaves, as far as the answer stays as good."""
        if not len(values := self.room.without_slight_moves(state[self.room.columns])):
            return state
        states = self._states(values)
        return np.vstack([state, states[is_as_good(states)]])[-1]

    def _unbacked(self, state: Array) -> list[str]:
        return unbacked(self.problem, self.response, self.now, state)

    def _trial(self, best: Proposal, state: Array, doubted: str) -> Proposal:
        """A small step towards `state`, with nothing promised."""
        room = self.room
        move = state[room.columns] - room.here
        share = min(TRIAL_STEP / (np.abs(move) / (np.ptp(room.limits, axis=0) + 1e-300)).max(), 1.0)
        step = self._states(np.clip(room.here + share * move, *room.limits)[None])[0]
        summary = (
            f"Trial: only logged data speaks for moving {doubted}, and that cannot show cause. "
            f"Try this small step, and watch {self.problem.objective}. No gain is promised. If the direction "
            "is known, or the data is from deliberate tests, say so with `raises`, `lowers` or `tested`."
            + as_it_is(best.broken_now)
        )
        answer = self._answer("trial", summary, step, [])
        unknown: dict[str, Any] = dict.fromkeys(PROMISES, np.nan)
        outputs = [replace(value, **unknown) for value in answer.outputs]
        return replace(answer, outputs=outputs, broken_now=best.broken_now)

    def _cannot_compute(self) -> tuple[Proposal, Array]:
        reason = "the model cannot compute the present state, so check the latest rows"
        return self._answer("no feasible point", f"No feasible point: {reason}.", self.now, []), self.now

    def _stops(self, state: Array, binding: list[str]) -> list[str]:
        """What keeps a nearest point from coming nearer: its bounds, and the `binding` requirements."""
        bounds = Room.of(self.problem, self.response).forced().reached(state[self.room.columns])
        return bounds + [AT_DOMAIN_EDGE if each == IN_DOMAIN else each for each in binding]

    def _grounds(self, state: Array) -> str:
        leans = self.response.domain(state) == "simulator"
        return " The plant has not run there, so this leans on the simulator alone." * leans

    def _answer(self, status: Status, summary: str, state: Array, binding: list[str]) -> Proposal:
        process, values = self.process, self.response.values(state, self.now)
        return Proposal(
            problem=self.name,
            goal=self._aim(),
            objective=self.problem.objective,
            status=status,
            summary=summary,
            moves=[values[name] for name in self.room.names],
            readings=[values[name] for name in following(process)],
            outputs=[values[name] for name in process.outputs],
            binding=binding,
            domain=self.response.domain(state),
        )

    def _when(self) -> str:
        process = self.process
        at = f" at {self.response.time / process.seconds_per_time_unit:g} {process.time_unit}"
        return at * process.traits.time_is_input


def spread(values: Array) -> Array:
    """(columns,) of (cases, columns), some of which may have failed."""
    return np.ma.masked_invalid(values).std(axis=0).filled(0.0)


def scale(values: Array) -> Array:
    """(columns,) what brings each to order one."""
    return np.where((sizes := spread(values)) > 0, sizes, 1.0)


def all_or_none(scores: Array) -> Array:
    return np.where(np.isfinite(scores).all(axis=1, keepdims=True), scores, np.nan)


def _adding(proposal: Proposal, sentence: str) -> Proposal:
    return replace(proposal, summary=f"{proposal.summary} {sentence}")
