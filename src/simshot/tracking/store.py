"""Where the MLflow store is, and opening it. MLflow takes seconds to import, so that waits until needed."""

import logging
import os
import platform
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import FileLock

from simshot.config.project import lasting
from simshot.errors import SimshotError
from simshot.runtime.files import publishing
from simshot.tracking import database

if TYPE_CHECKING:
    from mlflow import MlflowClient

VARIABLE, REGISTRY_VARIABLE = "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"
DATABASE, ARTIFACTS = "mlflow.db", "mlruns"  # the names that MLflow's own commands look for
ANSWER_WITHIN_S = 5
CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # MLflow's own would wait four minutes for a dead server
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@dataclass(frozen=True)
class Store:
    uri: str  # of the runs and their files
    registry_uri: str  # of the versions and aliases
    root: Path  # the project's folder

    @classmethod
    def of(cls, root: Path) -> Self:
        root = lasting(root)
        uri = _from_environment(VARIABLE) or database.uri_of(root / DATABASE)
        return cls(uri, _from_environment(REGISTRY_VARIABLE) or uri, root)

    def __str__(self) -> str:
        return " with its registry at ".join(map(_shown, self._uris))

    @property
    def _uris(self) -> list[str]:
        return list(dict.fromkeys([self.uri, self.registry_uri]))

    @property
    def variables(self) -> str:
        """Those that chose this store, for messages."""
        return VARIABLE if self.uri == self.registry_uri else f"{VARIABLE} or {REGISTRY_VARIABLE}"

    @property
    def file(self) -> Path | None:
        """The database of the runs, if it is SQLite."""
        return database.file_of(self.uri)

    @property
    def absent_files(self) -> list[Path]:
        """The SQLite databases that `connect` would create."""
        return [file for file in map(database.file_of, self._uris) if file and not file.exists()]

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http:", "https:", "databricks"))

    @property
    def artifacts(self) -> Path:
        """Where files go unless a server keeps them."""
        return (self.file.parent if self.file else self.root) / ARTIFACTS

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Writers take turns: all who share a SQLite file, or else the jobs of one project."""
        files = map(database.file_of, self._uris)
        paths = {Path(f"{file}.lock") if file else self.root / ".simshot/store.lock" for file in files}
        with ExitStack() as held:
            for path in sorted(paths):
                held.enter_context(FileLock(path))
            yield

    @property
    def diaries(self) -> Path:
        """Where the project keeps what this store is yet to be told."""
        name = "own" if self._is_the_projects else sha256(_shown(self.uri).encode()).hexdigest()[:16]
        return self.root / ".simshot/diaries" / name

    @property
    def _is_the_projects(self) -> bool:
        return self.file == (self.root / DATABASE).resolve()

    @property
    def writer(self) -> str:
        """simshot 0.1 marked its runs so, and wrote them under the lock. Any that is unfinished is dead."""
        return "local" if self.file else sha256(f"{platform.node()} {self.root}".encode()).hexdigest()[:16]

    def query(self, sql: str, *values: Any) -> list[Any]:
        """Ask the database of the runs directly. No rows unless it is SQLite, with the schema we know."""
        return database.query(self.file, sql, *values)

    def follow_move(self) -> None:
        """MLflow records absolute paths. If the project was moved or copied, point them at its own files."""
        if self.file and self._is_the_projects:
            database.point_at(self.file, self.artifacts)

    def import_mlflow(self) -> None:
        """All that takes long, without touching the store."""
        for name, value in CLIENT_DEFAULTS.items():
            os.environ.setdefault(name, value)
        import_module("mlflow" if self.is_server else "mlflow.store.tracking.sqlalchemy_store")

    @contextmanager
    def connect(self, remedy: str) -> Iterator["MlflowClient"]:
        """A quiet client, whose failures become a SimshotError. An absent SQLite store is created."""
        self.import_mlflow()
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError

        logger = logging.getLogger("mlflow")
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            for file in self.absent_files:
                self._create(file)
            for uri in self._uris:
                _knock(uri)
            self.follow_move()
            yield MlflowClient(self.uri, self.registry_uri)
        except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
            raise SimshotError(
                f"The MLflow store at {self} failed: {self._cause(error)}. {remedy}"
            ) from error
        finally:
            logger.setLevel(level)

    def _create(self, file: Path) -> None:
        """Under another name at first, since MLflow cannot open a database whose creation was killed."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with publishing(file) as draft:
            SqlAlchemyStore(database.uri_of(draft), self.artifacts.as_uri()).engine.dispose()

    def _cause(self, error: BaseException) -> str:
        """The first error of the chain says it in the fewest words."""
        while earlier := error.__cause__ or error.__context__:
            error = earlier
        text = str(error).strip().partition("\n")[0]
        for uri in self._uris:
            text = text.replace(uri, _shown(uri))
        return text[:300].rstrip(".") or type(error).__name__


def _from_environment(variable: str) -> str:
    """A SQLite path is made absolute, so that it means one file wherever a stage runs."""
    uri = os.environ.get(variable, "")
    if not (file := database.file_of(uri)):
        return uri
    _, mark, options = uri.partition("?")
    return database.uri_of(lasting(file)) + mark + options


def _shown(uri: str) -> str:
    """Without any password."""
    return str(database.file_of(uri) or re.sub(r"//.*@", "//", uri).partition("?")[0])


def _knock(uri: str) -> None:
    """Fail at once if a server is down: MLflow would retry it for minutes."""
    if uri.startswith("http"):
        from mlflow.utils.credentials import get_default_host_creds
        from mlflow.utils.rest_utils import http_request

        http_request(get_default_host_creds(uri), "/health", "GET", max_retries=0, timeout=ANSWER_WITHIN_S)
    elif uri.startswith(("postgresql", "mysql")):
        from sqlalchemy import NullPool, create_engine

        patience = {"connect_timeout": ANSWER_WITHIN_S}
        try:
            create_engine(uri, poolclass=NullPool, connect_args=patience).connect().close()
        except ModuleNotFoundError as error:
            raise SimshotError(f"The MLflow store at {_shown(uri)} needs {error.name}. Install it.") from None
