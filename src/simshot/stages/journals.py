"""Journals on disk, so that a study survives being killed and is shared between runs."""

from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from simshot.config.project import lasting
from simshot.fitting.setup import Journal, Journals
from simshot.models.base import Model
from simshot.predictor import storage
from simshot.runtime.digests import digest
from simshot.runtime.files import publishing, read_json, remove, write_json
from simshot.runtime.sources import code_digest
from simshot.simulators.named import sources_digest
from simshot.stages.job import Job

STUDIES = Path(".simshot/studies")  # in the project's folder


@dataclass(frozen=True)
class ProjectJournals(Journals):
    job: Job

    @contextmanager
    def open(
        self, name: str, identity: Any, code: Sequence[str], uses_simulator: bool = False
    ) -> Iterator[Journal]:
        """Jobs that need one study take turns."""
        simulator = self.job.config.simulator if uses_simulator else {}
        source = code_digest(code, self.job.root), sources_digest(simulator, self.job.root)
        folder = lasting(self.job.root) / STUDIES / f"{name}-{digest(identity, simulator, source)}"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            yield FolderJournal(folder)


@dataclass(frozen=True, eq=False)
class FolderJournal(MutableMapping[str, Any]):
    """A model is a folder, and anything else a JSON file. Each appears only when it is whole."""

    folder: Path

    def __getitem__(self, name: str) -> Any:
        if (self.folder / name).is_dir():
            return storage.load(self.folder / name)
        if (file := self.folder / f"{name}.json").is_file():
            return read_json(file)
        raise KeyError(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(value, Model):
            with publishing(self.folder / name) as draft:
                storage.save(value, draft)
        else:
            write_json(self.folder / f"{name}.json", value)

    def __delitem__(self, name: str) -> None:
        for path in (self.folder / name, self.folder / f"{name}.json"):
            remove(path)

    def __iter__(self) -> Iterator[str]:
        return (path.name.removesuffix(".json") for path in self.folder.glob("[!.]*"))

    def __len__(self) -> int:
        return len(list(iter(self)))
