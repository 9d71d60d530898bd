"""One Optuna study (Gaussian process, expected improvement) that can be parallel, killed and repeated.

Trial n is suggested from trials 0 to n − `in_flight`, by a sampler seeded with n. The study therefore depends
neither on the number of workers nor on which finishes first. Each finished trial is one entry in the
journal, and Optuna's own storage is rebuilt from these, so a killed run leaves nothing half done.
"""

import math
import time
import warnings
from collections.abc import Mapping, MutableMapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.models.base import Candidate, Choice, Space
from simshot.runtime.progress import Progress

optuna.logging.set_verbosity(optuna.logging.ERROR)
FEWEST_PEERS = 3  # complete trials before any is pruned
GRACE = 0.15  # share of the iterations before any is pruned
KEPT_SHARE = 0.25  # only the best trial is used, so one that is merely typical need not finish


class Sampler(optuna.samplers.GPSampler):
    """Seeks the next trial from fewer starts: Optuna's own number suits spaces far larger than ours."""

    def __init__(self, seed: int, random_trials: int) -> None:
        super().__init__(seed=seed, n_startup_trials=random_trials)
        self._n_preliminary_samples, self._n_local_search = 512, 3


@dataclass(frozen=True)
class Trial:
    number: int
    choice: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    loss: float | None = None
    curve: list[tuple[int, float]] = field(default_factory=list)
    found: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    started: float = 0.0
    seconds: float = 0.0
    same_as: int | None = None  # the earlier trial with this choice, whose result it took


@dataclass(frozen=True)
class Study:
    name: str
    candidate: Candidate
    train: Rows
    validation: Rows
    journal: MutableMapping[str, Any]
    random_trials: int
    in_flight: int
    prune: bool

    @cached_property
    def _prepared(self) -> Candidate:
        try:
            return self.candidate.prepared(self.train)
        except FloatingPointError as error:
            raise SimshotError(f"{self.name} cannot be searched, because {error}.") from error

    def run(self, count: int, workers: Executor, progress: Progress) -> list[Trial]:
        space = distributions(self.candidate.search_space())
        study = optuna.create_study()
        kept = [Trial(**self.journal[name]) for name in self.journal if name.startswith("trial-")]
        done = {trial.number: trial for trial in kept}
        running: set[Future[Trial]] = set()

        def start(number: int) -> None:
            if number in done:
                study.enqueue_trial(done[number].choice)
            elif number == 0:
                first = self.candidate.first_choice().items()
                study.enqueue_trial({name: value for name, value in first if _holds(space[name], value)})
            seed = int(np.random.SeedSequence([self.candidate.context.seed, number]).generate_state(1)[0])
            with warnings.catch_warnings(action="ignore"):
                study.sampler = Sampler(seed, self.random_trials)
                choice = study.ask(space).params
            if number not in done:
                told = [done[earlier] for earlier in range(number - self.in_flight + 1)]
                # The sampler returns to corners of the space, and the same choice would train alike.
                if same := next((trial for trial in told if trial.choice == choice), None):
                    keep(replace(same, number=number, started=time.time(), seconds=0.0, same_as=same.number))
                else:
                    task = (self._prepared, self.train, self.validation, number, choice)
                    running.add(workers.submit(_attempt, *task, _par(told) if self.prune else {}))
            keep_finished()

        def keep(trial: Trial) -> None:
            self.journal[f"trial-{trial.number}"] = asdict(trial)
            done[trial.number] = trial
            progress.trial_ended(self.name, asdict(trial))

        def keep_finished() -> None:
            for future in [future for future in running if future.done()]:
                running.remove(future)
                keep(future.result())

        for number in range(min(self.in_flight, count)):
            start(number)
        worst = 1.0
        for number in progress.counted(range(count), count, f"search {self.name}"):
            while number not in done:
                wait(running, return_when=FIRST_COMPLETED)
                keep_finished()
            # The sampler would propose a pruned or failed point again unless it is told a value for it.
            loss = done[number].loss
            worst = max(worst, loss or 0)
            study.tell(number, math.log((worst if loss is None else loss) + 1e-12))
            if number + self.in_flight < count:
                start(number + self.in_flight)
        return [done[number] for number in range(count)]


def best_choice(name: str, trials: list[Trial]) -> Choice:
    complete = [trial for trial in trials if trial.state == "complete"]
    if not complete:
        raise SimshotError(
            f"Every trial of {name} failed, the last because {trials[-1].failure}. "
            "Lower the learning rates in its search space, or check the data for wild values."
        )
    best = min(complete, key=lambda trial: trial.loss or 0)
    return best.choice | best.found


def _attempt(
    candidate: Candidate, train: Rows, validation: Rows, number: int, choice: Choice, par: Mapping[int, float]
) -> Trial:
    started = time.time()
    try:
        outcome = candidate.attempt(train, validation, choice, par)
        if not math.isfinite(outcome.loss):
            raise FloatingPointError("training diverged")
    except FloatingPointError as error:
        return Trial(
            number, dict(choice), "failed", failure=str(error), started=started, seconds=time.time() - started
        )
    curve = [point for point in outcome.curve if math.isfinite(point[1])]
    state: Literal["pruned", "complete"] = "pruned" if outcome.pruned else "complete"
    return Trial(
        number,
        dict(choice),
        state,
        outcome.loss,
        curve,
        dict(outcome.found),
        "",
        started,
        time.time() - started,
    )


def _holds(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return distribution.low <= value <= distribution.high


def _par(told: list[Trial]) -> dict[int, float]:
    """The lower quartile, over complete trials, of the best loss up to each iteration."""
    trained = [trial for trial in told if trial.state == "complete" and trial.same_as is None]
    curves = [np.array(trial.curve) for trial in trained if trial.curve]
    if len(curves) < FEWEST_PEERS:
        return {}
    iterations = max(curves, key=len)[:, 0]
    bests = [np.interp(iterations, curve[:, 0], np.minimum.accumulate(curve[:, 1])) for curve in curves]
    pars = zip(iterations, np.quantile(bests, KEPT_SHARE, axis=0), strict=True)
    return {int(iteration): float(loss) for iteration, loss in pars if iteration >= GRACE * iterations[-1]}


def distributions(space: Space) -> dict[str, BaseDistribution]:
    def distribution(name: str, spec: Any) -> BaseDistribution:
        try:
            if not isinstance(spec, Mapping):
                return CategoricalDistribution(spec if isinstance(spec, list | tuple) else [spec])
            whole = isinstance(spec["low"], int) and isinstance(spec["high"], int)
            return (IntDistribution if whole else FloatDistribution)(**spec)
        except (KeyError, TypeError, ValueError) as error:
            raise SimshotError(
                f"The search space of '{name}' must be a value, a list, or {{low, high, log}}: {error}"
            ) from None

    return {name: distribution(name, spec) for name, spec in space.items()}
