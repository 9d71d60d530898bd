"""Which libraries a stored model needs, beyond those that every model does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simshot.predictor.folder import DESCRIPTION, SOURCE
from simshot.predictor.tags import CLASSES
from simshot.runtime.files import read_json
from simshot.runtime.libraries import imported_libraries
from simshot.runtime.sources import PLUMBING, imported_modules, imports_of

# What only some of simshot's own classes import.
OPTIONAL = {"torch", "pytorch_lightning", "CoolProp", "fmpy"}


def needed_libraries(folder: Path) -> set[str]:
    """As top-level modules. `folder` is one that `storage.save` wrote."""
    carried = sorted((folder / SOURCE).rglob("*.py"))
    named = [name for name in _references(read_json(folder / DESCRIPTION)) if not name.startswith(".")]
    imported = [name for file in carried for name in imports_of(file, "")]
    own = imported_modules([*named, *imported], folder, skipped=PLUMBING).values()
    return imported_libraries(carried, named) | (imported_libraries(own) & OPTIONAL)


def _references(node: Any) -> Iterator[str]:
    """The `module:name` of each class and function."""
    if isinstance(node, dict):
        if isinstance(tag := node.get("$tag"), str):
            yield CLASSES[tag]
        if isinstance(reference := node.get("$code"), str):
            yield reference
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _references(child)
