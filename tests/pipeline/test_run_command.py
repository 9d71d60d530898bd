"""`simshot run` from end to end. Project also checks that every command stays off the network."""

import math
import os
import shutil
import socket
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest
import yaml

import simshot
from tests.pipeline.project import REPOSITORY, Project, plant_rows

RESULTS = ("model/MLmodel", "metrics.json", "predictions.csv", "report.html")


def test_smoke_in_an_empty_folder_writes_the_promised_files(project):
    project.call("simshot", "run", "experiment=smoke")

    (out,) = (project / "runs").iterdir()
    assert all((out / name).stat().st_size for name in RESULTS)
    assert (project / "mlflow.db").is_file()
    metrics = project.read(out / "metrics.json")
    assert {metrics["champion"], "fsl_lstm", "residual"} <= metrics["test"].keys()
    for outputs in metrics["test"].values():
        assert list(outputs) == ["production", "product_water"]
        for score in outputs.values():
            assert score["rmse"] == pytest.approx(math.sqrt(score["mse"]))
            assert 0 < score["mae"] <= score["rmse"] and score["r2"] < 1
    # The score is the score of the predictions that were written, in the process's units.
    table = pd.read_csv(out / "predictions.csv")
    error = (table["production"] - table["production_measured"]).abs().mean()
    assert metrics["test"][metrics["champion"]]["production"]["mae"] == pytest.approx(error, rel=1e-3)


def test_the_network_check_can_fail(project):
    """With nothing allowed, a connection to the test's own socket is caught, even if its error is hidden."""
    project.variables["ALLOWED_HOSTS"] = ""
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket\ntry: socket.socket().connect({server.getsockname()})\nexcept OSError: pass"
        with pytest.raises(AssertionError, match=r"socket\.connect 127\.0\.0\.1"):
            project.attempt(sys.executable, "-c", code)


def test_one_seed_gives_one_result_with_any_number_of_workers(tmp_path):
    first, second = (Project(tmp_path / name).with_reactor() for name in ("first", "a second, é=1"))
    settings = ("out=out", "search.trials=4", "search.random_trials=2", "search.in_flight=2")
    first.run_here(*settings)
    second.call("simshot", "run", *settings, "workers.count=2")

    for name in ("out/metrics.json", "out/predictions.csv", "out/model/data", "out/stages/select"):
        assert first.digest(name) == second.digest(name), name
    first.run_here(*settings, "seed=1")
    assert first.digest("out/metrics.json") != second.digest("out/metrics.json")


@pytest.mark.parametrize("explicit", [True, False], ids=["query.test", "held out"])
def test_corrupt_test_rows_change_nothing_that_was_fitted_or_chosen(project, explicit):
    project.with_reactor()
    rows, settings = plant_rows(50), ["query.test=test.csv"] * explicit
    for out in ("clean", "corrupt"):
        rows[: 40 if explicit else 50].to_csv(project / "plant.csv", index=False)
        rows[40:].to_csv(project / "test.csv", index=False)
        project.run_here(f"out={out}", *settings)
        shutil.rmtree(project / ".simshot" / "studies")  # so that the next run searches for itself
        rows.loc[40:, "conversion"] = 99 - rows["conversion"] / 10
        rows.loc[40:, "feed"] *= 3

    def chosen(out):
        studies = project.read(f"{out}/stages/finetune/studies.json")
        studies["pretrain"] = project.read(f"{out}/stages/pretrain/study.json")
        return {
            name: (study["choice"], [(trial["choice"], trial["loss"]) for trial in study["trials"]])
            for name, study in studies.items()
        }

    assert chosen("clean") == chosen("corrupt")
    same = ["query/train.parquet", "query/ranges.json", "support", "pretrain/network", "select"]
    for name in [f"stages/{each}" for each in same] + ["model/data"] * explicit:
        assert project.digest(f"clean/{name}") == project.digest(f"corrupt/{name}"), name
    assert project.read("clean/metrics.json")["test"] != project.read("corrupt/metrics.json")["test"]


