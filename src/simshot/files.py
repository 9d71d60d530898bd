"""Writing results so that a half-written one is never mistaken for a whole one."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """Yield a free path for a file or folder, which takes the place of `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with publishing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def json_text(content: Any) -> str:
    """Strict JSON: arrays become lists, and NaN and infinity become null."""
    loose = json.dumps(content, default=lambda array: array.tolist())
    strict = json.loads(loose, parse_constant=lambda _: None)
    return json.dumps(strict, indent=1, ensure_ascii=False)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json_text(content) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
