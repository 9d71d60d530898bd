"""Building a simulator, or anything else, from the settings that name it."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from simshot.errors import SimshotError
from simshot.simulators.base import Simulator


def call_target(settings: Mapping[str, Any], section: str, **extra: Any) -> Any:
    """Call the class or function that `_target_` names, with the other settings as its arguments."""
    try:
        target = pkgutil.resolve_name(settings["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise SimshotError(
            f"{section}._target_ '{settings['_target_']}' cannot be imported: {error}. "
            "Write module.Class, with module.py in the project's folder."
        ) from error
    try:
        return target(**{key: value for key, value in settings.items() if key != "_target_"}, **extra)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # raised inside, so not about the arguments
            raise
        raise SimshotError(f"Correct the settings under '{section}': {error}.") from None


def build_simulator(settings: Mapping[str, Any]) -> Simulator:
    return as_simulator(call_target(settings, "simulator"), settings["_target_"])


def as_simulator(built: Any, name: str) -> Simulator:
    named = all(not isinstance(getattr(built, names, ""), str) for names in ("inputs", "results"))
    if not (isinstance(built, Simulator) and named):
        raise SimshotError(
            f"{name} must subclass simshot.Simulator, and set `inputs` and `results` to "
            "tuples of names, such as ('level',)."
        )
    built.refresh()
    return built
