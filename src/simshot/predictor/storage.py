"""Models on disk: one JSON file, one file of plain tensors, and the source that they need. No pickles."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import MethodType
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file
from safetensors.numpy import save as tensor_bytes

from simshot.adapters.attachment import Attachment
from simshot.errors import SimshotError
from simshot.predictor.carrying import Carrier, opened
from simshot.predictor.folder import ATTACHED, DESCRIPTION, SOURCE, TENSORS
from simshot.predictor.migrations import FORMAT_VERSION, migrated
from simshot.predictor.tags import CLASSES, TAGS
from simshot.process import Process
from simshot.runtime.files import read_json, write_json
from simshot.simulators.base import Simulator


def save(thing: Any, folder: Path) -> None:
    """Store a Model or Predictor, or a dict of them. All share one process and one simulator."""
    folder.mkdir(parents=True, exist_ok=True)
    encoder = _Encoder(Carrier(folder / SOURCE))
    content = encoder.encode(thing)
    (folder / TENSORS).write_bytes(tensor_bytes(encoder.tensors))
    write_json(folder / DESCRIPTION, {"format_version": FORMAT_VERSION, **encoder.shared, "content": content})


def load(folder: Path) -> Any:
    """Read what `save` wrote, in this release or an earlier one. This runs the source in the folder."""
    if not (folder / DESCRIPTION).is_file():
        raise SimshotError(f"'{folder}' is not a simshot model: it has no {DESCRIPTION}.")
    stored = read_json(folder / DESCRIPTION)
    if stored["format_version"] > FORMAT_VERSION:
        raise SimshotError(f"'{folder}' was written by a newer simshot. Upgrade simshot to open it.")
    stored = migrated(stored)
    with opened(folder / SOURCE) as resolve:
        decoder = _Decoder(load_file(folder / TENSORS), resolve, folder / SOURCE / ATTACHED)
        if "process" in stored:
            decoder.shared["process"] = Process.parse(stored["process"], "process")
        if "simulator" in stored:
            decoder.shared["simulator"] = decoder.decode(stored["simulator"])
        return decoder.decode(stored["content"])


class _Encoder:
    def __init__(self, carrier: Carrier) -> None:
        self.carrier = carrier
        self.tensors: dict[str, np.ndarray] = {}
        self.shared: dict[str, Any] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case Process():
                self.shared.setdefault("process", value.model_dump(mode="json"))
                return {"$shared": "process"}
            case Simulator():
                return self._simulator(value)
            case np.ndarray() if value.dtype.kind in "OUT":
                codes, texts = pd.factorize(value, use_na_sentinel=False)
                return {"$texts": list(map(str, texts)), "codes": self.encode(codes.astype(np.int32))}
            case np.ndarray() if np.isfortran(value):  # the last digits of a product depend on the layout
                return {"$transposed": self.encode(value.T)}
            case np.ndarray():
                self.tensors[key := str(len(self.tensors))] = np.array(value, order="C")
                return {"$tensor": key}
            case np.generic():
                return self.encode(value.item())
            case Mapping() if all(isinstance(key, str) for key in value):
                return {"$dict": {key: self.encode(item) for key, item in value.items()}}
            case Mapping():
                return {"$pairs": self.encode(list(value.items()))}
            case tuple():
                return {"$tuple": self.encode(list(value))}
            case list():
                return [self.encode(item) for item in value]
            case Path():
                return {"$path": str(value)}
            case Attachment():
                value.write(self.carrier.folder / ATTACHED)
                return {"$file": value.name, "executable": value.executable}
            case partial():
                return {"$partial": self.encode([value.func, value.args, value.keywords])}
            case MethodType():
                return {"$method": value.__name__, "of": self.encode(value.__self__)}
            case float() if not np.isfinite(value):
                return {"$float": str(value)}
            case None | bool() | int() | float() | str():
                return value
        if callable(value) and hasattr(value, "__qualname__"):
            return {"$code": self.carrier.reference(value)}
        if is_dataclass(value):
            return self._dataclass(value)
        raise SimshotError(
            f"A {type(value).__name__} cannot be saved. Give a simulator's constructor, and keep in a "
            "model's fields, only numbers, text, arrays, functions, and lists, dicts or dataclasses of those."
        )

    def _dataclass(self, value: Any) -> dict[str, Any]:
        state = {field.name: self.encode(getattr(value, field.name)) for field in fields(value) if field.init}
        if tag := TAGS.get(f"{type(value).__module__}:{type(value).__name__}"):
            return {"$tag": tag, "fields": state}
        if type(value).__module__.startswith("simshot.models."):
            raise SimshotError(f"{type(value).__name__} has no tag. Give it one in predictor/tags.py.")
        return {"$code": self.carrier.reference(type(value)), "fields": state}

    def _simulator(self, simulator: Simulator) -> dict[str, Any]:
        def built(each: Simulator) -> dict[str, Any]:
            arguments = self.encode(list(vars(each)["_arguments"]))
            return {"$code": self.carrier.reference(type(each)), "arguments": arguments}

        if "simulator" not in self.shared:
            self.shared["simulator"] = None
            self.shared["simulator"] = built(simulator)
        elif self.shared["simulator"] is None:  # one that the shared simulator was given as an argument
            return built(simulator)
        return {"$shared": "simulator"}


class _Decoder:
    def __init__(self, tensors: Mapping[str, np.ndarray], resolve: Callable[[str], Any], files: Path) -> None:
        self.tensors, self.resolve, self.files = tensors, resolve, files
        self.shared: dict[str, Any] = {}

    def decode(self, value: Any) -> Any:
        match value:
            case {"$shared": name}:
                return self.shared[name]
            case {"$tensor": key}:
                return self.tensors[key]
            case {"$transposed": array}:
                return self.decode(array).T
            case {"$texts": texts, "codes": codes}:
                return np.array(texts, object)[self.decode(codes)]
            case {"$float": text}:
                return float(text)
            case {"$path": text}:
                return Path(text)
            case {"$file": name, "executable": executable}:
                return Attachment(name, Attachment.of(self.files / name).content, executable)
            case {"$partial": parts}:
                function, positional, named = self.decode(parts)
                return partial(function, *positional, **named)
            case {"$method": name, "of": owner}:
                return getattr(self.decode(owner), name)
            case {"$dict": items}:
                return self._each(items)
            case {"$pairs": pairs}:
                return dict(self.decode(pairs))
            case {"$tuple": items}:
                return tuple(self.decode(items))
            case {"$tag": tag, "fields": state}:
                if tag not in CLASSES:
                    raise SimshotError(
                        f"The model names '{tag}', which is not part of this simshot. Upgrade it."
                    )
                return pkgutil.resolve_name(CLASSES[tag])(**self._each(state))
            case {"$code": reference, "fields": state}:
                return self.resolve(reference)(**self._each(state))
            case {"$code": reference, "arguments": arguments}:
                positional, named = self.decode(arguments)
                return self.resolve(reference)(*positional, **named)
            case {"$code": reference}:
                return self.resolve(reference)
            case list():
                return [self.decode(item) for item in value]
        return value

    def _each(self, items: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self.decode(item) for key, item in items.items()}
