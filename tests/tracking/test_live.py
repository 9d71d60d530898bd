"""What the store shows while a pipeline runs, and after it has stopped."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from mlflow import MlflowClient

from simshot.tracking.database import uri_of
from tests.faults.killing import REPRO, RUN, ask, finished_trials
from tests.pipeline.project import Project

# A candidate with three trials. The third waits for as long as the file `hold` exists.
CANDIDATE = """
import os, time
from simshot.models.base import Outcome
from simshot.models.ridge import Ridge

class Held(Ridge):
    attempts = 0

    def search_space(self):
        return {"unused": {"low": 0.0, "high": 1.0}}

    def attempt(self, *_):
        Held.attempts += 1
        while Held.attempts == 3 and os.path.exists("hold"):
            time.sleep(0.05)
        if Held.attempts == 3 and os.path.exists("break"):
            raise RuntimeError("the licence has expired")
        return Outcome(loss=1.0)
"""
SETTINGS = """process: reactor
simulator: none
query.train: plant.csv
workers.count: 1
candidates.held: {_target_: held.Held}
model.contenders: [held]
model.baselines: []
search: {trials: 3, in_flight: 1}
"""
PIPELINES = """
    SELECT status, (SELECT value FROM tags WHERE run_uuid = r.run_uuid AND key = 'failure'),
        (SELECT count(*) FROM tags t JOIN runs c USING (run_uuid)
         WHERE key = 'mlflow.parentRunId' AND value = r.run_uuid AND c.status = 'FINISHED')
    FROM runs r JOIN tags USING (run_uuid)
    WHERE key = 'kind' AND value = 'pipeline' AND lifecycle_stage = 'active' ORDER BY start_time
"""


@pytest.fixture
def plant(tmp_path):
    project = Project(tmp_path / "plant").with_reactor()
    (project / "held.py").write_text(CANDIDATE)
    (project / "params.yaml").write_text(SETTINGS)
    return project


def pipelines(project):
    """Each one's status, its reason for stopping, and its number of trials."""
    return ask(project, PIPELINES)


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def held(project, *command):
    """A pipeline that has finished two trials, and is in its third."""
    (project / "hold").touch()
    with subprocess.Popen(
        command,
        cwd=project.root,
        env=project.environment,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        try:
            eventually(lambda: len(finished_trials(project)) >= 2 or driver.poll() is not None)
            assert driver.poll() is None
            yield driver
        finally:
            (project / "hold").unlink(missing_ok=True)


@pytest.mark.parametrize("command", [RUN, pytest.param(REPRO, marks=pytest.mark.slow)], ids=" ".join)
def test_trials_show_as_they_end_and_a_killed_run_is_marked_and_resumed(plant, command):
    if command == REPRO:
        plant.under_dvc()
    with held(plant, *command) as driver:
        eventually(lambda: pipelines(plant) == [("RUNNING", None, 2)])
        os.killpg(driver.pid, signal.SIGKILL)
    eventually(lambda: pipelines(plant)[0][0] == "KILLED")
    assert "it was killed" in pipelines(plant)[0][1]
    assert ask(plant, "SELECT value FROM tags WHERE key = 'stage'") == [("finetune",)]

    for _ in range(2):  # the second has nothing to do
        plant.call(*command)
        assert pipelines(plant) == [("FINISHED", None, 3)]
    assert ask(plant, "SELECT count(*) FROM runs") == [(4,)]
    assert ask(plant, "SELECT count(*) FROM model_versions") == [(1,)]


@pytest.mark.parametrize(("number", "reason"), [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "SIGTERM")])
def test_a_stopped_run_names_its_signal(plant, number, reason):
    with held(plant, *RUN) as driver:
        os.killpg(driver.pid, number)
        driver.wait()
    eventually(lambda: [(status, trials) for status, _, trials in pipelines(plant)] == [("KILLED", 2)])
    assert reason in pipelines(plant)[0][1]


@pytest.mark.parametrize("command", [RUN, pytest.param(REPRO, marks=pytest.mark.slow)], ids=" ".join)
def test_a_failed_run_has_its_reason_and_its_trials(plant, command):
    if command == REPRO:
        plant.under_dvc()
    (plant / "break").touch()
    assert plant.attempt(*command).returncode
    eventually(lambda: pipelines(plant) == [("FAILED", "RuntimeError: the licence has expired", 2)])


def test_a_job_leaves_alone_the_run_of_one_that_is_under_way(plant):
    with held(plant, *RUN) as driver:
        eventually(lambda: pipelines(plant) == [("RUNNING", None, 2)])
        plant.run_here("model.contenders=[ridge]")
        assert pipelines(plant) == [("RUNNING", None, 2), ("FINISHED", None, 0)]
    assert driver.returncode == 0
    assert pipelines(plant) == [("FINISHED", None, 3), ("FINISHED", None, 0)]


def test_a_study_of_a_failed_run_is_not_logged_again(plant, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("simshot.stages.select.run", lambda _: 1 / 0)
        plant.run_here()
    plant.run_here("advice.largest_move=0.1")
    assert [(status, trials) for status, _, trials in pipelines(plant)] == [("FAILED", 3), ("FINISHED", 0)]
    made_by = "SELECT status FROM tags JOIN runs ON runs.run_uuid = value WHERE key = 'made_by.search.held'"
    assert ask(plant, made_by) == [("FAILED",)]


def test_a_server_that_is_down_stops_no_training_and_is_told_everything_later(plant, serving, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    plant.variables["MLFLOW_TRACKING_URI"] = address = f"http://127.0.0.1:{port}"
    (plant / "break").touch()
    assert plant.attempt(*RUN, "seed=1").returncode
    (plant / "break").unlink()
    assert "results are kept" in plant.refusal(*RUN)
    assert (plant / "out/model/MLmodel").exists()

    options = ["--workers", "1", "--backend-store-uri", uri_of(tmp_path / "server.db")]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving("mlflow", "server", *options, port=port, cwd=tmp_path, env=quiet):
        plant.call(*RUN)
        client = MlflowClient(address, address)
        runs = client.search_runs([client.get_experiment_by_name("reactor").experiment_id])
    assert sorted((run.data.tags["kind"], run.info.status) for run in runs) == [
        ("pipeline", "FAILED"),
        ("pipeline", "FINISHED"),
        *[("trial", "FINISHED")] * 5,
    ]


def test_a_registration_that_the_first_release_left_unfinished_is_discarded(project):
    experiment = project.runs()[0].info.experiment_id
    project.client.create_run(experiment, tags={"simshot.writer": "local", "kind": "pipeline"})
    project.run()
    assert [run.info.status for run in project.runs()] == ["FINISHED"]
