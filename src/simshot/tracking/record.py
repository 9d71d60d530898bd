"""What is recorded of a pipeline run, as plain data."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

# Tags that simshot reads back.
RESULT = "simshot.result"  # on a pipeline's run: a hash of its settings, code, data and model
WRITER = "simshot.writer"  # on every run: `Store.writer`
PROMOTION = "promotion"  # on a model version: which alias it got, and why

LONGEST_NAME = 60  # of one part of a key; MLflow allows 250 characters in all
Curve = list[tuple[int, float]]


@dataclass(frozen=True)
class Run:
    name: str
    started: float  # seconds since the epoch
    params: dict[str, Any]
    metrics: dict[str, Curve]  # a single value is a curve of one step
    tags: dict[str, str]
    ended: float | None = None
    status: str = "FINISHED"


@dataclass(frozen=True)
class Part:
    """The output of a stage or of one study. The first pipeline run that has it logs its trials."""

    digest: str
    trials: list[Run] = field(default_factory=list)


@dataclass(frozen=True)
class Record:
    process: str
    result: str  # see RESULT
    run: Run
    parts: dict[str, Part]
    source: str  # of the part "train"
    files: list[Path]
    model: Path
    in_sweep: bool


def key(*names: str, separator: str = "/") -> str:
    """Join names into a key that MLflow accepts. A name that had to change gets a hash, to stay distinct."""

    def allowed(name: str) -> str:
        plain = re.sub(r" ?([^\w .-] ?)+", "_", name)[:LONGEST_NAME].strip(" .")
        return name if plain == name != "" else f"{plain.rstrip('_')}_{sha256(name.encode()).hexdigest()[:4]}"

    return separator.join(map(allowed, names))


def leaves(tree: Mapping[str, Any], depth: int) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value of nested mappings with the names that lead to it, at most `depth` of them."""
    for name, value in tree.items():
        if isinstance(value, Mapping) and value and depth > 1:
            yield from (((name, *path), leaf) for path, leaf in leaves(value, depth - 1))
        else:
            yield (name,), value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
