"""The process that diaries belong to. When it is gone, so are their pipelines."""

import os
import platform
import time
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from simshot.runtime.under_dvc import dvc_pid, is_alive
from simshot.tracking.diary import SUFFIX, Diary
from simshot.tracking.store import Store

HOST = sha256(platform.node().encode()).hexdigest()[:8]  # machines may share a project's folder


@dataclass(frozen=True)
class Owner:
    folder: Path  # of all the diaries that are meant for one store
    host: str
    pid: int

    @classmethod
    def here(cls, store: Store) -> Self:
        """DVC, if this is one of its stages, since they come and go. Otherwise this process."""
        return cls(store.diaries, HOST, dvc_pid() or os.getpid())

    @classmethod
    def all_of(cls, store: Store) -> list[Self]:
        names = {tuple(path.name.split(".")[:2]) for path in store.diaries.glob("*.*.*")}
        return [cls(store.diaries, host, int(pid)) for host, pid in sorted(names) if pid.isdecimal()]

    def diaries(self, pipeline: str = "*") -> list[Diary]:
        return [Diary(path) for path in sorted(self.folder.glob(f"{self._name}.{pipeline}.*{SUFFIX}"))]

    def diary(self, pipeline: str) -> Diary:
        """The one that this pipeline is writing, or else one that has not begun."""
        for diary in self.diaries(pipeline):
            if diary.read() and not diary.has_ended:
                return diary
        return Diary(self.folder / f"{self._name}.{pipeline}.{time.time_ns()}{SUFFIX}")

    @property
    def _name(self) -> str:
        return f"{self.host}.{self.pid}"

    @property
    def lock_file(self) -> Path:
        """Its recorder holds this."""
        return self.folder / f"{self._name}.lock"

    @property
    def has_recorder(self) -> bool:
        if not self.lock_file.exists():
            return False
        try:
            with FileLock(self.lock_file, timeout=0):
                return False
        except Timeout:
            return True

    @property
    def is_alive(self) -> bool:
        """False for a process on another machine: there, only its recorder's lock can vouch for it."""
        return self.host == HOST and is_alive(self.pid)


def left_behind(store: Store) -> list[Diary]:
    """The diaries that nobody will add to: they have ended, or their owner and its recorder are gone."""
    found = []
    for owner in Owner.all_of(store):
        is_gone = not (owner.is_alive or owner.has_recorder)
        found += [diary for diary in owner.diaries() if is_gone or diary.has_ended]
        if is_gone:
            owner.lock_file.unlink(missing_ok=True)
    return found
