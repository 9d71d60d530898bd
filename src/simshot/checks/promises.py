"""Running a list of checks, and saying which failed."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from simshot.errors import SimshotError

Trial = TypeVar("Trial")


def broken(promises: Iterable[Callable[[Trial], bool]], trial: Trial) -> list[str]:
    """The docstring of each promise that is not kept, with the error if there was one."""
    found = []
    for promise in promises:
        try:
            if not promise(trial):
                found.append(str(promise.__doc__))
        except Exception as error:
            found.append(f"{promise.__doc__} Checking that raised {error!r}.")
    return found


def refuse(name: str, faults: list[str]) -> None:
    if faults:
        raise SimshotError("\n- ".join([f"{name} breaks these promises:", *faults]))
