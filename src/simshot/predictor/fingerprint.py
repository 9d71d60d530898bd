"""A hash by which a simulator's cases can be recognised in another process or folder."""

import tempfile
from pathlib import Path

from simshot.errors import SimshotError
from simshot.predictor import storage
from simshot.predictor.folder import DESCRIPTION
from simshot.predictor.needs import needed_libraries
from simshot.runtime.digests import digest, path_digest
from simshot.runtime.files import read_json, write_json
from simshot.runtime.libraries import pins
from simshot.runtime.sources import code_digest
from simshot.simulators.base import Simulator


def simulator_fingerprint(simulator: Simulator) -> str | None:
    """Of all that a saved model would carry, and its libraries' versions. None if it cannot be saved."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            storage.save(simulator, folder)
        except SimshotError:
            return None
        stored = read_json(folder / DESCRIPTION)  # more time changes no result
        stored.get("simulator", {}).get("arguments", [0, {}])[1].get("$dict", {}).pop("time_limit_s", None)
        write_json(folder / DESCRIPTION, stored)
        inherited = [each.__module__ for each in type(simulator).__mro__]
        own = code_digest([module for module in inherited if module.startswith("simshot.")], folder)
        return digest(path_digest(folder), own, pins(needed_libraries(folder)))
