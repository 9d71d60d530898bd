"""What is recorded of a pipeline run, as plain data."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

# Tags that simshot reads back.
RESULT = "simshot.result"  # on a pipeline's run: a hash of its settings, code, data and model
JOB = "simshot.job"  # the same without the model, so it is known from the start
DIARY = "simshot.diary"  # the name of the diary that the run follows
WRITER = "simshot.writer"  # on the runs of simshot 0.1: `Store.writer`
PROMOTION = "promotion"  # on a model version: which alias it got, and why
# Tags for people.
STAGE = "stage"  # the one that is running, or in which the run stopped
FAILURE, RESUMED_AFTER = "failure", "resumed_after"  # why it stopped, and why it had before it was resumed

VANISHED = "KILLED", "Its process ended before the last stage: it was killed, or DVC was to go no further."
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
class Opening:
    """What is known when a pipeline starts."""

    process: str
    job: str  # see JOB
    run: Run
    in_sweep: bool
    given: str | None  # the run that `mlflow run` has made

    @property
    def fills_given(self) -> bool:
        """A sweep's jobs become children of the given run instead."""
        return bool(self.given) and not self.in_sweep


class Ending(NamedTuple):
    status: str
    reason: str
    time: float


@dataclass(frozen=True)
class Part:
    """The output of a stage or of one study."""

    digest: str
    trials: list[Run] = field(default_factory=list)


@dataclass(frozen=True)
class Record:
    opening: Opening
    result: str  # see RESULT
    run: Run
    parts: dict[str, Part]
    source: str  # of the part "train"
    files: list[Path]
    model: Path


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
