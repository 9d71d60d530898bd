"""What MLflow's API cannot do with a SQLite store: answer without seconds of imports, and change a path.

MLflow's tables are its own to change, so nothing here reads or writes a schema other than `SCHEMA`.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

SCHEMA = "a8f7c2d654e9"  # that of the MLflow to which pyproject.toml pins
SQLITE = "sqlite:///"


def uri_of(file: Path) -> str:
    return SQLITE + re.sub(r"[%?]", lambda match: quote(match[0]), file.resolve().as_posix())


def file_of(uri: str) -> Path | None:
    """The database, if the address is SQLite's."""
    path = unquote(uri.removeprefix(SQLITE).partition("?")[0])
    return Path(path).resolve() if uri.startswith(SQLITE) else None


def path_of(location: str) -> Path:
    """Of a place for files, which MLflow stores as a path or as a `file:` address."""
    return Path(url2pathname(urlsplit(location).path) if location.startswith("file:") else location)


def query(file: Path | None, sql: str, *values: Any) -> list[Any]:
    """No rows if the database is absent, unreadable or of an unknown schema."""
    if not (file and file.is_file()):
        return []
    try:
        with closing(sqlite3.connect(file)) as database:
            known = database.execute("SELECT version_num FROM alembic_version").fetchall() == [(SCHEMA,)]
            return database.execute(sql, values).fetchall() if known else []
    except sqlite3.Error:
        return []


def point_at(file: Path, artifacts: Path) -> None:
    """Make the experiments whose files have moved to `artifacts`, and their runs, look for them there."""
    for number, old in query(file, "SELECT experiment_id, artifact_location FROM experiments"):
        was = path_of(old)
        now = artifacts / was.name
        was_beside_a_store = was.is_absolute() and was.parent.name == artifacts.name
        if was_beside_a_store and was != now and (now.exists() or not was.exists()):
            _replace_location(file, number, old, now.as_uri())


def _replace_location(file: Path, experiment: int, old: str, new: str) -> None:
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            database.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE experiment_id = :experiment AND instr({column}, :old) = 1",
                {"new": new, "old": old, "experiment": experiment},
            )
