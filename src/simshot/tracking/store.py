"""Where the MLflow store is, and opening it. MLflow takes seconds to import, so only `connect` does that."""

import logging
import os
import platform
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

from filelock import FileLock

from simshot.errors import SimshotError
from simshot.runtime.files import publishing

if TYPE_CHECKING:
    from mlflow import MlflowClient

VARIABLE = "MLFLOW_TRACKING_URI"
DATABASE, ARTIFACTS = "mlflow.db", "mlruns"  # the names that MLflow's own commands look for
SQLITE = "sqlite:///"
ANSWER_WITHIN_S = 5
CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # MLflow's own would wait four minutes for a dead server
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@dataclass(frozen=True)
class Store:
    uri: str
    root: Path  # the project's folder

    @classmethod
    def of(cls, root: Path) -> Self:
        return cls(os.environ.get(VARIABLE) or _sqlite_uri(root / DATABASE), root)

    def __str__(self) -> str:
        """Without any password."""
        return str(self.file or re.sub(r"//.*@", "//", self.uri).partition("?")[0])

    @property
    def file(self) -> Path | None:
        """The database, if the store is SQLite."""
        path = unquote(self.uri.removeprefix(SQLITE).partition("?")[0])
        return Path(path).resolve() if self.uri.startswith(SQLITE) else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http:", "https:", "databricks"))

    @property
    def artifacts(self) -> Path:
        """Where files go unless a server keeps them."""
        return (self.file.parent if self.file else self.root) / ARTIFACTS

    @property
    def _lock_file(self) -> Path:
        return (
            self.file.with_name(f"{self.file.name}.lock") if self.file else self.root / ".simshot/store.lock"
        )

    def lock(self) -> FileLock:
        """Writers take turns."""
        return FileLock(self._lock_file)

    @property
    def writer(self) -> str:
        """The same for all who share the lock. Whoever holds it knows that their unfinished runs are dead."""
        return "local" if self.file else sha256(f"{platform.node()} {self.root}".encode()).hexdigest()[:16]

    def query(self, sql: str, *values: Any) -> list[Any]:
        """Ask a SQLite store directly. No rows if it is absent, unreadable or of another kind."""
        if not (self.file and self.file.is_file()):
            return []
        try:
            with closing(sqlite3.connect(self.file)) as database:
                return database.execute(sql, values).fetchall()
        except sqlite3.Error:
            return []

    def follow_move(self) -> None:
        """MLflow records absolute paths. If the project was moved or copied, point them at its own files."""
        if self.file != (self.root / DATABASE).resolve():
            return
        for number, old in self.query("SELECT experiment_id, artifact_location FROM experiments"):
            was = Path(url2pathname(urlsplit(old).path) if old.startswith("file:") else old)
            now = self.artifacts / was.name
            if (
                was.is_absolute()
                and was.parent.name == ARTIFACTS
                and was != now
                and (now.exists() or not was.exists())
            ):
                with closing(sqlite3.connect(self.file, timeout=60)) as database, database:
                    for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                        database.execute(
                            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                            f"WHERE experiment_id = :number AND instr({column}, :old) = 1",
                            {"new": now.as_uri(), "old": old, "number": number},
                        )

    @contextmanager
    def connect(self, remedy: str) -> Iterator["MlflowClient"]:
        """A quiet client, whose failures become a SimshotError. An absent SQLite store is created."""
        for name, value in CLIENT_DEFAULTS.items():
            os.environ.setdefault(name, value)
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError

        logger = logging.getLogger("mlflow")
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            self._prepare()
            yield MlflowClient(self.uri, self.uri)
        except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
            raise SimshotError(
                f"The MLflow store at {self} failed: {self._cause(error)}. {remedy}"
            ) from error
        finally:
            logger.setLevel(level)

    def _prepare(self) -> None:
        """Create a SQLite store, and knock at any other: MLflow would retry a dead one for minutes."""
        if self.file:
            if not self.file.exists():
                self._create(self.file)
            self.follow_move()
        elif self.uri.startswith("http"):
            from mlflow.utils.credentials import get_default_host_creds
            from mlflow.utils.rest_utils import http_request

            host = get_default_host_creds(self.uri)
            http_request(host, "/health", "GET", max_retries=0, timeout=ANSWER_WITHIN_S)
        elif self.uri.startswith(("postgresql", "mysql")):
            from sqlalchemy import NullPool, create_engine

            patience = {"connect_timeout": ANSWER_WITHIN_S}
            try:
                create_engine(self.uri, poolclass=NullPool, connect_args=patience).connect().close()
            except ModuleNotFoundError as error:
                raise SimshotError(f"The MLflow store at {self} needs {error.name}. Install it.") from None

    def _create(self, file: Path) -> None:
        """Under another name at first, since MLflow cannot open a database whose creation was killed."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with publishing(file) as draft:
            SqlAlchemyStore(_sqlite_uri(draft), self.artifacts.as_uri()).engine.dispose()

    def _cause(self, error: BaseException) -> str:
        """The first error of the chain says it in the fewest words."""
        while earlier := error.__cause__ or error.__context__:
            error = earlier
        text = str(error).strip().partition("\n")[0].replace(self.uri, str(self))
        return text[:300].rstrip(".") or type(error).__name__


def _sqlite_uri(file: Path) -> str:
    return SQLITE + re.sub(r"[%?]", lambda match: quote(match[0]), file.resolve().as_posix())
