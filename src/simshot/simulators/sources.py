"""The code and files that a simulator's settings name, found without building it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from simshot import _PUBLIC
from simshot.runtime.digests import digest, path_digest
from simshot.runtime.libraries import imported_libraries, pins
from simshot.runtime.sources import code_digest, imported_modules, script_modules

_DOTTED = re.compile(r"\w+([.:]\w+)+")


def named_code(settings: Mapping[str, Any]) -> list[str]:
    """Every text that may be `module.name`: `_target_`, and any function among the arguments."""
    names = [text for text in _texts(settings) if _DOTTED.fullmatch(text)]
    return [_PUBLIC.get(name.removeprefix("simshot."), name) for name in names]


def named_files(settings: Mapping[str, Any], root: Path) -> list[Path]:
    """Every text that is a file's path, what such a script imports, and the content of folders in `files`."""
    if "_target_" not in settings:
        return []
    paths = [root / Path(text).expanduser() for text in _texts({**settings, "output": None})]
    paths += [path for text in _texts(settings.get("files")) for path in sorted((root / text).rglob("*"))]
    # Unlike Path.is_file, this takes any text.
    files = [path for path in paths if os.path.isfile(path) and "__pycache__" not in path.parts]  # noqa: PTH113
    return [*files, *(module for file in files for module in script_modules(file))]


def project_files(settings: Mapping[str, Any], root: Path) -> dict[str, Path]:
    """Those of them that lie in the project's folder, by their paths there."""
    files = (Path(os.path.normpath(file)) for file in named_files(settings, root))
    return {file.relative_to(root).as_posix(): file for file in files if file.is_relative_to(root)}


def sources_digest(settings: Mapping[str, Any], root: Path) -> str:
    """Changes when any of those does, or the version of a library that the user's part of them imports."""
    code, files = named_code(settings), named_files(settings, root)
    modules = imported_modules(code, root, skipped=("simshot.",))
    own = [path for name, path in modules.items() if name != "simshot"]
    libraries = imported_libraries([*own, *(file for file in files if file.suffix == ".py")])
    libraries |= {"fmpy" for file in files if file.suffix == ".fmu"}
    return digest(code_digest(code, root), [path_digest(file) for file in files], pins(libraries))


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, Mapping | list):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from _texts(child)
