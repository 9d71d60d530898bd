"""A pipeline's diary: what has happened so far, kept in the project until the store has it too.

Stages only append to this file, so they neither import MLflow nor wait for a server.
"""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from simshot.tracking.record import Ending, Opening, Run

SUFFIX = ".jsonl"


@dataclass
class Story:
    """A diary's entries, read."""

    opening: Opening
    stage: str = ""
    trials: list[Run] = field(default_factory=list)
    ending: Ending | None = None  # a pipeline that succeeds has none: its diary is removed


@dataclass(frozen=True)
class Diary:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def size(self) -> int:
        """Grows with each entry. Zero once the diary is removed."""
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0

    @property
    def has_ended(self) -> bool:
        story = self.read()
        return bool(story and story.ending)

    def begin(self, opening: Opening) -> None:
        if not self.size:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
            self._append({"opening": asdict(opening)})

    def add_stage(self, name: str) -> None:
        self._append({"stage": name})

    def add_trial(self, trial: Run) -> None:
        self._append({"trial": asdict(trial)})

    def end(self, status: str, reason: str) -> None:
        self._append({"ending": Ending(status, reason, time.time())})

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def read(self) -> Story | None:
        """None if it has not begun, or has been removed."""
        story = None
        for entry in self._entries():
            if "opening" in entry:
                opening = entry["opening"]
                story = Story(Opening(**opening | {"run": Run(**opening["run"])}))
            elif not story or story.ending:
                break
            elif "stage" in entry:
                story.stage = entry["stage"]
            elif "trial" in entry:
                story.trials.append(Run(**entry["trial"]))
            else:
                story.ending = Ending(*entry["ending"])
        return story

    def _entries(self) -> list[dict[str, Any]]:
        entries = []
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError):  # a kill or a full disk may have cut a line short
                    entries.append(json.loads(line))
        return entries

    def _append(self, entry: dict[str, Any]) -> None:
        """A lost entry is no reason to stop training: `register` logs the trials that the store lacks."""
        line = json.dumps(entry, default=lambda number: number.tolist())
        # Without O_CREAT, so that a diary that was removed stays so.
        with suppress(OSError), os.fdopen(os.open(self.path, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write(f"\n{line}".encode())
