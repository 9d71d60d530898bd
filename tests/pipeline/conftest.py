import sys

import pytest

from simshot.config.compose import compose
from simshot.stages.pipeline import run_all
from tests.pipeline.project import Project


@pytest.fixture
def project(tmp_path):
    """An empty folder."""
    return Project(tmp_path / "plant")


@pytest.fixture
def run_here(monkeypatch):
    """Run the pipeline in the test's own process, which saves importing the libraries again."""

    def run(project, *settings):
        monkeypatch.chdir(project.root)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
        try:
            run_all(compose(settings))
        finally:
            for module in project.root.glob("*.py"):
                sys.modules.pop(module.stem, None)

    return run
