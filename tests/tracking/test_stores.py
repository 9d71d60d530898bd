"""Stores that are large, split, edited by hand, or of another MLflow."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from mlflow import MlflowClient
from mlflow.store.db.utils import _get_latest_schema_revision

from simshot import SimshotError, load
from simshot.runtime.digests import path_digest
from simshot.tracking.addresses import local_folder
from simshot.tracking.database import SCHEMA, uri_of
from simshot.tracking.registry import fetch_registered
from simshot.tracking.store import Store


def execute(file, *statements):
    with closing(sqlite3.connect(file)) as database, database:
        for statement in statements:
            database.execute(statement)


@pytest.fixture
def one_to_a_page(monkeypatch):
    """A server may answer with fewer than it was asked for."""
    for name in ("experiments", "runs", "model_versions", "registered_models"):

        def search(*arguments, real=getattr(MlflowClient, f"search_{name}"), **options):  # noqa: B008
            return real(*arguments, **options | {"max_results": 1})

        monkeypatch.setattr(MlflowClient, f"search_{name}", search)


def test_a_result_is_found_behind_a_thousand_newer_experiments(project):
    execute(
        "mlflow.db",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1001) "
        "INSERT INTO experiments (name, lifecycle_stage, creation_time, artifact_location) "
        "SELECT 'other ' || i, 'active', 9000000000000, 'elsewhere' FROM n",
        "DELETE FROM model_version_tags",  # so that MLflow is asked
    )
    project.run()
    assert project.versions() == [1]


def test_every_page_of_versions_and_models_is_read(project, one_to_a_page):
    project.run("seed=1")
    project.client.create_registered_model("a first")
    for number in (1, 2):
        assert load(f"models:/mixer/{number}").name == "ridge"
    with pytest.raises(SimshotError, match="Did you mean 'mixer'"):
        load("models:/mixr/1")


def test_a_copied_version_loads_and_reigns_even_without_its_original(project, capsys):
    load("models:/mixer/1")  # which points the copied project at its own files
    client = project.client
    client.copy_model_version("models:/mixer/1", "production")
    client.copy_model_version("models:/production/1", "mixer")
    client.set_registered_model_alias("mixer", "champion", "2")
    client.delete_model_version("mixer", "1")
    for address in ("models:/production/1", "models:/mixer@champion"):
        assert load(address).predict("plant.csv").equals(load("out/model").predict("plant.csv"))

    project.run("query.shots=12")
    assert "version 2 stays champion" in capsys.readouterr().err


def test_a_version_that_was_registered_from_a_folder_loads(project):
    project.client.create_model_version("mixer", (project.root / "out/model").as_uri())
    assert load("models:/mixer/2").name == "ridge"


def test_versions_go_to_the_registry_that_the_user_names(project, tmp_path, monkeypatch):
    own = project.client
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", uri_of(tmp_path / "registry.db"))
    with pytest.raises(SimshotError, match=r"no registry at .*registry\.db.*MLFLOW_REGISTRY_URI"):
        load("models:/mixer@champion")
    project.run()  # which the project's own registry has already
    project.run("query.shots=12")

    named = MlflowClient(own.tracking_uri, os.environ["MLFLOW_REGISTRY_URI"])
    assert [len(client.search_model_versions()) for client in (own, named)] == [1, 2]
    assert load("models:/mixer@challenger").name == "ridge"


def test_the_schema_that_is_read_directly_is_the_installed_one():
    assert _get_latest_schema_revision() == SCHEMA


def test_an_unknown_schema_is_neither_read_nor_written(project):
    """The project is a copy, so its paths would be corrected."""
    file = project.root / "mlflow.db"
    execute(file, "UPDATE alembic_version SET version_num = 'of_the_future'")
    before = file.read_bytes()
    assert Store.of(project.root).query("SELECT name FROM runs") == []
    for action in (project.run, lambda: load("models:/mixer@champion")):
        with pytest.raises(SimshotError, match="of_the_future"):
            action()
    assert file.read_bytes() == before


def test_a_model_in_a_local_store_loads_without_importing_mlflow(project):
    run = project.runs()[0].info.run_id
    script = """
import sys, simshot
for address in sys.argv[1:]:
    simshot.load(address).predict("plant.csv")
assert not {"mlflow", "sqlalchemy", "scipy.stats", "sklearn"} & sys.modules.keys()
"""
    addresses = ["models:/mixer@champion", "models:/mixer/1", "models:/mixer/latest", f"runs:/{run}/model"]
    subprocess.run([sys.executable, "-c", script, *addresses], check=True)


def test_the_tables_and_mlflow_find_the_same_model_at_every_address(project):
    for shots in (12, 20):
        project.run(f"query.shots={shots}")
    client = project.client
    client.set_registered_model_alias("mixer", "latest_but_one", "2")
    client.delete_model_version("mixer", "3")
    for address in ("mixer@champion", "mixer@latest_but_one", "mixer/1", "mixer/2/", "mixer/latest"):
        read, asked = local_folder(f"models:/{address}"), fetch_registered(f"models:/{address}")
        assert path_digest(read / "data") == path_digest(asked / "data")
    for address in ("mixer/3", "mixer@2", "mixer/01", "Mixer/1", "mixer@nobody"):
        assert local_folder(f"models:/{address}") is None
        with pytest.raises(SimshotError):
            load(f"models:/{address}")
