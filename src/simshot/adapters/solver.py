"""Solving cases under a time limit, and remembering the results while the simulator stays as it is."""

import os
import threading
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from simshot.adapters.cases import Case, Outcome, Solve, attempt
from simshot.adapters.tally import TALLY
from simshot.runtime.guard import IDLE_S, Guard, Lost
from simshot.runtime.workers import CAN_FORK
from simshot.simulators.base import TIMED_OUT

TimeLimit = float | Literal["auto"] | None

# "auto" allows a case FIRST_LIMIT_S until KNOWN_AFTER have succeeded, then PATIENCE times the slowest.
FIRST_LIMIT_S, KNOWN_AFTER, PATIENCE, SHORTEST_LIMIT_S = 120.0, 3, 30, 5.0
REMEMBERED_ROWS = 200_000
MOST_SOLVERS = 4  # in one process


class Solver:
    """Serves one version of one simulator."""

    def __init__(self, solve: Solve, time_limit_s: TimeLimit) -> None:
        self._attempt, self._time_limit_s = partial(attempt, solve), time_limit_s
        self._guard: Guard | None = None
        self._memo: OrderedDict[Any, tuple[Outcome, int]] = OrderedDict()
        self._rows = 0
        self._solved: dict[type, int] = defaultdict(int)
        self._slowest_row_s: dict[type, float] = defaultdict(float)
        self._answered_at = 0.0
        self._lock = threading.RLock()

    def outcomes(self, cases: Sequence[Case]) -> list[Outcome]:
        keys = [case.key for case in cases]
        with self._lock:
            new = {key: case for key, case in zip(keys, cases, strict=True) if key not in self._memo}
            for (key, case), outcome in zip(new.items(), self._solve(deque(new.values())), strict=True):
                self._memo[key] = outcome, case.rows
                self._rows += case.rows
            TALLY.add(len(new), [reason for key in new if (reason := self._memo[key][0].reason)])
            found = [self._memo[key][0] for key in keys]
            while self._rows > REMEMBERED_ROWS:
                self._rows -= self._memo.popitem(last=False)[1][1]
        return found

    def close(self) -> None:
        with self._lock:
            if self._guard:
                self._guard.close()
            self._guard = None

    def _solve(self, waiting: deque[Case]) -> Iterator[Outcome]:
        if time.monotonic() - self._answered_at > IDLE_S / 2:  # it may be about to end
            self.close()
        is_sent = False
        while waiting:
            limit_s = self._limit_s(waiting[0])
            try:
                if self._time_limit_s is None:
                    outcome = self._attempt(waiting[0])
                elif not CAN_FORK:
                    outcome = _in_a_thread(self._attempt, waiting[0]).result(limit_s)
                else:
                    self._guard = self._guard or Guard(self._attempt)
                    if not is_sent:
                        self._guard.send(list(waiting), PATIENCE * max(limit_s, FIRST_LIMIT_S))
                    outcome, is_sent = self._guard.answer(limit_s), True
            except (TimeoutError, Lost) as error:
                self._guard, is_sent = None, False
                late = f"{TIMED_OUT} {limit_s:.3g} s; if it needs longer, set time_limit_s"
                outcome = Outcome([], f"it crashed ({error})" if isinstance(error, Lost) else late, limit_s)
            except BaseException:  # Ctrl-C: answers that are still to come must not reach the next call
                self.close()
                raise
            self._note(waiting.popleft(), outcome)
            yield outcome

    def _note(self, case: Case, outcome: Outcome) -> None:
        self._answered_at, kind = time.monotonic(), type(case)
        if not outcome.reason:
            self._solved[kind] += 1
            self._slowest_row_s[kind] = max(self._slowest_row_s[kind], outcome.seconds / case.rows)

    def _limit_s(self, case: Case) -> float:
        if isinstance(self._time_limit_s, int | float):
            return self._time_limit_s
        usual_s = PATIENCE * self._slowest_row_s[type(case)] * case.rows
        return max(usual_s, SHORTEST_LIMIT_S if self._solved[type(case)] >= KNOWN_AFTER else FIRST_LIMIT_S)


def _in_a_thread(function: Callable[[Case], Outcome], case: Case) -> Future[Outcome]:
    """Where nothing can be forked, a case that hangs is left behind."""
    future: Future[Outcome] = Future()
    threading.Thread(target=lambda: future.set_result(function(case)), daemon=True).start()
    return future


_solvers: dict[tuple[int, bytes], Solver] = {}  # the one that was used last comes last


def solver_for(version: bytes, solve: Solve, time_limit_s: TimeLimit) -> Solver:
    """Copies of a simulator, as each task of a worker has, share one. A forked worker starts its own."""
    key = os.getpid(), version
    known = _solvers.pop(key, None)
    _solvers[key] = solver = known or Solver(solve, time_limit_s)
    close_solvers(keep=MOST_SOLVERS)
    return solver


def close_solvers(keep: int = 0) -> None:
    for key in [key for key in list(_solvers) if key[0] == os.getpid()][: -keep or None]:
        with suppress(KeyError):  # another thread was first
            _solvers.pop(key).close()
