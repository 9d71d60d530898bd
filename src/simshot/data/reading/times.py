"""A time column as seconds: dates, clock changes, spreadsheet serials, or plain numbers."""

import re
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from simshot.data.reading.column import Column, key
from simshot.data.reading.dates import DAY, kind_of, read_clocks, read_dates, to_index
from simshot.data.reading.numbers import NumberReader, readings, stated_unit
from simshot.data.reading.units import conversion, looks_like_unit, split_unit
from simshot.data.rows import Array
from simshot.errors import SimshotError

SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": DAY}
_UNITS = {"ms": "ms", "s": "s|secs?|seconds?", "min": "mins?|minutes?", "h": "h|hrs?|hours?", "d": "d|days?"}
_DATE_WORD = r"date|datetime|(?:date)?timestamp|tstamp|datum|fecha|zeitstempel"
_TIME_WORD = (
    rf"(?:sample|lab|local|elapsed|utc)?(?:{_DATE_WORD}|time|timestring|xvalue|zeit|uhrzeit|hora|tiempo)"
)
_SERIAL_OF_1970 = 25_569


@dataclass(frozen=True)
class Times:
    seconds: Array  # NaN where a cell holds no time
    dated: bool  # since the epoch; local times count as UTC unless there is a zone
    zone: tzinfo | None = None
    unit_s: float = 1.0  # seconds in the column's own unit, if it holds numbers

    def written(self) -> pd.DatetimeIndex | Array:
        """As dates, or as numbers in the column's own unit."""
        if not self.dated:
            return self.seconds if self.unit_s == 1 else np.round(self.seconds / self.unit_s, 10)
        dates = to_index(self.seconds)
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates


@lru_cache(maxsize=4096)
def time_unit(name: str, unit: str = "") -> str:
    """The unit of time that a header states, as in 'time_min' and 'Time (h)'."""
    last_word = "".join(re.findall(r"(?:[_ ]|^(?=...))([a-zA-Z]+)$", name))
    stated = (unit or split_unit(name)[1] or last_word).lower()
    return next((short for short, spellings in _UNITS.items() if re.fullmatch(spellings, stated)), "")


@lru_cache(maxsize=4096)
def is_time_name(name: str) -> bool:
    """Whether a header says 'this is the time axis'. 'Residence time' does not."""
    units = "|".join(_UNITS.values())
    if re.fullmatch(rf"t(?:[_ ]?\(?(?:{units})\)?)?", name):  # a capital T is a temperature
        return True
    return bool(re.fullmatch(rf"{_TIME_WORD}(?:utc|local|{units})?\d?", key(name)))


def time_kind(column: Column) -> str:
    """'date' or 'clock' if most of a column's cells are such, else ''."""
    if column.dates is not None or column.text is None:
        return "" if column.dates is None else "date"
    kinds = [kind_of(cell or "") for cell in column.text[:5].to_pylist()]
    if not all(kinds):  # a first look, which is much the quicker, settles most columns of times
        kinds = [kind_of(cell) for cell in column.sample(9)]
    return next((kind for kind in ("date", "clock") if kinds.count(kind) > len(kinds) / 2), "")


def counts_time(column: Column, first: bool) -> bool:
    """Whether numbers under any name are times: epochs in order or, in the `first` column, serial dates or
    a count of seconds, minutes or hours from zero."""
    if column.dates is not None or not all(cell[:1].isdigit() for cell in column[:1].cells()):
        return False
    values = np.array([min(readings(cell).values(), default=np.nan) for cell in column[:50].cells()])
    steps, unit = np.diff(values), time_unit(column.name, column.unit)
    in_order = len(steps) >= 2 and max(np.mean(steps >= 0), np.mean(steps <= 0)) >= 0.75
    if not in_order or (stated_unit(column) and not unit):
        return False
    if first and unit and values[0] == 0 and (steps > 0).all():
        return True
    return (first or values[0] > 9e8) and _numbered_dates(column[:50], values, unit, []) is not None


