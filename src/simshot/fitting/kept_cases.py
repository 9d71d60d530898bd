"""Where a simulator's solved cases are kept, so that no later fit solves them again."""

from collections.abc import Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from weakref import finalize

from filelock import FileLock

from simshot.predictor.fingerprint import simulator_fingerprint
from simshot.runtime.digests import digest
from simshot.runtime.files import JsonFolder
from simshot.runtime.snapshots import snapshot
from simshot.simulators.base import Simulator

_IN_MEMORY: dict[int, dict[str, dict[str, Any]]] = {}  # by instance, and then by its state


@contextmanager
def in_folder(folder: Path, simulator: Simulator) -> Iterator[MutableMapping[str, Any]]:
    """Fits that need one simulator take turns, and the later ones find its cases solved."""
    if not (fingerprint := simulator_fingerprint(simulator)):
        yield {}
        return
    (folder / fingerprint).mkdir(parents=True, exist_ok=True)
    with FileLock(folder / fingerprint / ".lock"):
        yield JsonFolder(folder / fingerprint)


def in_memory(simulator: Simulator) -> AbstractContextManager[MutableMapping[str, Any]]:
    """For as long as this instance lives, and neither it nor anything that its code refers to is changed."""
    if not (fingerprint := simulator_fingerprint(simulator)):
        return nullcontext({})
    if id(simulator) not in _IN_MEMORY:
        finalize(simulator, _IN_MEMORY.pop, id(simulator))
    attributes = {name: value for name, value in vars(simulator).items() if not name.startswith("_")}
    state = digest(fingerprint, snapshot(attributes).hex())
    return nullcontext(_IN_MEMORY.setdefault(id(simulator), {}).setdefault(state, {}))
