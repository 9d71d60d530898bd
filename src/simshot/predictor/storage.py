"""Models on disk: one JSON file, one file of plain tensors, and the simulator's source. No pickles."""

import pkgutil
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from safetensors.numpy import save as tensor_bytes

from simshot.errors import SimshotError
from simshot.process import Process
from simshot.runtime.files import read_json, write_json
from simshot.simulators.base import Simulator
from simshot.simulators.loading import carry_source, load_carried

FORMAT_VERSION = 1
DATA_FOLDER = "data"  # where these files lie inside an MLflow model folder
DESCRIPTION, TENSORS, SOURCE = "simshot.json", "tensors.safetensors", "simulator"
# Stored names of classes are part of the format. A class that moves needs a migration here.
STORABLE = ("simshot.models.", "simshot.evaluation.", "simshot.predictor.")


def save(thing: Any, folder: Path) -> None:
    """Store a Model or Predictor, or a dict of them. All share one process and one simulator."""
    tensors: dict[str, np.ndarray] = {}
    shared: dict[str, Any] = {}
    folder.mkdir(parents=True, exist_ok=True)

    def encode(value: Any) -> Any:
        if isinstance(value, Process):
            shared.setdefault("process", value.model_dump(mode="json"))
            return {"$shared": "process"}
        if isinstance(value, Simulator):
            if "simulator" not in shared:
                shared["simulator"] = carry_source(value, folder / SOURCE)
            return {"$shared": "simulator"}
        if isinstance(value, np.ndarray):
            tensors[key := str(len(tensors))] = np.array(value, order="C")
            return {"$tensor": key}
        if is_dataclass(value):
            state = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
            return {"$class": f"{type(value).__module__}:{type(value).__name__}", "fields": state}
        if isinstance(value, dict):
            return {"$dict": {key: encode(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [encode(item) for item in value]
        if isinstance(value, float) and not np.isfinite(value):
            return {"$float": str(float(value))}
        return value

    content = encode(thing)
    (folder / TENSORS).write_bytes(tensor_bytes(tensors))
    write_json(folder / DESCRIPTION, {"format_version": FORMAT_VERSION, **shared, "content": content})


def load(folder: Path) -> Any:
    """Read what `save` wrote. This runs the simulator source in the folder."""
    if not (folder / DESCRIPTION).is_file():
        raise SimshotError(f"'{folder}' is not a simshot model: it has no {DESCRIPTION}.")
    stored, tensors = read_json(folder / DESCRIPTION), load_file(folder / TENSORS)
    if stored["format_version"] > FORMAT_VERSION:
        raise SimshotError(f"'{folder}' was written by a newer simshot. Upgrade simshot to open it.")
    shared: dict[str, Any] = {}
    if "process" in stored:
        shared["process"] = Process.parse(stored["process"], "process")
    if "simulator" in stored:
        shared["simulator"] = load_carried(stored["simulator"], folder / SOURCE)

    def decode(value: Any) -> Any:
        match value:
            case {"$shared": name}:
                return shared[name]
            case {"$tensor": key}:
                return tensors[key]
            case {"$float": text}:
                return float(text)
            case {"$dict": items}:
                return {key: decode(item) for key, item in items.items()}
            case {"$class": name, "fields": state}:
                if not (name.startswith(STORABLE) and "." not in name.partition(":")[2]):
                    raise SimshotError(f"'{folder}' names {name}, which is not part of a simshot model.")
                return pkgutil.resolve_name(name)(**{key: decode(item) for key, item in state.items()})
            case list():
                return [decode(item) for item in value]
        return value

    return decode(stored["content"])
