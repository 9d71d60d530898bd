"""`simshot init`. The tutorial's test covers several files."""

import shutil
from pathlib import Path

import pytest

from simshot import SimshotError
from simshot.commands.init import write_project
from simshot.config.compose import compose
from simshot.process import FileFormat
from tests.pipeline.project import REPOSITORY, Project, plant_rows


def init(folder, file, target="conversion"):
    return write_project(folder, [file], [target], FileFormat())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def export(tmp_path):
    plant_rows(40).to_csv(file := tmp_path / "Öl, week #1 [a=b].csv", index=False)
    return file


@pytest.mark.parametrize("name", ["2 Türme, v=1", "inf"])
def test_odd_names_give_a_project_whose_data_is_found(tmp_path, export, name, monkeypatch):
    Project(tmp_path / "here").call("simshot", "init", name, "--from", export, "--target", "Conversion")
    project = Project(tmp_path / "here" / name)
    monkeypatch.chdir(project.root)

    (train,) = compose().query.train
    assert Path(train).read_bytes() == export.read_bytes()
    assert (project / "dvc.yaml").read_bytes() == (REPOSITORY / "dvc.yaml").read_bytes()
    tracked = project.call("git", "ls-files", "-z").split("\0")
    assert f"{train}.dvc" in tracked and train not in tracked
    assert "??" not in project.call("git", "status", "--porcelain")
    assert [path.name for path in project.root.parent.iterdir()] == [name]


def test_an_existing_repository_keeps_all_that_it_had(project, export):
    project.call("git", "init", "--quiet")
    (project / ".gitignore").write_text("*.bak\n")
    (project / "data").mkdir()
    own = Path(shutil.copy(export, project / "data/plant.csv"))
    before = contents(project.root)

    assert "/mlflow.db*" in init(project.root, own)
    assert before.items() <= contents(project.root).items()
    assert not list(project.root.glob("*.draft"))
    assert "up to date" in project.call("dvc", "status", "data/plant.csv.dvc")


@pytest.mark.parametrize("taken", ["params.yaml", "conf/process/plant.yaml", "out"])
def test_nothing_is_overwritten_and_nothing_is_left(project, export, taken):
    (project / taken).parent.mkdir(parents=True, exist_ok=True)
    (project / taken).write_text("mine")
    before = contents(project.root)
    with pytest.raises(SimshotError, match=f"{taken}' exists"):
        init(project.root, export)
    assert contents(project.root) == before


def test_a_failure_writes_nothing(tmp_path, export, monkeypatch):
    with pytest.raises(SimshotError, match="Did you mean 'conversion'"):
        init(tmp_path / "new", export, "conversoin")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "many")  # which git refuses, after the first files are written
    with pytest.raises(SimshotError, match="nothing was written"):
        init(tmp_path / "new", export)
    assert list(tmp_path.iterdir()) == [export]


@pytest.mark.slow
def test_a_new_project_runs_both_ways_with_no_edit_and_gives_one_result(tmp_path, export):
    init(tmp_path / "new", export)
    project = Project(tmp_path / "new")
    project.call("dvc", "repro")
    project.call("simshot", "run", "out=direct")
    assert project.digest("out/model") == project.digest("direct/model")
    assert project.read("out/metrics.json") == project.read("direct/metrics.json")
