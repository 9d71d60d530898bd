"""Kills, diverging trials and full disks, on real processes."""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from signal import SIGINT, SIGKILL, SIGTERM

import pytest

from simshot import SimshotError
from simshot.runtime.files import write_text
from tests.faults.killing import (
    REPRO,
    RUN,
    ask,
    faults_after_resuming,
    finished_trials,
    searching,
    stop,
    wrong_results,
)
from tests.pipeline.project import Project


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    project = searching(Project(tmp_path_factory.mktemp("uninterrupted") / "plant"))
    project.run_here("out=out")
    return project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "plant")


def stop_with_each_signal(project, reference, command, *further):
    """Gives the trials as they were first finished."""
    moments = [
        (SIGTERM, lambda: len(finished_trials(project)) >= 1),  # in pretraining
        (SIGKILL, lambda: len(finished_trials(project)) >= 5),  # which leaves that stage's draft behind
        (SIGINT, lambda: len(finished_trials(project)) >= 10),  # in fine-tuning
        *further,
    ]
    trials = {}
    for number, when in moments:
        assert stop(project, command, number, when) == []
        assert wrong_results(project, reference) == []
        trials = finished_trials(project) | trials
    return trials


def test_a_run_that_is_stopped_again_and_again_ends_with_the_same_model(project, reference):
    trials = stop_with_each_signal(searching(project), reference, RUN)
    project.run_here("out=out")
    assert faults_after_resuming(project, reference, trials) == []


@pytest.mark.slow
@pytest.mark.parametrize("command", [RUN, REPRO], ids=" ".join)
def test_so_does_one_that_is_also_killed_while_it_registers(project, reference, command):
    registering = SIGKILL, lambda: ask(project, "SELECT 1 FROM tags WHERE key = 'simshot.result'")
    trials = stop_with_each_signal(searching(project).under_dvc(), reference, command, registering)
    project.call(*command)
    assert faults_after_resuming(project, reference, trials) == []


def test_only_the_drafts_of_dead_writers_are_removed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        pass
    stale = [f".[a].csv.{dead.pid}.draft", f".[a].csv.{dead.pid}.old.draft"]
    kept = [f".[a].csv.{os.getppid()}.draft", f".b.csv.{dead.pid}.draft", ".[a].csv.my.draft"]
    for name in stale + kept:
        (tmp_path / name).mkdir()
    write_text(tmp_path / "[a].csv", "whole")
    assert {path.name for path in tmp_path.iterdir()} == {"[a].csv", *kept}


def test_a_signal_that_a_library_swallows_still_ends_the_run(project):
    project.with_reactor().append(
        "reactor.py",
        "import contextlib, signal, time, simshot.runtime.stopping\nsimshot.runtime.stopping.GRACE_S = 0.1\n"
        "with contextlib.suppress(SystemExit):\n    signal.raise_signal(signal.SIGTERM)\ntime.sleep(600)",
    )
    assert project.attempt(*RUN).returncode == 128 + SIGTERM


def test_when_every_trial_diverges_the_message_says_so(project):
    wild = ("network.rates.learning_rate=1e30", "network.rates.optimiser=sgd")
    with pytest.raises(SimshotError, match=r"Every trial .* diverged.* learning rate"):
        project.with_reactor().run_here("out=out", *wild)
    assert not (project / "out/model").exists()


def test_a_disk_that_fills_while_the_model_is_copied_gives_a_short_message(project):
    def fill_the_disk():  # the stages' files are smaller than this, but some of simshot's modules are not
        resource.setrlimit(resource.RLIMIT_FSIZE, (9_000, 9_000))

    project.with_reactor().variables["PYTHONDONTWRITEBYTECODE"] = "1"
    message = project.refusal(*RUN, "model=ridge", "simulator=none", preexec_fn=fill_the_disk)
    assert "disk is full" in message and message.count(".py") == 2, message
    assert not list(project.root.glob("out/*model*"))


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_champion_and_the_trials_survive(project, reference):
    shutil.copytree(reference.root, project.root, dirs_exist_ok=True)
    trials = finished_trials(project)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    project.variables["PYTHONDONTWRITEBYTECODE"] = "1"  # the limit would cut the libraries' bytecode short
    assert "disk is full" in project.refusal(*RUN, "search.trials=9", preexec_fn=fill_the_disk)
    assert trials.items() <= finished_trials(project).items()
    assert not list(project.root.rglob("*.draft*"))
    project.call("simshot", "predict", "models:/reactor@champion", "plant.csv", "--output", "result.csv")
    assert ask(project, "SELECT alias, version FROM registered_model_aliases") == [("champion", 1)]


@pytest.mark.slow
def test_eight_jobs_on_an_empty_store_lose_no_run_and_share_no_folder(project):
    project.with_reactor()
    with ThreadPoolExecutor(8) as starter:
        list(starter.map(lambda seed: project.call("simshot", "run", "-m", f"seed={seed}"), range(8)))

    seeds = [project.read(out / "stages/config.json")["seed"] for out in (project / "runs").iterdir()]
    assert sorted(seeds) == list(range(8))
    logged = "SELECT value FROM params JOIN runs USING (run_uuid) WHERE key = 'seed' AND status = 'FINISHED'"
    assert sorted(int(seed) for (seed,) in ask(project, logged)) == list(range(8))
    assert ask(project, "SELECT count(*) FROM model_versions") == [(8,)]
