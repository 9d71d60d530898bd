"""A project and a store that the first release made keep working."""

import io
import subprocess
import tarfile

import pandas as pd
import pytest

import simshot
from tests.pipeline.project import REPOSITORY, Project, plant_rows

RELEASE = "e967bc7"


@pytest.fixture
def released(tmp_path):
    """The folder to import that release from."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released/src"


@pytest.mark.slow
def test_it_predicts_the_same_and_trains_on(tmp_path, released):
    old = Project(tmp_path / "plant", code=released).with_reactor().under_dvc()
    old.call("dvc", "repro")
    assert old.read("out/model/data/simshot.json")["format_version"] == 1
    new = Project(old.root)
    for project, name in ((old, "before.csv"), (new, "after.csv")):
        project.call("simshot", "predict", "models:/reactor@champion", "plant.csv", "--output", name)
    pd.testing.assert_frame_equal(pd.read_csv(new / "after.csv"), pd.read_csv(new / "before.csv"))

    plant_rows(70).to_csv(new / "plant.csv", index=False)
    assert "version 2 is registered" in new.call("dvc", "repro")
    assert len(simshot.load(new / "out/model").held_out) == 70
    new.call("simshot", "predict", "models:/reactor/1", "plant.csv", "--output", "again.csv")
