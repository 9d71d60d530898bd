"""Dates in any usual spelling. Each different day is read once, so a long column costs little."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simshot.data.reading.column import Column, distinct
from simshot.data.rows import Array
from simshot.errors import SimshotError

DAY = 86_400.0
_STAMP = (
    r"(?i)^(?P<day>|.*?[^\d:])(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d?(?:[.,]\d+)?))?"
    "[ \xa0\u202f]*"
    r"(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<zone>[a-z]{0,4} ?(?:[+-]\d\d?(?::?\d\d)?)?)"
    r"(?P<year> \d{4})?$"
)
# Clocks written without colons, as in 20240131T0830 and 31.1.2024 8.30.00, and milliseconds after one.
_CLOCKS = {
    r"^(\d{8})[T_ ]?(\d\d)(\d\d)(\d\d)(Z?)$": r"\1 \2:\3:\4\5",
    r"( \d\d?)[.h](\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"(\d{4} \d\d?)[.h](\d\d)$": r"\1:\2",
    r"(:\d\d:\d\d):(\d\d\d)$": r"\1.\2",
}
# The starts of the months' names in English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = (
    "jan|ene|gen fe[bv] mar|mrz|mrt|maa a[pbv]r ma[yig]|mei jun|juin|giu "
    "jul|juil|lug aug|ago|aou se[pt] o[cktu]t nov d[ei][czs]"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"


@lru_cache(maxsize=16384)
def _fields(day: str) -> tuple[int, int, int, str] | None:
    """(year, month, day, doubt). `doubt` is the separator if the month and day may be the other way round."""
    day = unicodedata.normalize("NFKD", day.lower()).encode("ascii", "replace").decode()
    day = re.sub(r"(?<=[a-z])\?|(?<=\d)(?:st|nd|rd|th)\b|\bde\b|t$|" + _WEEKDAY, "", day).strip("\"' ,_-?")
    if found := re.fullmatch(r"(\d{4})([-/. ?]+)(\d\d?)\2(\d\d?)\.?|(\d{4})(\d\d)(\d\d)", day):
        year, month, number = (int(part) for part in found.groups() if part and part.isdigit())
        return year, month, number, ""
    if found := re.fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?", day):
        return int(found[4]), int(found[1]), int(found[3]), found[2]
    words, numbers = re.findall(r"[a-z]+", day), re.findall(r"\d+", day)
    if len(words) != 1 or len(numbers) != 2 or len(words[0]) > 10:
        return None
    months = [place for place, names in enumerate(_MONTHS.split(), 1) if re.match(names, words[0])]
    number_text, year_text = numbers[::-1] if len(numbers[0]) == 4 else numbers
    if not months or len(year_text) not in (2, 4):
        return None
    return int(year_text), months[0], int(number_text), ""


def _midnight(fields: tuple[int, int, int, str] | None, day_first: bool) -> float:
    """Seconds since the epoch, or NaN if there is no such day."""
    if fields is None:
        return np.nan
    year, month, day, doubt = fields
    if doubt and day_first:
        month, day = day, month
    year += (2000 if year < 69 else 1900) if year < 100 else 0
    with suppress(ValueError, OverflowError):
        if 1800 < year < 2200:  # beyond these a date stands for "none"
            return (dt.date(year, month, day) - dt.date(1970, 1, 1)).days * DAY
    return np.nan


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    """'date' (with or without a time of day), 'clock' (a time alone), or '' for anything else."""
    if not 3 < len(cell) < 60 or cell.isdigit():
        return ""
    for spelling, meaning in _CLOCKS.items():
        cell = re.sub(spelling, meaning, cell)
    found = re.match(_STAMP, cell)
    if found and not found["day"]:
        return "clock"
    fields = _fields(found["day"] + (found["year"] or "") if found else cell)
    return "date" if _midnight(fields, True) > -np.inf or _midnight(fields, False) > -np.inf else ""


def to_index(seconds: Array) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.round(seconds * 1e6).astype("datetime64[us]"))


def read_clocks(text: pa.Array) -> tuple[pa.Array, Array, Array]:
    """Split stamps into the day's text, seconds into the day, and the offset from UTC (NaN if none)."""
    sample = text.drop_null()[:20].to_pylist()
    for spelling, meaning in _CLOCKS.items():
        if any(re.search(spelling, cell) for cell in sample):
            text = pc.replace_substring_regex(text, spelling, meaning)
    day, *clock, half, zone, year = pc.extract_regex(text, _STAMP).flatten()

    def each(cells: pa.Array, meaning: Callable[[str], float]) -> Array:
        names, index = distinct(cells)
        return np.array([*map(meaning, names), meaning("")], float)[index]

    hour, minute, second = (each(part, lambda cell: float(cell.replace(",", ".") or 0)) for part in clock)
    afternoon = each(half, lambda cell: {"a": 0, "p": 12}.get(cell.lower(), np.nan))
    hour = np.where(np.isnan(afternoon), hour, hour % 12 + afternoon)
    seconds = np.where((minute < 60) & (second < 61), hour * 3600 + minute * 60 + second, np.nan)
    day = pc.binary_join_element_wise(day, year, pa.scalar("", day.type))
    return pc.coalesce(day, text), seconds, each(zone, _offset)


