"""Asking the model, and measuring how far a student's answers lie from its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.models.belief import Question
from simshot.operating.export.cases import Inventor
from simshot.operating.export.columns import limits, output_columns
from simshot.operating.export.form import Form, Value
from simshot.operating.export.ranges import EDGE, Ranges
from simshot.predictor.predictor import Predictor
from simshot.process import Process

FEWEST_RUNS = 108  # of a dynamic process
RUN_MEMORIES, CURVE_POINTS = 3, 4
ROWS = 6000
ROWS_AT_ONCE = 10_000
FEWEST_ROWS = 30  # from which an error can be told
UNMEASURED = 0.1  # an output with no label has no known error: it is taken to be this share of its spread
BEYOND, BEYOND_WEIGHT = 0.15, 0.3  # the share of runs that leave the range, and what their errors count


@dataclass(frozen=True)
class Answers:
    """Made-up runs with the model's answers. Those are (runs, rows, outputs), and NaN where it has none."""

    predictor: Predictor
    inputs: dict[str, Array]
    usual: Array  # (runs,)
    in_range: Array  # (runs, rows)
    mean: Array  # before any physical limit
    variance: Array  # without the doubt beyond the labels, which the form writes exactly

    def computed(self, value: Value) -> Array:
        return Form({"value": value}).run(self.inputs)["value"]

    def computed_at(self, value: Value, chosen: Array) -> Array:
        """`computed(value)[chosen]`, without holding the other rows."""
        place = chosen.cumsum().reshape(chosen.shape) - 1
        values = np.empty((chosen.sum(), value.width))
        for row, results in enumerate(Form({"value": value}).rows(self.inputs)):
            values[place[chosen[:, row], row]] = results["value"][chosen[:, row]]
        return values

    @cached_property
    def answered(self) -> Array:
        """(runs, rows)"""
        return np.asarray(np.isfinite(self.mean).all(axis=-1))

    @cached_property
    def groups(self) -> list[Array]:
        """(runs, rows) those like the plant's own once it is running, and all others that are in range.

        Between them, if there are enough, come the first rows after a usual measured start. They are in
        range at once, and are few and unlike the rest, so that an average with those would hide them.
        """
        running = np.arange(1, self.in_range.shape[1] + 1) >= self.predictor.process.history_rows
        counted = self.in_range & self.answered
        usual = counted & self.usual[:, None]
        opening = usual & ~running & np.isfinite(self.inputs["start"]).all(axis=-1)
        return [usual & running, *[opening] * int(opening.sum() >= FEWEST_ROWS), counted & ~(usual & running)]

    @cached_property
    def own_errors(self) -> Array:
        """(groups, outputs) as its intervals state, or for usual rows as in validation if that is smaller."""
        predictor, mean = self.predictor, self.mean[self.groups[0]]
        assert predictor.rows
        stated = np.array([_root_mean(self.variance[rows]) for rows in self.groups])
        labels = predictor.rows.targets[predictor.rows.labelled]
        stated[0] = np.fmin(stated[0], _root_mean((predictor.held_out - labels) ** 2))
        known = np.where(predictor.intervals.measured, stated, UNMEASURED * mean.std(axis=0))
        return np.fmax(known, 1e-9 * _root_mean(mean**2) + 1e-100)  # a model may be exact but for rounding

    @cached_property
    def weights(self) -> Array:
        """What an error counts: less where the model is unsure itself, or out of range."""
        variance = np.nan_to_num(self.variance) + self.own_errors[0] ** 2
        weights = (self.answered * np.where(self.in_range, 1, BEYOND_WEIGHT))[..., None] / np.sqrt(variance)
        return weights / np.linalg.norm(weights, axis=(0, 1))

    def added_errors(self, student: Value, outputs: slice | list[int] = slice(None)) -> Array:
        """(groups, outputs) the root mean square of the gap between the student and the model."""
        possible = limits(output_columns(self.predictor.process))[:, outputs]
        gaps = np.clip(self.computed(student), *possible) - np.clip(self.mean[..., outputs], *possible)
        return np.array([np.sqrt((gaps[rows] ** 2).mean(axis=0)) for rows in self.groups])

    def added_shares(self, student: Value, output: int) -> Array:
        """(groups,) its added error over the model's own."""
        return self.added_errors(student, [output])[:, 0] / self.own_errors[:, output]


def shape_of_cases(process: Process) -> tuple[int, int]:
    """The runs, and the rows in each, that are asked for at a time."""
    if process.traits.has_memory:
        length = RUN_MEMORIES * max(process.memory_rows, 8)
        return max(ROWS // length, FEWEST_RUNS), length
    length = CURVE_POINTS if process.traits.time_is_input else 1
    return ROWS // length, length


class Teacher:
    """Each question is about fresh runs. The same model gets the same questions."""

    def __init__(self, predictor: Predictor, ranges: Ranges) -> None:
        self.predictor, self.ranges, self.inventor = predictor, ranges, Inventor(predictor, ranges)

    def lessons(self, amount: float = 1.0) -> Answers:
        runs, length = shape_of_cases(self.predictor.process)
        return self._ask(int(amount * runs), length, BEYOND)

    def examination(self) -> Answers:
        """Its dynamic runs are longer than any lesson, to show an error that grows."""
        runs, length = shape_of_cases(self.predictor.process)
        return self._ask(runs // 2, 2 * length if self.predictor.process.traits.has_memory else length, 0)

    def _ask(self, runs: int, length: int, beyond: float) -> Answers:
        cases, step = self.inventor.cases(runs, length, beyond), max(ROWS_AT_ONCE // length, 1)
        within = replace(self.predictor, ignorance=None)
        parts = (cases[first : first + step].rows(within.process) for first in range(0, runs, step))
        beliefs = [within.belief(Question(rows)) for rows in parts]
        mean = np.vstack([each.mean for each in beliefs]).reshape(runs, length, -1)
        variance = np.vstack([each.variance for each in beliefs]).reshape(mean.shape)
        inputs = self.inventor.inputs(cases)
        distance = Form({"distance": self.ranges.distance}).run(inputs)["distance"][..., 0]
        answers = Answers(self.predictor, inputs, cases.usual, distance <= EDGE, mean, variance)
        if min(rows.sum() for rows in answers.groups) < FEWEST_ROWS:
            raise SimshotError(
                "Nothing was written: the model gives too few results in range to be copied. "
                "`simshot predict` shows which rows or outputs it leaves blank."
            )
        return answers


def _root_mean(squares: Array) -> Array:
    """(outputs,) of (rows, outputs), leaving out blanks."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(squares, axis=0) / np.isfinite(squares).sum(axis=0))
