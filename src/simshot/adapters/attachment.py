"""A file that a simulator needs. It is read once, and then travels with it: to workers, and into a model."""

import io
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from simshot.data.rows import Array
from simshot.errors import SimshotError

MOST_BYTES = 200_000_000  # it is sent with each task


@dataclass(frozen=True, eq=False, repr=False)
class Attachment:
    name: str  # its path within the folder that it is written to
    content: Array  # bytes, as an array: a snapshot need only sample that
    executable: bool = False
    checksum: int = field(init=False)  # by which a snapshot sees any edit

    def __post_init__(self) -> None:
        object.__setattr__(self, "checksum", zlib.crc32(self.content.data))

    @classmethod
    def of(cls, given: "File") -> "Attachment":
        if isinstance(given, Attachment):
            return given
        if not (isinstance(given, str | os.PathLike) and (path := Path(given).expanduser()).is_file()):
            raise SimshotError(f"The simulator's file '{given}' is not in {Path.cwd()}. Correct its path.")
        _refuse_large(path, [path])
        return cls(_name_of(path), np.fromfile(path, np.uint8), os.access(path, os.X_OK))

    def opened(self) -> io.BytesIO:
        return io.BytesIO(self.content.tobytes())

    def write(self, folder: Path) -> None:
        (path := folder / self.name).parent.mkdir(parents=True, exist_ok=True)
        self.content.tofile(path)
        if self.executable:
            path.chmod(0o755)

    def __repr__(self) -> str:
        return f"Attachment({self.name!r})"


File = str | os.PathLike[str] | Attachment


def attachments(given: File | Sequence[File]) -> list[Attachment]:
    """Of each file, and of all the files in each folder."""
    if isinstance(given, Sequence) and not isinstance(given, str):
        return [attachment for each in given for attachment in attachments(each)]
    if not (isinstance(given, str | os.PathLike) and (folder := Path(given).expanduser()).is_dir()):
        return [Attachment.of(given)]
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    _refuse_large(folder, paths)
    inside = Path(_name_of(folder))
    return [
        replace(Attachment.of(path), name=(inside / path.relative_to(folder)).as_posix()) for path in paths
    ]


def _name_of(path: Path) -> str:
    """What lies inside the current folder keeps its path, and anything else just its name."""
    return (
        Path(os.path.normpath(path.absolute())).name
        if path.is_absolute() or ".." in path.parts
        else path.as_posix()
    )


def _refuse_large(given: Path, files: Sequence[Path]) -> None:
    if sum(file.stat().st_size for file in files) > MOST_BYTES:
        raise SimshotError(
            f"'{given}' is over {MOST_BYTES / 1e6:.0f} MB, too large to travel with the simulator. "
            "Install it on each machine, and let a script name it."
        )