def _offset(zone: str) -> float:
    """An abbreviation other than UTC's names no one offset, so such a time counts as local."""
    found = re.fullmatch(r"(?:z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?", zone.lower())
    if not found or not zone.strip():
        return np.nan
    return (-1 if found[1] == "-" else 1) * (int(found[2] or 0) * 3600.0 + int(found[3] or 0) * 60)


def read_dates(column: Column, day_first: bool | None, notes: list[str]) -> pd.DatetimeIndex:
    """The dates as written: with a zone only if they carry offsets, and NaT where a cell is no date."""
    if column.dates is not None:
        return column.dates
    assert column.text is not None
    with suppress(pa.ArrowInvalid):
        return pd.DatetimeIndex(pc.cast(column.text, pa.timestamp("us")).to_numpy(zero_copy_only=False))
    stamps = column.text.dictionary_encode()
    day_text, clock, offset = read_clocks(stamps.dictionary)
    cell = stamps.indices.fill_null(-1).to_numpy()
    days, day = distinct(day_text)
    fields = [_fields(text) for text in days]
    clock = np.where(clock <= DAY, clock, np.nan)
    month_first_s, day_first_s = (
        np.append(np.array([_midnight(each, order) for each in fields])[day] + clock, np.nan)[cell]
        for order in (False, True)
    )
    seconds = month_first_s
    if not np.array_equal(month_first_s, day_first_s, equal_nan=True):
        doubtful = [each for each in fields if each and each[3]]
        _refuse_year_first(doubtful, column, int(np.argmax(month_first_s != day_first_s)))
        if day_first is None and all(each[3] == "." for each in doubtful):
            day_first = True
        seconds = _choose_order(month_first_s, day_first_s, day_first, column, notes)
    offset = np.append(offset, np.nan)[cell]
    zoned, local = ~np.isnan(seconds + offset), ~np.isnan(seconds) & np.isnan(offset)
    if not zoned.any():
        return to_index(seconds)
    if local.any():
        raise SimshotError(
            f"{column.describe(np.argmax(zoned))} has an offset from UTC, but "
            f"{column.describe(np.argmax(local))} has none. Write all the times one way."
        )
    offsets = np.unique(offset[zoned])
    shown = offsets[0] if len(offsets) == 1 and abs(offsets[0]) < DAY else 0
    return to_index(seconds - offset).tz_localize("UTC").tz_convert(dt.timezone(dt.timedelta(seconds=shown)))


def _refuse_year_first(fields: list[tuple[int, int, int, str]], column: Column, row: int) -> None:
    """In 24-03-10, 24-03-11, 24-03-12 the last field changes too fast to be the year."""
    last, first, middle = (len({each[place] for each in fields}) for place in range(3))
    if all(each[0] <= 31 for each in fields) and last > max(first, middle):
        raise SimshotError(f"{column.describe(row)} may start or end with its year. Write years in full.")


def _choose_order(
    month: Array, day: Array, day_first: bool | None, column: Column, notes: list[str]
) -> Array:
    """Of the month-first and the day-first reading, the one that the column proves or the setting names."""
    only_month, only_day = ~np.isnan(month) & np.isnan(day), ~np.isnan(day) & np.isnan(month)
    if only_month.any() and only_day.any():
        raise SimshotError(
            f"{column.describe(np.argmax(only_day))} puts the day first, but "
            f"{column.describe(np.argmax(only_month))} the month. Write all the dates one way."
        )
    if only_month.any() or only_day.any():
        if day_first is not None and day_first != only_day.any():
            proof = column.describe(np.argmax(only_month | only_day))
            notes.append(f"Read dates {'month' if day_first else 'day'} first, as {proof} must be.")
        return day if only_day.any() else month
    if day_first is not None:
        return day if day_first else month
    for word, seconds, other in (("day", day, month), ("month", month, day)):
        if _runs_through_midnight(seconds) and not _runs_through_midnight(other):
            notes.append(f"Read dates {word} first: only then do the rows run on evenly through midnight.")
            return seconds
    row = int(np.argmax((month != day) & ~np.isnan(day)))
    either, other_day = (f"{to_index(seconds[row : row + 1])[0]:%d %B %Y}" for seconds in (day, month))
    raise SimshotError(
        f"{column.describe(row)} may be {either} or {other_day}. Say which with --day-first or "
        "--month-first (as a setting: process.file.day_first=true or false)."
    )


def _runs_through_midnight(seconds: Array) -> bool:
    """Whether rows an hour or less apart keep their pace across every change of date."""
    seconds = np.unique(seconds[~np.isnan(seconds)])
    steps, new_day = np.diff(seconds), np.diff(seconds // DAY) > 0
    if new_day.all() or not new_day.any():
        return False
    return bool(steps[new_day].max() <= 2 * min(np.median(steps[~new_day]), 3600))
