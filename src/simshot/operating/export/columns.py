"""What an exported model is given, and how its form reads that."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.operating.export.form import Value, apply, given, join, state, where
from simshot.process import Process

LARGEST = 1e30  # no measurement is larger, and the form does not overflow below it


@dataclass(frozen=True)
class Column:
    """One cell of a row. Text is given as the number of its level, from 0."""

    name: str
    unit: str
    places: list[int]  # among the model's coordinates: one for each level, or just one
    possible: tuple[float, float]
    levels: tuple[str, ...] = ()
    scale: float = 1.0  # to the coordinate's unit

    @classmethod
    def of(cls, process: Process, name: str, place: int) -> Self:
        variable = process.variables[name]
        if variable.tag and variable.equals is not None:
            levels = process.levels[variable.tag]
            places = [process.inputs.index(each) for each in levels]
            return cls(variable.tag, "", places, (0, len(levels) - 1), tuple(levels.values()))
        low, high = variable.physical
        possible = -LARGEST if low is None else low, LARGEST if high is None else high
        return cls(name, variable.unit, [place], possible)


def input_columns(process: Process) -> list[Column]:
    columns = [Column.of(process, process.inputs[place], place) for place in process.input_columns]
    if process.traits.time_is_input:
        place, seconds = len(process.inputs), process.seconds_per_time_unit
        columns.append(Column(str(process.time), process.time_unit, [place], (0, LARGEST), scale=seconds))
    return columns


def output_columns(process: Process) -> list[Column]:
    return [Column.of(process, name, place) for place, name in enumerate(process.outputs)]


def printable(text: str) -> str:
    """With a space for each character that a sheet cannot hold, or that a terminal would obey."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)


def limits(columns: list[Column]) -> Array:
    """(2, columns) the lowest and the highest value that is possible."""
    return np.array([column.possible for column in columns], float).T


def as_cells(columns: list[Column], coordinates: Array) -> Array:
    """(..., columns) what a user would give for (..., coordinates)."""
    parts = ((column, coordinates[..., column.places]) for column in columns)
    cells = [x.argmax(axis=-1) if column.levels else x[..., 0] / column.scale for column, x in parts]
    return np.stack(cells, axis=-1) * 1.0


class Reading:
    """The first steps of the form. A row that lacks an input is not `usable`, and ends its run."""

    def __init__(self, process: Process) -> None:
        self.process, self.columns = process, input_columns(process)
        cells = given("inputs", len(self.columns))
        self.faults = _faults(cells, self.columns).called("unusable input")
        self.usable = (1 - apply("largest", self.faults)).called("usable row")
        self.coordinates = self._coordinates(where(self.usable, cells, 0.0)).called("input")
        age = state("rows in the run", 1)
        self.age = age.becomes(self.usable * (age + 1))
        self.begins = apply("equal", age, 0.0).called("first row")
        self.measured, self.start = self._start()

    def _coordinates(self, cells: Value) -> Value:
        if all(not column.levels and column.scale == 1 for column in self.columns):
            return cells
        parts = {
            place: apply("equal", cells[number], level) if column.levels else cells[number] * column.scale
            for number, column in enumerate(self.columns)
            for level, place in enumerate(column.places)
        }
        return join(*(parts[place] for place in sorted(parts)))

    def _start(self) -> tuple[Value, Value]:
        """Whether every output was measured on the run's first row, and those measurements, or zeros."""
        outputs = output_columns(self.process)
        cells = given("start", len(outputs))
        whole = 1 - apply("largest", _faults(cells, outputs))
        return self.held("start was measured", whole), self.held("start", where(whole, cells, 0.0))

    def held(self, name: str, value: Value) -> Value:
        """As it was on the run's first row."""
        before = state(name, value.width)
        return before.becomes(where(self.begins, value, before))

    def lagged(self, name: str, value: Value, lag_rows: float) -> Value:
        """Through a first-order lag. A run starts settled."""
        before, kept = state(name, value.width), np.exp(-1 / lag_rows)
        return before.becomes(where(self.begins, value, before * kept + value * (1 - kept)))

    def earlier(self, name: str, value: Value) -> Value:
        """As it was a row ago. A run starts settled."""
        before = state(name, value.width)
        before.becomes(value)
        return where(self.begins, value, before)


def _faults(cells: Value, columns: list[Column]) -> Value:
    """1 for each cell that is blank, physically impossible, or no level's number."""
    faults = where(apply("known", cells), 1 - apply("equal", cells, cells.clipped(*limits(columns))), 1.0)
    if not any(column.levels for column in columns):
        return faults
    return join(
        *(
            1 - apply("equal", cells[number], np.arange(len(column.levels))).total()
            if column.levels
            else faults[number]
            for number, column in enumerate(columns)
        )
    )
