"""Units as plant systems spell them, and conversion between them."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from simshot.errors import SimshotError

ATMOSPHERE_PA = 101_325.0
_PRESSURE = r"m?bar|[khm]?pa|psi|atm|kgf?/cm2"
_BASES = {"mass": r"wt|w/w|mass|weight|ppmw|kg/kg", "mole": r"mol", "volume": r"vol|v/v|ppmv"}
# Enough to tell a unit from a name without loading pint, which most files never need.
_SYMBOL = (
    rf"(?:{_PRESSURE}) ?\(?[ga]?\)?|(?:°|deg\.? ?|degrees? |[0o])?[cfk]|[kmµμn]?(?:g|m|l|s|w|j|v|a|n|hz)|cm"
    r"|[gm]j|[mg]?cal|kcal|m*btu|[km]wh|[ns]m3|t|te|tons?|tonnes?|lbs?|ft|gal|bbl|gpm|[tk]p[hd]|kgmole?"
    r"|(?:k|lb)?mol|h|hrs?|hours?|min|minutes?|sec|seconds?|d|days?|rpm|pp[mb][wv]?|ph|cp|cst|torr"
    r"|(?:mm|in) ?(?:hg|h2o|wc)|1|(?:mass |mole |wt )?frac(?:tion)?"
)
_UNIT = re.compile(rf"-+|.{{0,7}}%.{{0,5}}|(?:{_SYMBOL})\^?-?[123]?(?: ?[/*·. -] ?(?:{_SYMBOL})\^?-?[123]?)*")
_WIDE = str.maketrans("（）［］", "()[]")
_SPELLINGS = {
    r"^(?:°|deg\.? ?|degrees? |[0o])?c$": "degC",
    r"^(?:°|deg\.? ?|degrees? |[0o])?f$": "degF",
    r"^(?:°|deg\.? ?)?k$": "kelvin",
    r"^.*%.*$": "percent",
    r"^(?:mass |mole? |wt |vol )?frac(?:tion)?$|^w/w$": "dimensionless",
    r"^(pp[mb])[wv]?$": r"\1",
    r"^kgf?/cm2$": "kgf/cm2",
    r"\bkgmole?\b": "kmol",
    r"\b(?:te|tons?|tonnes?)\b": "tonne",
    r"\bbar\b": "bar",
    r"\bkpa\b": "kPa",
    r"\bpsi\b": "psi",
    r"\bkg\b": "kg",
    r"\bkw\b": "kW",
    r"(?<=/)(?:h|hrs?)$": "hour",
    r"^t(?=/)": "tonne",
    r"\b([ns])m\^?3\b": "standard_cubic_metre",
    r"\bm(?=\^?[23]\b)": "m",
    r"(?<=[a-z])(?<!h)\^?(-?[123])\b": r"**\1",
}


def bare(unit: str) -> str:
    """A unit without its brackets. A dash says nothing."""
    unit = re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit.strip()).strip()
    return "" if not unit.strip("-–") else unit


def _spelt(unit: str) -> str:
    return unicodedata.normalize("NFKC", bare(unit).replace("º", "°")).replace("−", "-")


def looks_like_unit(cell: str) -> bool:
    return len(cell) < 25 and bool(cell) and bool(_UNIT.fullmatch(_spelt(cell).lower() or "-"))


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str]:
    """'Feed (t/h)', 'Feed [t/h]' and 'Feed, t/h' are each ('Feed', 't/h')."""
    found = re.fullmatch(r"(.+?) ?(?:\((.+)\)|\[(.+)\]|(?:,| /| in) (.+))", header.translate(_WIDE))
    unit = (found[2] or found[3] or found[4]) if found else ""
    if found and looks_like_unit(unit) and not unit.isdigit():
        return found[1], bare(unit)
    return header, ""


def without_gauge(unit: str) -> tuple[str, bool]:
    """'barg' is ('bar', True)."""
    found = re.fullmatch(rf"({_PRESSURE})[ _]?\(?(g|a|abs|gauge)\)?", _spelt(unit), re.IGNORECASE)
    return (found[1], found[2][0] in "gG") if found else (_spelt(unit), False)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in (
        "standard_cubic_metre = [standard_volume]",
        "gpm = gallon / minute",
        "tph = tonne / hour",
        "tpd = tonne / day",
        "lbmol = 453.59237 * mole",
        "ppb = 1e-9",
    ):
        registry.define(definition)
    return registry


@lru_cache(maxsize=256)
def _in_base_units(unit: str) -> tuple[float, float, Any] | None:
    """(scale, offset, dimensions) such that base = scale * value + offset; None if the unit is unknown."""
    text, gauge = without_gauge(unit)
    if not re.fullmatch(r"[\w°%/·. ()^*-]{1,40}", text) or re.search(r"\d\W*(?:\*\*|\^)", text):
        return None
    for spelling, meaning in _SPELLINGS.items():
        text = re.sub(spelling, meaning, text, flags=re.IGNORECASE)
    try:
        zero, one = (_registry().Quantity(value, text).to_base_units() for value in (0.0, 1.0))
    except Exception:  # pint's parser raises many kinds, from tokenize errors to assertions
        return None
    return one.magnitude - zero.magnitude, zero.magnitude + gauge * ATMOSPHERE_PA, one.dimensionality


def is_known(unit: str) -> bool:
    return _in_base_units(unit) is not None


def conversion(source: str, target: str) -> tuple[float, float]:
    """(scale, offset) such that a value in `target` is scale * value in `source` + offset."""
    if _spelt(source) == _spelt(target):
        return 1.0, 0.0
    start, end = _in_base_units(source), _in_base_units(target)
    if start is None or end is None:
        raise SimshotError(f"the unit '{target if start else source}' is unknown")
    bases = {
        basis for basis, sign in _BASES.items() for unit in (source, target) if re.search(sign, unit.lower())
    }
    standards = {unit[0].lower() for unit in (source, target) if re.match(r"(?i)[ns]m\^?[3³]", unit)}
    if start[2] != end[2] or (not start[2] and len(bases) > 1) or len(standards) > 1:
        raise SimshotError(f"'{source}' and '{target}' measure different things")
    return float(f"{start[0] / end[0]:.13g}"), float(f"{(start[1] - end[1]) / end[0]:.13g}")
