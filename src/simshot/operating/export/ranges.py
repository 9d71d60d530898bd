"""The check of the inputs' range, and the doubt beyond it, as parts of the form."""

from enum import IntEnum

import numpy as np

from simshot.data.rows import Array
from simshot.operating.export.columns import Reading
from simshot.operating.export.form import Value, apply, join, where
from simshot.predictor.domain import RECENT
from simshot.predictor.ignorance import Ignorance
from simshot.predictor.predictor import Predictor

START_SLACK = 1.5  # a measured start is in range within this many times the labels' range
EDGE = 1 + 1e-9  # the distance at which the range ends, with room for rounding


class Check(IntEnum):
    """The last one that applies is given."""

    IN_RANGE = 0
    STARTING = 1
    HISTORY = 2
    COMBINATION = 3
    OUT_OF_RANGE = 4
    UNUSABLE = 5


# Where an input is at fault, its name follows.
WORDS = {
    Check.IN_RANGE: "In range",
    Check.STARTING: "In range, but too few rows yet",
    Check.HISTORY: "Out of range of late: ",
    Check.COMBINATION: "Out of range, given the other inputs: ",
    Check.OUT_OF_RANGE: "Out of range: ",
    Check.UNUSABLE: "No result. Blank or not valid: ",
}


class Ranges:
    """The model's domain `plant`, less its test of nearness to a labelled row, which would need those rows.

    Each distance is at most 1 in range.
    """

    def __init__(self, predictor: Predictor, reading: Reading) -> None:
        process, self.reading, self.region = predictor.process, reading, predictor.domain.plant
        assert predictor.rows
        self.floor = _floor(predictor.rows.coordinates(process))
        self.box = np.maximum(_stretched(self.region.box, self.region.slack), self.floor)
        self.recent = reading.coordinates[: len(process.inputs)]
        # For each way to be out of range: distances, and the column that each speaks of.
        self.tests = {Check.COMBINATION: self._jointly(), Check.OUT_OF_RANGE: self._alone()}
        if predictor.domain.histories is not None:
            self.recent = reading.lagged("recent input", self.recent, RECENT * process.memory_rows)
            histories = _stretched(predictor.domain.histories, self.region.slack)
            self.tests[Check.HISTORY] = _largest(_distances(self.recent, histories), self._owners)
        self.start_box = np.empty((2, 0))
        if process.start_rows:
            labels = predictor.rows.y
            ends = np.array([np.nanmin(labels, axis=0), np.nanmax(labels, axis=0)])
            self.start_box = np.maximum(_stretched(ends, START_SLACK), _floor(ends))
            of_start = _distances(reading.start, self.start_box) * reading.measured
            self.tests[Check.OUT_OF_RANGE] = self._alone(of_start)
        self.distance = apply("largest", join(*(each for each, _ in self.tests.values()))).called("distance")

    @property
    def _owners(self) -> list[int]:
        """The column that gives each coordinate."""
        columns = enumerate(self.reading.columns)
        owners = {place: number for number, column in columns for place in column.places}
        return [owners[place] for place in sorted(owners)]

    def _alone(self, of_start: Value | None = None) -> tuple[Value, Value]:
        x, owners = self.reading.coordinates, self._owners
        distances = [_distances(x, self.box)]
        for place, low, high in self.region.holes:
            distances.append(2 - _distances(x[place], np.array([[low], [high]])))
            owners.append(owners[place])
        if of_start:  # its columns follow the inputs'
            distances.append(of_start)
            owners += [len(self.reading.columns) + output for output in range(of_start.width)]
        return _largest(join(*distances), owners)

    def _jointly(self) -> tuple[Value, Value]:
        major = np.flatnonzero(self.region.whitening.any(axis=1))
        whitening = self.region.whitening[major] / self.region.radius
        offset = self.reading.coordinates[major] - self.region.centre[major]
        shares = (offset * (offset @ (whitening @ whitening.T))).called("share of the joint distance")
        distance = apply("sqrt", apply("max", shares.total(), 0.0))
        return distance, _largest(shares, [self._owners[place] for place in major])[1]

    def verdict(self) -> tuple[Value, Value]:
        """A `Check`, and the number of the column at fault, or -1."""
        reading, process = self.reading, self.reading.process
        check: Value | float = float(Check.IN_RANGE)
        if process.traits.has_memory:
            starting = 1 - (reading.age > process.memory_rows - 1)
            starting = starting * (1 - reading.measured) if process.start_rows else starting
            check = where(starting, Check.STARTING, check)
        at_fault: Value | float = -1.0
        for kind, (distance, column) in sorted(self.tests.items()):
            fails = distance > EDGE
            check, at_fault = where(fails, kind, check), where(fails, column, at_fault)
        unusable = apply("place_of_largest", reading.faults)
        return where(reading.usable, check, Check.UNUSABLE), where(reading.usable, at_fault, unusable)

    def doubt_beyond(self, ignorance: Ignorance) -> Value:
        """The variance that `Ignorance.added_to` adds, for each output."""
        x = self.recent
        beyond = abs(x - x.clipped(*ignorance.box))
        for place, low, high in ignorance.holes:
            depth = apply("max", apply("min", x[place] - low, high - x[place]), 0.0)
            beyond = beyond + depth * np.eye(x.width)[place]
        beyond = (beyond * (1 / ignorance.widths)).called("beyond the labels")
        growth = apply("asinh", beyond * beyond)
        return (growth * growth) @ ignorance.sizes**2


def _floor(values: Array) -> Array:
    """Zero for a column that was never negative: a margin may reach below it, where physics has its poles."""
    return np.where(np.nanmin(values, axis=0) >= 0, 0, -np.inf)


def _stretched(box: Array, slack: Array | float) -> Array:
    return box.mean(axis=0) + slack * (box - box.mean(axis=0))


def _distances(x: Value, box: Array) -> Value:
    return abs(x - box.mean(axis=0)) * (2 / np.maximum(box[1] - box[0], 1e-12))


def _largest(distances: Value, owners: list[int]) -> tuple[Value, Value]:
    place = apply("place_of_largest", distances.called(distances.name or "distance from the middle"))
    if owners != list(range(len(owners))):
        place = apply("equal", place, np.arange(len(owners))) @ np.array(owners)[:, None]
    return apply("largest", distances), place
