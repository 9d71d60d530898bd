import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys

import pandas as pd
import pytest
import requests
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import _validate_metric_name

from simshot import SimshotError, load
from simshot.config.project import TEMPLATE
from simshot.stages.pipeline import run_dvc_stage
from simshot.tracking.record import key
from simshot.tracking.ui import serve_ui

STUDY = {
    "choice": {"nodes": 16},
    "sweep": {"iterations": [10, 20, 30], "r2": {"y": [0.1, None, 0.7]}},
    "trials": [
        {"number": n, "choice": {"nodes": 16 + n}, "found": {}, "started": 1e9 + n, "seconds": 0.5} | rest
        for n, rest in enumerate(
            [
                {"state": "complete", "loss": 0.2, "curve": [[10, 0.5], [20, 0.2]], "failure": ""},
                {"state": "pruned", "loss": 0.9, "curve": [[10, 0.9]], "failure": ""},
                {"state": "failed", "loss": None, "curve": [], "failure": "training diverged"},
            ]
        )
    ],
}


def forked(action, *arguments):
    """A real process that starts with MLflow imported."""
    child = multiprocessing.get_context("fork").Process(target=action, args=arguments)
    child.start()
    return child


def exit_code(child):
    child.join()
    return child.exitcode


def give_a_study(project, seed):
    """Make out/ a new result, whose finetune stage had a trial in each state."""
    (project.root / "out/stages/finetune/studies.json").write_text(json.dumps({"net": STUDY}))
    path = project.root / "out/stages/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"seed": seed}))


def register():
    run_dvc_stage("register")


def test_a_run_has_its_settings_scores_hashes_files_and_commit(empty, capsys):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    empty.run("query.shots=30")

    (run,) = empty.runs()
    assert (run.info.run_name, run.info.status) == ("ridge shots=30 seed=0", "FINISHED")
    assert {"query.shots": "30", "model": "ridge", "simulator": "none"}.items() <= run.data.params.items()
    metrics = json.loads((empty.root / "out/metrics.json").read_text())
    for split in ("test", "validation"):
        assert (
            run.data.metrics[key(split, empty.output, "rmse")]
            == metrics[split]["ridge"][empty.output]["rmse"]
        )
    assert run.data.tags["hash.train"] != run.data.tags["hash.test"]
    assert [each.dataset.name for each in run.inputs.dataset_inputs] == ["plant.csv"]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert run.data.tags["mlflow.source.git.commit"] == commit
    files = {each.path for each in empty.client.list_artifacts(run.info.run_id)}
    assert files == {"report.html", "metrics.json", "predictions.csv", "advice.json", "config.json", "model"}
    assert empty.aliases() == {"champion": 1}
    said = capsys.readouterr().err
    assert "simshot predict models:/mixer@champion" in said
    assert "mlflow" not in said


def test_trials_are_children_once_and_later_runs_link_to_them(project):
    for seed in (1, 2):
        give_a_study(project, seed)
        register()
    first, searched, reused = project.runs()
    trials = project.runs("tags.kind = 'trial'")
    assert [(t.data.tags["state"], t.info.status, t.data.params["nodes"]) for t in trials] == [
        ("complete", "FINISHED", "16"),
        ("pruned", "KILLED", "17"),
        ("failed", "FAILED", "18"),
    ]
    assert {t.data.tags["mlflow.parentRunId"] for t in trials} == {searched.info.run_id}
    assert trials[2].data.tags["failure"] == "training diverged"

    def history(run, name):
        return [(each.step, each.value) for each in project.client.get_metric_history(run.info.run_id, name)]

    assert history(trials[0], "trial/curve") == [(10, 0.5), (20, 0.2)]
    assert history(searched, "validation_sweep/net/y/r2") == [(10, 0.1), (30, 0.7)]
    assert reused.data.tags["made_by.search.net"] == searched.info.run_id
    assert reused.data.tags["made_by.train"] == first.info.run_id


def test_the_same_result_is_recorded_once_and_found_without_mlflow(project):
    project.run("out=elsewhere", "workers.count=2")
    script = "import sys, simshot.cli as cli; print(cli.main(['stage', 'register']), 'mlflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 False\n"
    assert (len(project.runs()), project.versions()) == (1, [1])


