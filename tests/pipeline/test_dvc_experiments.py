"""Experiments that DVC runs in a copy of the project, which it then deletes."""

import pytest

from simshot.config.project import lasting
from simshot.tracking.store import Store
from tests.faults.killing import ask, finished_trials


@pytest.mark.parametrize("copy", ["tmp/exps/tmp1", "tmp/exps/standalone/tmp2"])
def test_paths_in_the_copy_mean_the_originals(tmp_path, monkeypatch, copy):
    original = tmp_path / "repository/models"  # DVC's root need not be git's, nor the project's folder
    root = original / ".dvc" / copy / "models/dryer"
    for folder in (root, root.parent / ".dvc", tmp_path / "other/.dvc"):
        folder.mkdir(parents=True)
    monkeypatch.chdir(root)
    monkeypatch.setenv("DVC_ROOT", str(original))
    assert Store.of(root).file == original / "dryer/mlflow.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///stores/own.db")
    assert Store.of(root).file == original / "dryer/stores/own.db"
    assert [lasting(path) for path in (original, tmp_path / "other")] == [original, tmp_path / "other"]


@pytest.mark.slow
def test_temporary_and_queued_experiments_keep_their_versions_and_trials(project):
    project.with_reactor().under_dvc()
    project.call("git", "add", "--all")
    project.call("git", "commit", "--quiet", "--message", "Start")
    project.call("dvc", "exp", "run", "--temp")
    trials = finished_trials(project)
    assert trials

    project.call("dvc", "exp", "run", "--queue", "-S", "++search.trials=3")
    project.call("dvc", "exp", "run", "--run-all")
    assert trials.items() < finished_trials(project).items()
    assert ask(project, "SELECT version FROM model_versions ORDER BY version") == [(1,), (2,)]
    for model in ("models:/reactor@champion", "models:/reactor/2"):
        project.call("simshot", "predict", model, "plant.csv", "--output", "result.csv")
