"""Journals on disk, so that a study survives being killed and is shared between runs."""

from collections.abc import Iterator, Sequence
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
from simshot.runtime.files import JsonFolder, publishing, remove
from simshot.runtime.sources import code_digest
from simshot.simulators.sources import sources_digest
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


class FolderJournal(JsonFolder):
    """A model is a folder, which appears only when it is whole."""

    def __getitem__(self, name: str) -> Any:
        return (
            storage.load(self.folder / name) if (self.folder / name).is_dir() else super().__getitem__(name)
        )

    def __setitem__(self, name: str, value: Any) -> None:
        if not isinstance(value, Model):
            return super().__setitem__(name, value)
        with publishing(self.folder / name) as draft:
            storage.save(value, draft)

    def __delitem__(self, name: str) -> None:
        remove(self.folder / name)
        super().__delitem__(name)
