"""How a case is put to a program, and how its answer is read."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from simshot.adapters.cases import Failure

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|nan|inf(?:inity)?)"


def filled(text: str, values: Mapping[str, Any]) -> str:
    """With each {name} replaced. Other braces are left, since many input languages use them."""

    def value_of(found: re.Match[str]) -> str:
        value = values.get(found[1], found[0])
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)

    return re.sub(r"\{([^{}\n]+)\}", value_of, text)


def read_results(text: str, names: Sequence[str]) -> Mapping[str, Any]:
    """From a JSON object, which is all of the text or its last such line; or from `name = value` lines."""
    for candidate in (text, *(line for line in reversed(text.splitlines()) if line.startswith("{"))):
        with suppress(ValueError):
            if isinstance(found := json.loads(candidate), dict) and found.keys() & set(names):
                return found
    return {name: _assigned(name, text) for name in names}


def _assigned(name: str, text: str) -> float:
    """The last value, as a solver's earlier ones are only iterates. Some programs change a name's case."""
    for spelling in (f"(?-i:{re.escape(name)})", re.escape(name)):
        if values := re.findall(rf"^[ \t]*{spelling}[ \t]*=[ \t]*(\S*)", text, re.I | re.M):
            if not re.fullmatch(NUMBER, value := values[-1].rstrip(";,"), re.I):
                raise Failure(f"'{name}' was '{value:.40}', not a plain number with a decimal point")
            return float(value.lower().replace("d", "e"))  # as Fortran writes an exponent
    raise Failure(f"it gave no '{name}', in JSON or as '{name} = NUMBER'")
