"""Units as plant and refinery engineers write them, and conversion between them.

Pint does the arithmetic, but sees only what units.toml lists. Left to itself, it reads bbl as 31.5
gallons, Mlb as a million pounds, MT as megatesla, kt as knots and mil as an angle.
"""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from simshot.data.reading.column import key
from simshot.errors import SimshotError

ATMOSPHERE_PA = 101_325.0
_ZEROS = {"degC": 273.15, "degF": 459.67 / 1.8}
_KNOWN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PRESSURE = r"m?bar|[khm]?pa|psi|atm|kgf?/cm2|(?:mm|cm|in|ft) ?(?:hg|h2o|wc)"
_BASES = (r"wt|w/w|m/m|mass|weight|pp.\W*w|wpp|g/k?[gt]|lb/lb", r"vol|v/v|pp.\W*v|vpp|lv|l/m?l", "mol", "lel")
_WIDE = str.maketrans("（）［］", "()[]")


def bare(unit: str) -> str:
    """A unit without its brackets. A dash says nothing."""
    unit = re.sub(r"^\(([^()]*)\)$|^\[(.*)\]$", r"\1\2", unit.strip()).strip()
    return "" if unit.strip("-–").lower() in ("", "n/a", "none", "unitless") else unit


def _spelt(unit: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", bare(unit)))
    return text.replace("−", "-").replace("μ", "u").replace("**", "^")


def without_gauge(unit: str) -> tuple[str, bool]:
    """'barg' is ('bar', True)."""
    found = re.fullmatch(rf"({_PRESSURE})[ _,-]*\(?(ga?|gauge|a|abs|d)\)?", _spelt(unit), re.IGNORECASE)
    return (found[1], found[2][0] in "gG") if found else (_spelt(unit), False)


@lru_cache(maxsize=1024)
def _symbol(word: str) -> str | None:
    """One word of a unit, as pint is to read it."""
    symbols = _KNOWN["symbols"].split()
    if word in symbols or re.fullmatch(r"10*|1e\d", word):
        return word
    for spellings, symbol in _KNOWN["words"].items():
        if found := re.fullmatch(spellings, word.lower()):
            return found.expand(symbol)
    return next((symbol for symbol in symbols if symbol.lower() == word.lower()), None)


def _factors(unit: str) -> list[tuple[str | None, int]]:
    """Each symbol and its power. All that follows a slash divides, as in W/m2 K."""
    text = without_gauge(unit)[0]
    for spelling, meaning in _KNOWN["phrases"].items():
        text = re.sub(rf"(?<!\w)(?:{spelling})(?!\w)", meaning, text, flags=re.IGNORECASE)
    factors = []
    for place, part in enumerate(text.split("/")):
        for word in filter(None, re.split(r"[ *·⋅.()]|-(?!\d)", part)):
            power = 1
            if not _symbol(word) and (raised := re.fullmatch(r"(\D+?|10(?=\^))\^?(-?\d)", word)):
                word, power = raised[1], int(raised[2])
            factors.append((_symbol(word), -power if place else power))
    return factors


@lru_cache(maxsize=4096)
def looks_like_unit(cell: str) -> bool:
    """Whether text is a unit rather than a name. This needs no pint, which most files never load."""
    if not cell or len(cell) > 24 or ":" in cell or cell == "y" or ("%" in cell and len(cell) > 13):
        return False
    if re.fullmatch(r"(?i)ph|sg|ntu|mgal|(°|deg ?)?(api|brix)|\w+ ?/ ?(s|min|h|hr|d|day)", cell):
        return True
    return all(symbol for symbol, _ in _factors(cell))


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str]:
    """'Feed (t/h)', 'Feed [t/h]' and 'Feed, t/h' are each ('Feed', 't/h')."""
    brackets = r"\(((?:[^()]|\([^()]*\))+)\)|\[([^][]+)\]"
    found = re.fullmatch(rf"(.+?) ?(?:{brackets}|(?:,| /| in) (.+))", header.translate(_WIDE))
    unit = (found[2] or found[3] or found[4]) if found else ""
    if found and looks_like_unit(unit) and not unit.isdigit():
        return found[1], bare(unit)
    return header, ""


@lru_cache(maxsize=4096)
def stem(header: str) -> str:
    """The key of a header without its unit, or the '.Value' that a historian adds."""
    return key(re.sub(r"(?i)(?<=.)[./:]value$", "", split_unit(header)[0]))


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("some_ton = [short_or_metric_ton]")
    return registry


@lru_cache(maxsize=256)
def _in_base_units(unit: str) -> tuple[float, float, Any] | None:
    """(scale, offset, dimensions) such that base = scale * value + offset; None if the unit is unknown."""
    registry, factors = _registry(), _factors(unit)
    doubtful = re.search(rf"\b(?:{_KNOWN['doubtful']})\b", _spelt(unit), re.IGNORECASE)
    if doubtful or not all(symbol for symbol, _ in factors):
        return None
    one, zero = registry.Quantity(1.0), ATMOSPHERE_PA * without_gauge(unit)[1]
    for symbol, power in factors:
        if symbol in _ZEROS:  # alone it is a level, but in kJ/kg°C a difference
            symbol, zero = f"delta_{symbol}", _ZEROS[symbol] * (len(factors) == 1 == power)
        one = one * registry(symbol) ** power
    one = one.to_base_units()
    return one.magnitude, zero, one.dimensionality


def narrows(unit: str, vague: str) -> bool:
    """Whether a unit is one of the two that 'bar' or 'ton/h' may stand for, as barg and t/h are."""
    meanings = [f"{vague}g", f"{vague}a"] if re.fullmatch(_PRESSURE, _spelt(vague), re.IGNORECASE) else []
    if re.search(ton := r"(?i)\btons?\b", vague):
        meanings = [re.sub(ton, meaning, vague) for meaning in ("t", "short ton")]
    return any(_in_base_units(meaning) == _in_base_units(unit) is not None for meaning in meanings)


def conversion(source: str, target: str) -> tuple[float, float]:
    """(scale, offset) such that a value in `target` is scale * value in `source` + offset."""
    if _spelt(source) == _spelt(target):
        return 1.0, 0.0
    start, end = _in_base_units(source), _in_base_units(target)
    if start is end is None and key(source) == key(target):  # such as pH and PH
        return 1.0, 0.0
    if start is None or end is None:
        raise SimshotError(f"the unit '{target if start else source}' is unknown, or has two meanings")
    if start[2] != end[2] and "ton" in f"{start[2]} {end[2]}":
        raise SimshotError("a ton may be 1,000 kg or 2,000 lb, so write t or short ton")
    bases = {basis for basis in _BASES for unit in (source, target) if re.search(basis, unit.lower())}
    if start[2] != end[2] or (not start[2] and len(bases) > 1):
        raise SimshotError(f"'{source}' and '{target}' measure different things")
    return float(f"{start[0] / end[0]:.13g}"), float(f"{(start[1] - end[1]) / end[0]:.13g}")
