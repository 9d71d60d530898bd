"""Without the optional libraries, the first commands work, and each feature names the extra that it needs."""

import socket
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from simshot.predictor import storage
from simshot.runtime.extras import EXTRAS
from simshot.runtime.sources import INSTALLED
from tests.pipeline.project import REPOSITORY, Project

DECLARED = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ABSENT = {*EXTRAS, "hydra_plugins"}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment with every installed library but those."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if library.name not in ABSENT:
            (site / library.name).symlink_to(library)
    return folder / "bin/python"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", code=INSTALLED).with_reactor(20)


def test_a_pipeline_needs_no_extra(python, project):
    project.call(python, "-m", "simshot", "run", "model=calibrated", "workers.count=1")
    project.call(
        python, "-m", "simshot", "predict", "models:/reactor@champion", "plant.csv", "--output", "y.csv"
    )


@pytest.mark.parametrize(
    ("settings", "extra"),
    [
        (["process=pepper", "simulator=pepper", "query.train=null"], "extraction"),
        (["workers.ray=127.0.0.1:{port}"], "cluster"),
        (["-m", "seed=0,1", "hydra/launcher=joblib"], "sweeps"),
    ],
)
def test_a_run_names_the_extra_before_it_trains(python, project, settings, extra):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        typed = [each.format(port=closed.getsockname()[1]) for each in settings]
        message = project.refusal(python, "-m", "simshot", "run", "out=out", *typed)
    assert message.endswith(f'pip install "simshot[{extra}]"')
    assert extra in DECLARED["optional-dependencies"]
    assert not (project / "out/stages/support").exists()


def test_a_stored_simulator_names_it_too(python, project, shipped):
    storage.save(shipped("chamomile")[1], project / "model/data")
    message = project.refusal(python, "-m", "simshot", "predict", "model", "plant.csv", "--output", "y.csv")
    assert "This model's simulator needs CoolProp" in message and "simshot[extraction]" in message


@pytest.mark.parametrize(("module", "extra"), EXTRAS.items())
def test_each_extra_brings_its_library(module, extra):
    names = {Requirement(each).name for each in DECLARED["optional-dependencies"][extra]}
    assert module in names - {Requirement(each).name for each in DECLARED["dependencies"]}
