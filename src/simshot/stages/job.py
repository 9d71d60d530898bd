"""What a stage is given: its settings, and where to read and write."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simshot.runtime.files import publishing, read_json
from simshot.runtime.progress import Progress

if TYPE_CHECKING:
    from simshot.config.schema import Config
    from simshot.process import Process


@dataclass(frozen=True)
class Job:
    config: "Config"
    root: Path  # the project's folder
    out: Path
    progress: Progress = field(default_factory=Progress)

    @property
    def process(self) -> "Process":
        return self.config.process

    def read(self, name: Path) -> Any:
        return read_json(self.out / name)

    def user_file(self, name: str) -> Path:
        """A path from the settings: relative to the current folder, or else to the project's."""
        path = Path(name).expanduser()
        return path if path.exists() or not (self.root / path).exists() else self.root / path

    def allow_own_modules(self) -> None:
        """Let a `_target_` name a module in the project's folder."""
        if str(self.root) not in sys.path:
            sys.path.append(str(self.root))

    @contextmanager
    def folder(self, name: Path) -> Iterator[Path]:
        """A new folder that appears under `name` only when it is whole."""
        with publishing(self.out / name) as draft:
            draft.mkdir()
            yield draft
