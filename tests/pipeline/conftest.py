import pytest

from tests.pipeline.project import Project


@pytest.fixture
def project(tmp_path):
    """An empty folder."""
    return Project(tmp_path / "plant")
