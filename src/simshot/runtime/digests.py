"""Short hashes, by which unchanged work is recognised."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(*values: Any) -> str:
    """Of JSON values and arrays."""

    def plain(value: Any) -> str:
        return hashlib.sha256(value.tobytes()).hexdigest() if hasattr(value, "tobytes") else str(value)

    return hashlib.sha256(json.dumps(values, default=plain).encode()).hexdigest()[:16]


def path_digest(path: Path) -> str:
    """A hash of a file's content, or of all the files in a folder."""
    if path.is_dir():
        return digest([(child.name, path_digest(child)) for child in sorted(path.iterdir())])
    if not path.is_file():
        return "absent"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
