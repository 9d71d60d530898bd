"""The one exception that simshot raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class SimshotError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


def unknown(what: str, name: str, known: Iterable[str]) -> SimshotError:
    """The error for a name that matches nothing, with the nearest name and the choices."""
    choices = list(known)
    nearest = "".join(f" Did you mean '{match}'?" for match in get_close_matches(name, choices, n=1))
    return SimshotError(f"Unknown {what} '{name}'.{nearest} Choose from: {', '.join(choices)}.")
