"""Building a simulator from its settings, and carrying its source inside a saved model."""

import hashlib
import importlib.util
import pkgutil
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from simshot.errors import SimshotError
from simshot.runtime.sources import imported_modules, module_file
from simshot.simulators.base import Simulator

BUILT_IN = "simshot.simulators."


def call_target(settings: Mapping[str, Any], section: str, **extra: Any) -> Any:
    """Call the class or function that `_target_` names, with the other settings as its arguments."""
    try:
        target = pkgutil.resolve_name(settings["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise SimshotError(
            f"{section}._target_ '{settings['_target_']}' cannot be imported: {error}. "
            "Write module.Class, with module.py in the project's folder."
        ) from error
    return _call(target, settings, section, **extra)


def build_simulator(settings: Mapping[str, Any]) -> Simulator:
    return _as_simulator(call_target(settings, "simulator"), settings)


def carry_source(simulator: Simulator, folder: Path) -> dict[str, Any]:
    """Copy the simulator's module or package, and the user's modules beside it that it imports."""
    module, name = type(simulator).__module__, type(simulator).__qualname__
    if not hasattr(simulator, "_settings"):
        raise SimshotError(f"Build {name} with simulators.loading.build_simulator, so that it can be saved.")
    prefix = BUILT_IN if module.startswith(BUILT_IN) else ""
    top, _, inner = module.removeprefix(prefix).partition(".")
    origin = getattr(simulator, "_origin", None) or {"module": top, "inner": inner, "name": name}
    root = _location(prefix + top).parent
    local = [] if prefix else imported_modules([module], root)
    tops = {origin["module"], *(each.partition(".")[0] for each in local)} - {"simshot"}
    folder.mkdir(exist_ok=True)
    for path in root.iterdir():
        carried_already = hasattr(simulator, "_origin") and path.name != "__pycache__"
        if (
            carried_already
            or (path.is_dir() and path.name in tops)
            or (path.suffix == ".py" and path.stem in tops)
        ):
            if path.is_dir():
                shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copyfile(path, folder / path.name)
    return origin | {"settings": simulator._settings}


def load_carried(origin: Mapping[str, Any], folder: Path) -> Simulator:
    """Import the copy under a name of its own, so that no other version of that module is used instead."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    alias = "_simshot_carried_" + hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]
    tops = {path.stem for path in folder.iterdir()}

    def take_namesakes() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}

    hidden = take_namesakes()
    sys.path.insert(0, str(folder))
    # Bytecode would change the folder, and DVC would take the model for edited.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        spec = importlib.util.spec_from_file_location(alias, module_file(origin["module"], folder))
        assert spec and spec.loader
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[alias])
        target = pkgutil.resolve_name(f"{'.'.join(filter(None, [alias, origin['inner']]))}:{origin['name']}")
        simulator = _as_simulator(_call(target, origin["settings"], "simulator"), origin["settings"])
    finally:
        sys.dont_write_bytecode = writing
        sys.path.remove(str(folder))
        take_namesakes()
        sys.modules.update(hidden)
    vars(simulator)["_origin"] = dict(origin)
    return simulator


def _location(module: str) -> Path:
    """The module's file, or the package's folder."""
    imported = sys.modules[module]
    return Path(next(iter(imported.__path__)) if hasattr(imported, "__path__") else str(imported.__file__))


def _call(target: Callable[..., Any], settings: Mapping[str, Any], section: str, **extra: Any) -> Any:
    try:
        return target(**{key: value for key, value in settings.items() if key != "_target_"}, **extra)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # raised inside, so not about the arguments
            raise
        raise SimshotError(f"Correct the settings under '{section}': {error}.") from None


def _as_simulator(built: Any, settings: Mapping[str, Any]) -> Simulator:
    named = all(not isinstance(getattr(built, names, ""), str) for names in ("inputs", "results"))
    if not (isinstance(built, Simulator) and named):
        raise SimshotError(
            f"{settings['_target_']} must subclass simshot.Simulator, and set `inputs` and `results` to "
            "tuples of names, such as ('level',)."
        )
    vars(built)["_settings"] = dict(settings)
    return built
