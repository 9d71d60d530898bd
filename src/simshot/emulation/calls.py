"""Calling a slow simulator: on the workers, within a budget, and never twice for one case."""

import time
from collections.abc import Iterator, MutableMapping
from concurrent.futures import Executor, Future, as_completed
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simshot.data.rows import Array
from simshot.emulation.cases import Cases
from simshot.runtime.progress import Progress
from simshot.simulators.base import TIMED_OUT, Simulator

Answer = dict[str, Any]  # "results" as (rows, results), "reason" if it failed, and "seconds"
Store = MutableMapping[str, Answer]


@dataclass
class Calls:
    simulator: Simulator
    store: Store
    progress: Progress
    answers: dict[str, Answer] = field(default_factory=dict)  # those that this fit has asked for

    def together(self, cases: Cases) -> Array:
        """(cases, rows, results), from one call in this process."""
        if (new := self._unknown(cases)).size:
            self._keep(cases[new], _answers(self.simulator, cases[new]))
        return self._results(cases)

    def on(self, workers: Executor, cases: Cases, label: str) -> Array:
        """The same, a case to a task. Each is stored as it ends, so a kill loses only those under way."""
        new = self._unknown(cases)
        for case, task in self.progress.counted(self._as_they_end(workers, cases[new]), len(new), label):
            self._keep(case, task.result())
        return self._results(cases)

    def seconds(self, cases: Cases) -> float:
        """What one of these took on average, whenever it was solved."""
        return float(np.mean([self.answers[cases.name_of(case)]["seconds"] for case in range(len(cases))]))

    @property
    def reasons(self) -> list[str]:
        """Why each failed case did."""
        reasons = (answer["reason"] for answer in self.answers.values())
        return [reason for reason in reasons if reason]

    def forget_failures(self) -> None:
        """Their cause, such as a licence server that is down, may be mended with no edit to the simulator."""
        for name, answer in self.answers.items():
            if answer["reason"]:
                self.store.pop(name, None)

    def _as_they_end(self, workers: Executor, cases: Cases) -> Iterator[tuple[Cases, Future[list[Answer]]]]:
        running = {}
        for place in range(len(cases)):
            case = cases[place : place + 1]
            running[workers.submit(_answers, self.simulator, case)] = case
            yield from [(running.pop(task), task) for task in list(running) if task.done()]
        yield from ((running[task], task) for task in as_completed(running))

    def _unknown(self, cases: Cases) -> Array:
        places = {cases.name_of(case): case for case in range(len(cases))}
        self.answers |= {name: self.store[name] for name in places if name in self.store}
        return np.array([place for name, place in places.items() if name not in self.answers], int)

    def _keep(self, cases: Cases, answers: list[Answer]) -> None:
        for case, answer in enumerate(answers):
            name = cases.name_of(case)
            self.answers[name] = answer
            if not answer["reason"].startswith(TIMED_OUT):  # with more time, or less load, it may be solved
                self.store[name] = answer

    def _results(self, cases: Cases) -> Array:
        names = [cases.name_of(case) for case in range(len(cases))]
        self.answers |= {name: self.answers.pop(name) for name in dict.fromkeys(names)}  # not as they ended
        return np.array([self.answers[name]["results"] for name in names], float)


def _answers(simulator: Simulator, cases: Cases) -> list[Answer]:
    started = time.perf_counter()
    results, reason = cases.solved_by(simulator)
    seconds = (time.perf_counter() - started) / len(cases)
    reasons = [(reason or "it gave NaN") if np.isnan(each).any() else "" for each in results]
    return [
        {"results": each.tolist(), "reason": why, "seconds": seconds}
        for each, why in zip(results, reasons, strict=True)
    ]
