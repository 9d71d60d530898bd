"""Finding the source files that a module depends on, without importing it."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from simshot.errors import SimshotError

INSTALLED = Path(__file__).resolve().parents[2]  # the folder that holds the simshot package
DATA_SUFFIXES = (".json", ".toml", ".csv", ".html", ".css", ".j2")
# Messages, workers, tracking and the composing of settings, whose values are watched apart.
PLUMBING = ("simshot.errors", "simshot.runtime", "simshot.config", "simshot.tracking", "simshot.api")
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def is_users(module: str) -> bool:
    """Whether an imported module is the user's own, and no part of Python, simshot or a library."""
    top = module.partition(".")[0]
    if top == "__main__":
        return True
    if top == "simshot" or top in sys.stdlib_module_names or top not in sys.modules:
        return False
    names = vars(sys.modules[top])
    place = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    return place is not None and not any(folder in place for folder in LIBRARY_FOLDERS)


def module_file(name: str, root: Path) -> Path | None:
    """The file of simshot's module `name`, or of a module in the user's project folder `root`."""
    base = (INSTALLED if name.split(".")[0] == "simshot" else root).joinpath(*name.split("."))
    return next((path for path in (base / "__init__.py", Path(f"{base}.py")) if path.is_file()), None)


def imported_modules(names: Iterable[str], root: Path, skipped: tuple[str, ...] = ()) -> dict[str, Path]:
    """These modules (or things inside modules), and all of simshot's and the project's that they import."""
    found: dict[str, Path] = {}
    waiting, seen = [name.replace(":", ".") for name in names], {""}
    while waiting:
        if (name := waiting.pop()) not in seen and not name.startswith(skipped):
            seen.add(name)
            waiting.append(name.rpartition(".")[0])
            if module := _own_module(name) if name.startswith("simshot.") else _module(name, root):
                found[name], imports = module
                waiting.extend(imports)
    return found


def _module(name: str, root: Path) -> tuple[Path, tuple[str, ...]] | None:
    """Its file and what that imports, if `name` is a module."""
    if not (path := module_file(name, root)):
        return None
    return path, imports_of(path, name if path.name == "__init__.py" else name.rpartition(".")[0])


@cache  # every stage's fingerprint asks for most of them
def _own_module(name: str) -> tuple[Path, tuple[str, ...]] | None:
    return _module(name, INSTALLED)


def imports_of(path: Path, package: str) -> tuple[str, ...]:
    """The modules, and things inside modules, that a file of `package` imports."""
    try:
        return _imports(path.read_bytes(), package)
    except SyntaxError as error:
        raise SimshotError(f"Correct line {error.lineno} of {path}: {error.msg}.") from None


def script_modules(script: Path) -> list[Path]:
    """The files beside a Python script that it imports."""
    found = imported_modules([script.stem], script.parent, ("simshot",)) if script.suffix == ".py" else {}
    return [path for path in found.values() if path != script]


def code_digest(names: Iterable[str], root: Path, plumbing: bool = False) -> str:
    """Changes when an imported module does, or a data file in one of their packages.

    Modules that decide no result count only with `plumbing`.
    """
    digest = hashlib.sha256()
    for _, path in sorted(imported_modules(names, root, skipped=() if plumbing else PLUMBING).items()):
        beside = sorted(path.parent.iterdir()) if path.name == "__init__.py" else []
        for file in [path, *(file for file in beside if file.suffix in DATA_SUFFIXES)]:
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


@cache
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            yield from (".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names)
        # Imports are statements, so expressions need no visit. A type checker's imports never run.
        elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr):
                    yield from names(child)

    return tuple(names(ast.parse(source)))
