"""Carrying source code inside a saved model: the simulator's, and that of a user's own model classes."""

import pkgutil
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from simshot.runtime.definitions import Script
from simshot.runtime.digests import digest, path_digest
from simshot.runtime.extras import require
from simshot.runtime.libraries import imported_libraries
from simshot.runtime.sources import imported_modules, is_users

BUILT_IN = "simshot.simulators."  # carried too, so that a model predicts the same in later releases
ALIAS = "_simshot_carried_"  # begins the name of the package that a carried folder is imported as
NOTEBOOK = "from_notebook"  # the carried module that holds what was defined in a notebook or a script


class Carrier:
    """Copies into `folder` the source of whatever it is asked to refer to."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.script = folder, Script()

    def reference(self, thing: Any) -> str:
        """`module:name` of a class or function, for `opened`. A carried module's name begins with a dot."""
        module, name = thing.__module__, thing.__qualname__
        if module.startswith(ALIAS):  # it came from a saved model
            alias, _, inner = module.partition(".")
            self._copy(*Path(sys.modules[alias].__path__[0]).iterdir())
            return f".{inner}:{name}"
        if module.startswith(BUILT_IN):
            inner = module.removeprefix(BUILT_IN)
            self._copy(_location(BUILT_IN + inner.partition(".")[0]))
            return f".{inner}:{name}"
        if module == "__main__" or "<" in name:  # nothing can import it
            name = self.script.add(thing)
            for imported in self.script.modules:
                self._carry_module(imported)
            self.folder.mkdir(exist_ok=True)
            (self.folder / f"{NOTEBOOK}.py").write_text(self.script.text(), encoding="utf-8")
            return f".{NOTEBOOK}:{name}"
        return f"{'.' * self._carry_module(module)}{module}:{name}"

    def _carry_module(self, module: str) -> bool:
        """Copy a module of the user's, with those beside it that it imports. Libraries are not copied."""
        if not is_users(module):
            return False
        top = module.partition(".")[0]
        root = _location(top).parent
        tops = {name.partition(".")[0] for name in imported_modules([module], root)} | {top}
        self._copy(*(root / name for each in tops - {"simshot"} for name in (each, f"{each}.py")))
        return True

    def _copy(self, *paths: Path) -> None:
        self.folder.mkdir(exist_ok=True)
        for path in paths:
            if path.is_dir() and path.name != "__pycache__":
                skipped = shutil.ignore_patterns("__pycache__")
                shutil.copytree(path, self.folder / path.name, ignore=skipped, dirs_exist_ok=True)
            elif path.suffix == ".py" and path.is_file():
                shutil.copyfile(path, self.folder / path.name)


@contextmanager
def opened(folder: Path) -> Iterator[Callable[[str], Any]]:
    """A function from a reference to its class or function. It runs the source in `folder`.

    The copy is imported under a name of its own, so that no other version of a module is used instead.
    """
    files = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    _require_coolprop(files)
    alias = ALIAS + digest(str(folder.resolve()), [path_digest(file) for file in files])
    tops = {path.stem for path in folder.glob("*")}

    def take_namesakes() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}

    sys.modules.setdefault(alias, ModuleType(alias)).__path__ = [str(folder.resolve())]
    hidden = take_namesakes()
    sys.path.insert(0, str(folder))
    # Bytecode would change the folder, and DVC would take the model for edited.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield lambda reference: pkgutil.resolve_name(alias * reference.startswith(".") + reference)
    finally:
        sys.dont_write_bytecode = writing
        sys.path.remove(str(folder))
        take_namesakes()
        sys.modules.update(hidden)


def _require_coolprop(files: list[Path]) -> None:
    """It once came with simshot, so an older copy imports it without asking."""
    naming = [file for file in files if file.suffix == ".py" and b"CoolProp" in file.read_bytes()]
    if "CoolProp" in imported_libraries(naming):
        require("CoolProp", "This model's simulator")


def _location(module: str) -> Path:
    """The module's file, or the package's folder."""
    imported = sys.modules[module]
    return Path(next(iter(imported.__path__)) if hasattr(imported, "__path__") else str(imported.__file__))
