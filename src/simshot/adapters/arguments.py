"""Checking an adapter's arguments, which may come from Python or as plain values from YAML."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from simshot.errors import SimshotError
from simshot.simulators.base import Parameter


def names_of(given: Any, what: str) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Iterable) else ()
    if not names or not all(isinstance(name, str) for name in names):
        raise SimshotError(f"Give `{what}` as a list of names, such as ['feed'], not {given!r}.")
    return names


def refuse_repeats(*groups: Iterable[str]) -> None:
    names = [name for group in groups for name in group]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise SimshotError(f"The simulator names {', '.join(twice)} twice. Give each name one meaning.")


def parameters_of(given: Any) -> dict[str, Parameter]:
    if not isinstance(given, Mapping):
        raise SimshotError("Give `parameters` as a dict: {'rate': simshot.Parameter(nominal, low, high)}.")
    return {name: parameter_of(name, each) for name, each in given.items()}


def parameter_of(name: str, given: Any) -> Parameter:
    if isinstance(given, Parameter):
        return given
    try:
        return Parameter(**{key: float(value) for key, value in given.items()})
    except (AttributeError, TypeError, ValueError):
        raise SimshotError(
            f"'{name}' is {given!r}. Give it as simshot.Parameter(nominal, low, high), or in YAML as "
            "{nominal: 1, low: 0.5, high: 2}."
        ) from None


def duration_of(given: Any, inputs: Sequence[str]) -> float | str | None:
    if given is None or given in inputs or (isinstance(given, int | float) and 0 < given < math.inf):
        return given
    raise SimshotError(f"duration_s is {given!r}. Give seconds, or one of the inputs: {', '.join(inputs)}.")


def function_of(given: Any, what: str) -> Callable[..., Any]:
    """The function itself, or the one that text such as `module.name` names."""
    if isinstance(given, str):
        try:
            given = pkgutil.resolve_name(given)
        except (ImportError, AttributeError, ValueError) as error:
            raise SimshotError(
                f"The {what} '{given}' cannot be imported: {error}. "
                "Write module.name, with module.py in the project's folder."
            ) from error
    if not callable(given):
        raise SimshotError(f"`{what}` is a {type(given).__name__}. Give the function itself, uncalled.")
    return given


def check_call(function: Callable[..., Any], remedy: str, /, *args: Any, **kwargs: Any) -> None:
    """Refuse a function that could not be called with these arguments."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # compiled code may not tell
        return
    try:
        signature.bind_partial(*args, **kwargs)
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise SimshotError(f"{name_of(function)}{signature} does not fit ({error}). {remedy}") from None


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)
