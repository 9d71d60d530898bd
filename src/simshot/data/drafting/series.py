"""Each tag's values in all the files that have it."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from simshot.data.aligning.variables import level_key
from simshot.data.holding_out import HoldOut, oldest_run_first
from simshot.data.inspect import Inspection, Tag
from simshot.data.reading.units import conversion, split_unit, stem
from simshot.data.rows import Array
from simshot.errors import SimshotError

_SET_POINT = re.compile(r"(?i:[._\- :](sp|set[_ ]?point))$|\dSP$")
# Fewer words than mark a missing number: 'None' and 'Na' are catalysts.
_NO_LEVEL = re.compile(r"NA|(?i:#?n/a|#\D+[!?]|nan|null|[-?]+|bad( input)?|no data|comm fail|.*time ?out)")


@dataclass(frozen=True, eq=False)
class Series:
    """Numbers are in the unit of the first file. Text is held as indices into `levels`."""

    tag: Tag  # as the first file has it
    parts: dict[Inspection, Array]  # on the rows of each file's table
    levels: list[str]

    @property
    def name(self) -> str:
        return self.tag.name

    @property
    def is_set_point(self) -> bool:
        return bool(_SET_POINT.search(split_unit(self.name)[0]))

    @cached_property
    def known(self) -> Array:
        values = np.concatenate(list(self.parts.values()))
        return values[~np.isnan(values)]

    @cached_property
    def fullest_file(self) -> Inspection:
        return max(self.parts, key=lambda file: np.count_nonzero(~np.isnan(self.parts[file])))

    def is_condition(self, file: Inspection) -> bool:
        """Whether it has exactly one value in each of a file's runs."""
        if file.run is None or file not in self.parts:
            return False
        run, known = file.timeline.run, ~np.isnan(self.parts[file])
        pairs = np.unique(run[known] + 1j * self.parts[file][known])
        return len(pairs) == len(np.unique(run[known])) == len(np.unique(run))

    def beside(self, file: Inspection) -> Array:
        """Its values on the rows of a file. If only another file has it, the latest by each row's time."""
        if file in self.parts:
            return self.parts[file]
        own = self.fullest_file
        if not (own.time and file.time):
            return np.full(len(file.table), np.nan)
        order = np.argsort(own.timeline.time)
        earlier = np.searchsorted(own.timeline.time[order], file.timeline.time, side="right")
        return np.append(np.nan, self.parts[own][order])[earlier]


def training_part(target: Series, hold_out: HoldOut) -> Series:
    """Blank in the rows that will test the model."""
    files = list(target.parts)
    values, time = np.concatenate([[target.parts[file], file.timeline.time] for file in files], axis=1)
    run = np.concatenate([file.table[file.run] if file.run else np.zeros(len(file.table)) for file in files])
    run, order = run.astype(str), np.arange(len(values))
    if all(file.time and file.table[file.time].dtype.kind == "M" for file in files):
        order = np.argsort(time, kind="stable")
        order = order[oldest_run_first(run[order], time[order])]
    values[order[hold_out.among(run[order], np.isfinite(values[order]))]] = np.nan
    ends = np.cumsum([len(file.table) for file in files])
    return replace(target, parts=dict(zip(files, np.split(values, ends[:-1]), strict=True)))


def all_series(files: list[Inspection], categorical: Collection[str]) -> list[Series]:
    """Each tag once. The `categorical` ones have levels, even if those are numbers."""
    # Files may spell a tag differently, but within a file T and t are two.
    stems = [pd.Index([stem(tag.name) for tag in file.tags]) for file in files]
    twice = {name for each in stems for name in each[each.duplicated()]}
    groups: dict[str, dict[Inspection, Tag]] = {}
    for file in files:
        for tag in file.tags:
            groups.setdefault(tag.name if stem(tag.name) in twice else stem(tag.name), {})[file] = tag
    series = []
    for tags in groups.values():
        first = next(iter(tags.values()))
        series.append(
            (_of_numbers if first.numeric and first.name not in categorical else _of_text)(first, tags)
        )
    return series


def _of_numbers(first: Tag, tags: dict[Inspection, Tag]) -> Series:
    parts = {}
    for file, tag in tags.items():
        if not tag.numeric:
            continue
        try:
            scale, offset = conversion(tag.unit, first.unit) if tag.unit and first.unit else (1.0, 0.0)
        except SimshotError as error:
            raise SimshotError(
                f"Cannot convert '{first.name}' from '{tag.unit}' in {file.name} to '{first.unit}': {error}. "
                "Export it in one unit."
            ) from None
        parts[file] = file.table[tag.name].to_numpy() * scale + offset
    return Series(first, parts, [])


def _of_text(first: Tag, tags: dict[Inspection, Tag]) -> Series:
    """A level keeps the spelling that it first had."""
    levels: list[str] = []
    places: dict[str, int] = {}
    parts = {}
    for file, tag in tags.items():
        index, cells = pd.factorize(file.table[tag.name])
        codes = np.full(len(cells) + 1, np.nan)  # the last is for blanks
        for place, cell in enumerate(cells):
            text = str(cell).removesuffix(".0") if tag.numeric else cell
            if not _NO_LEVEL.fullmatch(text):
                codes[place] = places.setdefault(level_key(text), len(levels))
                levels += [text] * (len(places) - len(levels))
        parts[file] = codes[index]
    return Series(first, parts, levels)
