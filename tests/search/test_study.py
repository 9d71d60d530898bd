import math
from dataclasses import dataclass, field

import numpy as np
import optuna
import pytest

from simshot import SimshotError
from simshot.fitting.split import folds
from simshot.models.base import Candidate, Context, Outcome
from simshot.runtime.progress import Progress
from simshot.runtime.workers import InProcess, local_workers
from simshot.search.study import Sampler, Study, best_choice
from simshot.search.sweep import sweep_iterations
from simshot.stages.journals import FolderJournal


@dataclass(frozen=True)
class Bowl(Candidate):
    """Best at x = 0.3; it diverges above `cliff`."""

    cliff: float = 0.8
    tried: list = field(default_factory=list)

    def search_space(self):
        return {"x": {"low": 0.0, "high": 1.0}, "kind": ["a", "b"]}

    def fit(self, train, choice):
        raise AssertionError("a search only attempts")

    def attempt(self, train, validation, choice, par):
        self.tried.append(choice["x"])
        loss = math.nan if choice["x"] > self.cliff else 0.01 + (choice["x"] - 0.3) ** 2
        return Outcome(loss, ((1, loss), (2, loss)), pruned=loss > par.get(1, math.inf))

    def sweep(self, train, validation, choice):
        return {10: np.array([0.5]), 20: np.array([0.1]), 30: np.array([0.2])}


@pytest.fixture
def run(tank_log, tmp_path):
    def run(candidate, folder, count, workers):
        study = Study(
            "bowl", candidate, tank_log[2], tank_log[2], FolderJournal(tmp_path / folder), 5, 3, prune=True
        )
        return study.run(count, workers, Progress())

    return run


@pytest.fixture
def bowl(tank_log):
    return lambda **options: Bowl(Context(tank_log[0]), **options)


def summary(trials):
    return [(trial.choice, trial.state, trial.loss) for trial in trials]


def test_it_finds_the_best_and_goes_on_past_failed_and_pruned_trials(run, bowl):
    trials = run(bowl(cliff=0.6), "a", 20, InProcess())
    assert {trial.state for trial in trials} == {"complete", "pruned", "failed"}
    assert best_choice("bowl", trials)["x"] == pytest.approx(0.3, abs=0.03)


def test_neither_workers_nor_resuming_change_a_study(run, bowl, tmp_path):
    with local_workers(2) as workers:
        parallel = run(bowl(), "a", 11, workers)
    assert summary(run(bowl(), "b", 11, InProcess())) == summary(parallel)
    for lost in (7, 9, 10):
        (tmp_path / "b" / f"trial-{lost}.json").unlink()
    resumed = bowl()
    assert summary(run(resumed, "b", 11, InProcess())) == summary(parallel)
    assert len(resumed.tried) == 3


def test_a_choice_that_comes_again_is_not_trained_again(run, tank_log):
    class Two(Bowl):
        def search_space(self):
            return {"x": [0.3, 0.5]}

    two = Two(Context(tank_log[0]))
    trials = run(two, "a", 15, InProcess())
    assert [trial.number for trial in trials] == list(range(15))
    assert [trial.loss for trial in trials] == [0.01 + (trial.choice["x"] - 0.3) ** 2 for trial in trials]
    assert (
        len(two.tried) == sum(trial.same_as is None for trial in trials) <= 2 * 3
    )  # each may be tried by all three that are in flight


def test_optuna_still_has_the_private_settings_that_our_sampler_changes():
    assert vars(Sampler(0, 5)).keys() == vars(optuna.samplers.GPSampler()).keys()


def test_if_all_trials_fail_the_message_says_why(run, bowl):
    with pytest.raises(SimshotError, match=r"Every trial of bowl failed.*diverged"):
        best_choice("bowl", run(bowl(cliff=-1), "a", 3, InProcess()))


def test_the_sweep_picks_the_count_with_the_best_validation_r2(bowl, tank_log):
    process, _, rows = tank_log
    sweep = sweep_iterations(bowl(), {}, rows, folds(process, rows, 3), InProcess())
    assert sweep["chosen"] == 20
    assert sweep["r2"]["level_V"][1] == pytest.approx(1 - 0.1 / np.nanvar(rows.targets))


@pytest.mark.parametrize(("last_folds_error", "chosen"), [(0.9, 10), (1.1, 0)])
def test_a_model_that_may_stay_is_trained_on_only_if_every_fold_gains(
    bowl, tank_log, last_folds_error, chosen
):
    process, _, rows = tank_log

    class Taught(Bowl):
        def sweep(self, train, validation, choice):
            is_last = validation.labelled[-2]
            return {0: np.array([1.0]), 10: np.array([last_folds_error if is_last else 0.1])}

    sweep = sweep_iterations(Taught(bowl().context), {}, rows, folds(process, rows, 3), InProcess())
    assert sweep["chosen"] == chosen


def test_the_sweep_keeps_to_the_counts_that_every_fold_has(bowl, tank_log):
    process, _, rows = tank_log

    class PartlyTaught(Bowl):
        def sweep(self, train, validation, choice):
            curve = super().sweep(train, validation, choice)
            return curve if validation.labelled[-2] else {0: np.array([0.01]), **curve}

    sweep = sweep_iterations(PartlyTaught(bowl().context), {}, rows, folds(process, rows, 3), InProcess())
    assert (sweep["iterations"], sweep["chosen"]) == ([10, 20, 30], 20)


def test_a_search_whose_shared_work_breaks_down_says_why(run, bowl):
    class Broken(Bowl):
        def prepared(self, train):
            raise FloatingPointError("its lesson failed")

    with pytest.raises(SimshotError, match="bowl cannot be searched, because its lesson failed"):
        run(Broken(bowl().context), "a", 3, InProcess())


def test_a_search_begins_with_the_part_of_the_first_choice_that_its_space_holds(run, bowl):
    class Hinted(Bowl):
        def first_choice(self):
            return {"x": 0.3, "kind": "c"}

    (trial,) = run(Hinted(bowl().context), "a", 1, InProcess())
    assert trial.choice["x"] == 0.3 and trial.choice["kind"] in ("a", "b")