def read_times(column: Column, numbers: NumberReader, unit: str, notes: list[str]) -> Times:
    """`unit` is that of a column of numbers whose header states none."""
    file_format, kind = numbers.file_format, time_kind(column)
    if kind == "clock":
        day, clock, _ = read_clocks(column.text)
        seconds = np.where(np.asarray(day.fill_null("?")) == "", clock, np.nan)
        passed_midnight = np.diff(pd.Series(seconds).ffill(), prepend=np.nan) < -DAY / 2
        return Times(seconds + DAY * np.cumsum(passed_midnight) * (np.nanmax(seconds) < DAY), False)
    if kind == "date":
        dates = read_dates(column, file_format.day_first, notes)
    else:
        values = numbers.parse(column)[0]
        values = np.where(np.isinf(values), np.nan, values)
        stated = time_unit(column.name, column.unit)
        dates = _numbered_dates(column, values, stated or unit.removeprefix("s"), notes)
        if dates is None:
            other = not stated and looks_like_unit(stated_unit(column))  # such as µs or weeks
            unit_s = conversion(stated_unit(column), "s")[0] if other else SECONDS[stated or unit]
            return Times(values * unit_s, False, unit_s=unit_s)
    if zone := file_format.timezone:
        dates = dates.tz_convert(zone) if dates.tz else _localised(dates, zone, column)
    ticks = (dates.tz_convert(None) if dates.tz else dates).to_numpy()
    seconds = (ticks - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if dates.tz is None:
        _note_clock_change(seconds, column, notes)
    return Times(seconds, True, dates.tz)


def _numbered_dates(column: Column, values: Array, unit: str, notes: list[str]) -> pd.DatetimeIndex | None:
    """Dates that were saved as numbers, known by their size and the column's name."""
    known = values[~np.isnan(values)]
    if not len(known) or (low := known.min()) < _SERIAL_OF_1970:
        return None
    high, says_date = known.max(), re.search(_DATE_WORD, key(column.name))
    for name, scale in (("s", 1.0), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        if unit in ("", name) and 5e8 < low / scale <= high / scale < 4e9:
            return to_index(values / scale)
    if unit not in ("", "d"):
        return None
    if high < 73_050 and (says_date or 0 < np.median(np.abs(np.diff(known, prepend=low))) < 0.1):
        notes.append(f"Read '{column.name}' as a spreadsheet's serial dates.")
        return to_index(np.round((values - _SERIAL_OF_1970) * DAY))
    if (1970_01_01 <= low <= high < 2100_00_00 and says_date) or 1970e10 < low <= high < 2100e10:
        text = pa.array([None if np.isnan(value) else f"{value:.0f}" for value in values], pa.string())
        return read_dates(replace(column, text=text), None, notes)
    return None


def _localised(dates: pd.DatetimeIndex, zone: str, column: Column) -> pd.DatetimeIndex:
    """In the hour that the clocks repeat, a time is the later one once the file has stepped back."""
    known = dates.dropna()
    order = -1 if len(known) and known[0] > known[-1] else 1
    forwards = pd.Series(dates[::order])
    twice = forwards.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
    latest = forwards.where(twice).groupby(forwards.dt.normalize()).cummax()
    summer = ~latest.duplicated().to_numpy()[::order]
    zoned = dates.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    if (skipped := zoned.isna() & dates.notna()).any():
        raise SimshotError(
            f"{column.describe(np.argmax(skipped))} never happened in {zone}: the clocks went forward. "
            "Correct --timezone (process.file.timezone); for a clock that never changes, use UTC."
        )
    return zoned


def _note_clock_change(seconds: Array, column: Column, notes: list[str]) -> None:
    """Point out a step back of an hour, less one usual step, in the small hours of a Sunday."""
    steps = np.diff(seconds)
    back = np.flatnonzero((steps <= 0) & (steps >= -3600))
    if not len(back) or not (steps > 0).any():
        return
    hour_of_week = (seconds[back + 1] / 3600 - 72) % 168  # the epoch was a Thursday
    back = back[(hour_of_week < 4) & np.isclose(steps[back], np.median(steps[steps > 0]) - 3600, atol=30)]
    if len(back):
        notes.append(
            f"The clocks seem to go back at {column.describe(back[0] + 1)}. To keep both hours apart, "
            "name the zone with --timezone or process.file.timezone, as in Europe/Berlin."
        )
