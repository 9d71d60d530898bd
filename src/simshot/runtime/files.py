"""Writing results so that a half-written one is never mistaken for a whole one."""

import glob
import json
import os
import shutil
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        # Under a draft's name first: a folder that is half deleted must not pass for a whole one.
        shutil.rmtree(path if path.suffix == ".draft" else path.rename(_draft_of(path, "old.")))
    else:
        path.unlink(missing_ok=True)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a free path beside `path`. Whatever is left there is removed, after a kill by the next writer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(path)
    draft = _draft_of(path)
    try:
        yield draft
    finally:
        remove(draft)


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """Yield a free path for a file or folder, which takes the place of `path` once the block succeeds."""
    with drafting(path) as draft:
        yield draft
        if draft.is_dir():
            remove(path)
        draft.replace(path)


def _draft_of(path: Path, mark: str = "") -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.{mark}draft")


def _remove_abandoned_drafts(path: Path) -> None:
    """Those of writers that were killed. In a container, one may have had this process's own id."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*draft*"):
        import psutil

        writer = draft.name.removeprefix(f".{path.name}.").partition(".")[0]
        if writer.isdecimal() and (int(writer) == os.getpid() or not psutil.pid_exists(int(writer))):
            remove(draft)


def write_text(path: Path, text: str) -> None:
    with publishing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def as_json(content: Any) -> Any:
    """What strict JSON makes of it: arrays become lists, and NaN and infinity become None."""
    loose = json.dumps(content, default=lambda array: array.tolist())
    return json.loads(loose, parse_constant=lambda _: None)


def json_text(content: Any) -> str:
    return json.dumps(as_json(content), indent=1, ensure_ascii=False)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json_text(content) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@dataclass(frozen=True, eq=False)
class JsonFolder(MutableMapping[str, Any]):
    """Each value is a file, which appears only when it is whole."""

    folder: Path

    def __getitem__(self, name: str) -> Any:
        if (file := self.folder / f"{name}.json").is_file():
            return read_json(file)
        raise KeyError(name)

    def __setitem__(self, name: str, value: Any) -> None:
        write_json(self.folder / f"{name}.json", value)

    def __delitem__(self, name: str) -> None:
        remove(self.folder / f"{name}.json")

    def __iter__(self) -> Iterator[str]:
        return (path.name.removesuffix(".json") for path in self.folder.glob("[!.]*"))

    def __len__(self) -> int:
        return len(list(iter(self)))