def test_a_deleted_or_different_store_is_noticed(project, monkeypatch):
    (project.root / "mlflow.db").unlink()
    register()
    assert project.aliases() == {"champion": 1}
    project.client.delete_registered_model("mixer")
    project.client.delete_experiment(project.runs()[0].info.experiment_id)
    register()
    assert project.aliases() == {"champion": 1}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///other/store.db")
    register()
    assert load("models:/mixer@champion").name == "ridge"
    assert (project.root / "other/mlruns/mixer").is_dir()


@pytest.mark.parametrize("dying_in", ["log_artifacts", "create_model_version", "set_model_version_tag"])
def test_a_killed_registration_is_cleaned_or_completed(project, dying_in):
    def die_on_the_way():
        setattr(MlflowClient, dying_in, lambda *_, **__: signal.raise_signal(signal.SIGKILL))
        register()

    give_a_study(project, seed=1)
    assert exit_code(forked(die_on_the_way)) == -signal.SIGKILL
    register()
    assert not project.runs("attributes.status = 'RUNNING'")
    assert (len(project.runs()), len(project.runs("tags.kind = 'trial'"))) == (2, 3)
    assert (project.versions(), project.aliases()) == ([1, 2], {"champion": 2})


def test_jobs_that_start_together_on_an_empty_store_lose_nothing(empty):
    jobs = [forked(empty.run, f"seed={seed}", f"out=out{seed}") for seed in range(3)]
    assert list(map(exit_code, jobs)) == [0, 0, 0]
    assert (len(empty.runs()), empty.versions(), empty.aliases()) == (3, [1, 2, 3], {"champion": 3})


@pytest.mark.slow
def test_eight_multirun_jobs_on_an_empty_store_lose_no_run_and_share_no_folder(empty):
    empty.sweep("seed=range(8)", "hydra/launcher=joblib", "hydra.launcher.n_jobs=8")
    assert sorted(run.info.run_name for run in empty.runs()) == [f"seed={seed}" for seed in range(8)]
    assert len(empty.versions()) == len(list(empty.root.glob("runs/*/model"))) == 8


def test_a_sweep_names_its_runs_and_moves_no_alias(empty):
    empty.sweep("query.shots=30,40")
    assert [run.info.run_name for run in empty.runs()] == ["shots=30", "shots=40"]
    assert (empty.versions(), empty.aliases()) == ([1, 2], {})
    with pytest.raises(SimshotError, match="a sweep sets none"):
        load("models:/mixer@champion")

    empty.run("query.shots=30")  # the sweep's result, now on its own: it is judged, not recorded again
    assert (empty.versions(), empty.aliases()) == ([1, 2], {"champion": 1})


def test_the_champion_yields_only_to_a_model_that_is_no_worse(project, capsys):
    project.run("query.shots=12")
    assert project.aliases() == {"champion": 1, "challenger": 2}
    said = capsys.readouterr().err
    assert "version 1 stays champion" in said
    assert "simshot predict models:/mixer/2 " in said

    project.write_log(200, slope=3.0)  # the plant has changed
    project.run()
    assert project.aliases()["champion"] == 3
    assert "140 labelled rows newer than the champion" in capsys.readouterr().err


def test_a_champion_that_cannot_be_opened_keeps_its_alias(project, capsys):
    shutil.rmtree(next((project.root / "mlruns/mixer").iterdir()))
    project.run("seed=1")
    assert project.aliases() == {"champion": 1, "challenger": 2}
    assert "cannot be opened" in capsys.readouterr().err


def test_a_moved_project_keeps_its_registry(empty, monkeypatch):
    empty.run()
    expected = load("out/model").predict("plant.csv")
    monkeypatch.chdir(empty.root.parent)
    empty.root = empty.root.rename(empty.root.with_name("moved 50%?"))
    monkeypatch.chdir(empty.root / "conf")
    assert load("models:/mixer@champion").predict("../plant.csv").equals(expected)
    assert not (empty.root / "conf/mlflow.db").exists()

    monkeypatch.chdir(empty.root)
    empty.run("seed=1")
    assert [path.name for path in empty.root.parent.iterdir()] == ["moved 50%?"]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("models:/mixr@champion", "Unknown model 'mixr'. Did you mean 'mixer'"),
        ("models:/o'mixer@champion", "Unknown model"),
        ("models:/mixer@champ", "Unknown alias of mixer 'champ'. Did you mean 'champion'"),
        ("models:/mixer/7", "Unknown version of mixer '7'"),
        ("models:/mixer", "Write models:/NAME@champion"),
        ("runs:/0123/model", "not found"),
    ],
)
def test_a_wrong_address_is_named(first_run, monkeypatch, address, message):
    monkeypatch.chdir(first_run.root)
    with pytest.raises(SimshotError, match=message):
        load(address)


