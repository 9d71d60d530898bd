"""Registry addresses, and finding their folders in a SQLite store without seconds of MLflow's imports."""

import re
import sqlite3
from pathlib import Path

from simshot.config.project import project_root
from simshot.predictor.folder import DATA_FOLDER, DESCRIPTION
from simshot.tracking import database
from simshot.tracking.store import Store

MODEL_ADDRESS = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[^/]+)|/(?P<version>\d+|latest))/?")
RUN_ADDRESS = re.compile(r"runs:/(?P<run>\w+)/(?P<path>.+?)/?")

_LOCATION = """
    SELECT coalesce(storage_location, source) FROM model_versions v
    WHERE workspace = 'default' AND name = ? AND current_stage != 'Deleted_Internal' AND (
        ? IN ('latest', CAST(version AS TEXT)) OR version IN (
            SELECT version FROM registered_model_aliases
            WHERE workspace = v.workspace AND name = v.name AND alias = ?
        )
    )
    ORDER BY version DESC LIMIT 1
"""
_RUN_FILES = "SELECT artifact_uri FROM runs WHERE run_uuid = ?"


def local_folder(address: str) -> Path | None:
    """The model's folder, if SQLite shows it to be on this machine.

    Otherwise MLflow is to be asked, which downloads it or says what is wrong.
    """
    store, location = Store.of(project_root()), address
    try:
        store.follow_move()
    except sqlite3.Error:
        return None
    if model := MODEL_ADDRESS.fullmatch(location):
        registry = database.file_of(store.registry_uri)
        location = _one(database.query(registry, _LOCATION, model["name"], model["version"], model["alias"]))
    if run := RUN_ADDRESS.fullmatch(location):
        location = f"{_one(store.query(_RUN_FILES, run['run']))}/{run['path']}"
    if not location.startswith("file:"):
        return None
    folder = database.path_of(location)
    return folder if (folder / DATA_FOLDER / DESCRIPTION).is_file() else None


def _one(rows: list[tuple[str | None]]) -> str:
    return (rows[0][0] or "") if rows else ""
