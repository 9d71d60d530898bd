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
from simshot.runtime.progress import say
from simshot.runtime.snapshots import loaded_digest, snapshot
from simshot.simulators.base import Simulator

_IN_MEMORY: dict[int, dict[str, dict[str, Any]]] = {}  # by instance, and then by its state


@contextmanager
def in_folder(folder: Path, simulator: Simulator) -> Iterator[MutableMapping[str, Any]]:
    """Fits that need one simulator take turns, and the later ones find its cases solved."""
    if not (fingerprint := simulator_fingerprint(simulator)):
        say(
            "The simulator's solved cases cannot be kept on disk, since it refers to something that cannot "
            "be saved, such as an open connection. Let its function open that itself."
        )
        yield _of_instance(simulator)
        return
    # Its files may have been edited since they were imported, and its attributes since it was built.
    own = folder / digest(fingerprint, loaded_digest(type(simulator), _attributes(simulator)))
    own.mkdir(parents=True, exist_ok=True)
    with FileLock(own / ".lock"):
        yield JsonFolder(own)


def in_memory(simulator: Simulator) -> AbstractContextManager[MutableMapping[str, Any]]:
    return nullcontext(_of_instance(simulator))


def _of_instance(simulator: Simulator) -> dict[str, Any]:
    """For as long as it lives, and neither it nor anything that its code refers to is changed."""
    if id(simulator) not in _IN_MEMORY:
        finalize(simulator, _IN_MEMORY.pop, id(simulator))
    state = digest(
        simulator_fingerprint(simulator), snapshot((type(simulator), _attributes(simulator))).hex()
    )
    return _IN_MEMORY.setdefault(id(simulator), {}).setdefault(state, {})


def _attributes(simulator: Simulator) -> dict[str, Any]:
    return {
        name: value for name, value in vars(simulator).items() if name[0] != "_" and name != "time_limit_s"
    }