def test_every_kind_of_address_loads(project):
    run = project.runs()[0].info.run_id
    for address in ("models:/mixer/1", "models:/mixer/latest", f"runs:/{run}/model"):
        assert load(address).process.name == "mixer"


def test_reading_creates_no_store(empty):
    before = set(empty.root.rglob("*"))
    with pytest.raises(SimshotError, match="There is no registry"):
        load("models:/mixer@champion")
    assert set(empty.root.rglob("*")) == before


def test_an_unreachable_server_loses_nothing_and_shows_no_password(project, monkeypatch):
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        patch.setenv("MLFLOW_TRACKING_URI", f"http://ann:secret@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(SimshotError, match=r"127\.0\.0\.1.*refused.*results are kept") as raised:
            project.run("seed=1")
    assert "secret" not in str(raised.value)
    assert load("out/model").name == "ridge"
    assert project.aliases() == {"champion": 1}


@pytest.mark.slow
def test_mlflow_run_gets_the_tree_in_its_own_run(project):
    shutil.copy(TEMPLATE / "MLproject", project.root)
    command = [sys.executable, "-m", "mlflow", "run", ".", "--env-manager", "local"]
    subprocess.run([*command, "-P", "overrides=seed=1 query.shots=40"], check=True)
    _, run = project.runs("")
    assert run.info.status == "FINISHED"
    assert "overrides" in run.data.params
    assert run.data.params["query.shots"] == "40"
    assert project.client.get_model_version("mixer", 2).run_id == run.info.run_id
    assert load("models:/mixer/2").name == "ridge"


def test_a_server_keeps_runs_and_models(empty, serving, tmp_path, monkeypatch):
    options = ["--workers", "1", "--backend-store-uri", f"sqlite:///{tmp_path}/server.db"]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving("mlflow", "server", *options, cwd=tmp_path, env=quiet) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        empty.run()
        register()
        assert (empty.versions(), empty.aliases()) == ([1], {"champion": 1})
        assert load("models:/mixer@champion").name == "ridge"
    assert not {"mlflow.db", "mlruns"} & {path.name for path in empty.root.iterdir()}


@pytest.mark.slow
def test_the_page_serves_a_copied_projects_report(project, serving):
    run = project.runs()[0].info.run_id
    with serving("simshot", "ui") as address:
        report = requests.get(f"{address}/get-artifact", {"run_uuid": run, "path": "report.html"})
        with pytest.raises(SimshotError, match="Choose another with --port"):
            serve_ui(int(address.rpartition(":")[2]))
    assert report.content == (project.root / "out/report.html").read_bytes()
    assert project.runs()[0].info.artifact_uri.startswith(project.root.as_uri())


@given(st.text(), st.text())
def test_any_name_gives_a_valid_key_of_its_own(one, other):
    _validate_metric_name(key("test", one, other))
    assert (key(one) == key(other)) == (one == other)


@pytest.mark.parametrize(("removed", "champion"), [("heat", 1), ("weather", 2)])
def test_a_removed_input_is_read_again_for_the_champion(empty, removed, champion):
    """The weather has no effect, until a faulty reading of it misleads the champion."""
    log, description = pd.read_csv("plant.csv"), empty.root / "conf/process/mixer.yaml"
    settings = yaml.safe_load(description.read_text(encoding="utf-8"))

    def run_on(table, variables):
        table.to_csv("plant.csv", index=False)
        process = settings["process"] | {"variables": variables}
        description.write_text(f"# @package _global_\n{yaml.safe_dump({'process': process})}")
        empty.run()

    variables = settings["process"]["variables"] | {"weather": {"role": "disturbance"}}
    run_on(log.assign(weather=log.index % 7), variables)
    empty.write_log(90)
    longer = pd.read_csv("plant.csv")
    weather = (longer.index % 7).where(longer.index < 60, 5000 if removed == "weather" else 3)
    run_on(
        longer.assign(weather=weather), {name: each for name, each in variables.items() if name != removed}
    )
    assert empty.aliases()["champion"] == champion
    assert "30 labelled rows newer" in empty.client.get_model_version("mixer", "2").tags["promotion"]