def test_a_sweep_gives_each_job_its_own_folder(project):
    project.with_reactor()
    project.call("simshot", "run", "model=ridge", "query.shots=10,20", "-m", "out=été=1", "simulator=none")

    settings = [project.read(f"été=1/{job}/stages/config.json") for job in (0, 1)]
    assert [each["query"]["shots"] for each in settings] == [10, 20]
    assert [each["varied"] for each in settings] == [["query.shots=10"], ["query.shots=20"]]
    assert project.read("été=1/1/metrics.json")["champion"] == "ridge"
    assert project.read("été=1/1/stages/query/about.json")["train_labels"] == 20


def test_a_new_file_format_reaches_the_model_although_pretraining_is_reused(project):
    project.with_reactor()
    for mark in ".,":
        project.run_here("out=out", "model.contenders=[fsl_lstm]", f"process.file.decimal='{mark}'")
        assert project.read("out/model/data/simshot.json")["process"]["file"]["decimal"] == mark
    assert len(list(project.root.glob(".simshot/studies/pretrain-*"))) == 1


def test_a_rerun_leaves_the_users_files_and_simulates_nothing_that_goes_unread(project):
    project.with_reactor()
    own = [project / name for name in ("out/plots/mine.png", "out/model/notes.txt", "out/model/data/a.csv")]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    for seed in (0, 1):
        project.run_here("out=out", "model=calibrated", f"seed={seed}")
    assert [path.read_text() for path in own] == ["mine"] * len(own)
    assert project.read("out/stages/support/about.json")["rows"] == 0


def test_a_run_that_ends_early_leaves_no_empty_model_folder(project):
    project.with_reactor().run_here("out=out", "model=calibrated")
    whole = project.digest("out/model")
    simshot.load(project / "out/model").save(project / "out/model")  # over the old one, file by file
    assert project.digest("out/model") == whole
    assert "cannot model" in project.refusal("simshot", "run", "out=out", "model=hybrid")
    assert not (project / "out/model").exists()


def test_files_that_simshot_did_not_write_are_not_replaced(project):
    project.with_reactor()
    (project / "report.html").write_text("mine")
    assert "report.html" in project.refusal("simshot", "run", "out=.")
    assert (project / "report.html").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("preset", sorted(path.stem for path in REPOSITORY.glob("conf/experiment/*.yaml")))
def test_every_experiment_preset_runs(project, preset):
    smoke = yaml.safe_load((REPOSITORY / "conf/experiment/smoke.yaml").read_text())
    scaled_down = {f"{group}.{key}": value for group, keys in smoke.items() for key, value in keys.items()}
    (project / "params.yaml").write_text(yaml.safe_dump(scaled_down))
    project.call("simshot", "run", f"experiment={preset}", "out=out")
    assert all((project / "out" / name).stat().st_size for name in RESULTS)


@pytest.mark.slow
def test_the_wheel_runs_and_starts_a_project_in_an_empty_folder(tmp_path):
    tools = Project(tmp_path / "tools")
    # pip fetches the build backend, so this one command may use the network.
    build = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        "--wheel-dir",
        tools.root,
        REPOSITORY,
    ]
    subprocess.run(build, check=True)
    (wheel,) = tools.root.glob("*.whl")
    tools.call(sys.executable, "-m", "venv", "--without-pip", "venv")
    python = tools / "venv/bin/python"
    tools.call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    # The libraries are borrowed. A folder that a .pth file names has its own .pth files ignored.
    (site,) = tools.root.glob("venv/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in tools.call(python, "-c", "import simshot; print(simshot.__file__)")

    path = {"PATH": f"{python.parent}{os.pathsep}{tools.environment['PATH']}"}
    empty = Project(tmp_path / "empty", path)
    empty.call("simshot", "run", "experiment=smoke", "out=out")
    assert all((empty / "out" / name).stat().st_size for name in RESULTS)
    plant_rows(50).to_csv(empty / "plant.csv", index=False)
    empty.call("simshot", "init", "new", "--from", "plant.csv", "--target", "conversion")
    new = Project(empty / "new", path)
    new.call("dvc", "repro")
    assert all((new / "out" / name).stat().st_size for name in RESULTS)
