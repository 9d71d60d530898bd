"""The whole exported computation, with all that must be said of it, before it becomes a file."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.operating.export.columns import Column, Reading, as_cells, limits, output_columns, printable
from simshot.operating.export.form import Form, Value, apply, where
from simshot.operating.export.ranges import Ranges
from simshot.operating.export.student import EXACT, School
from simshot.operating.export.teacher import Teacher, shape_of_cases
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.runtime.words import count

MOST_ADDED = 1 / 3  # of the model's own error
MOST_INPUTS = 300
MOST_CELLS = 5_000_000  # made-up rows × inputs


@dataclass(frozen=True)
class Added:
    """How far an exported output lies from the model's: root mean squares, on rows that no student saw."""

    output: str
    unit: str
    error: float  # on rows like the plant's own
    own_error: float  # the model's, there
    share_elsewhere: float  # the one over the other: the worse of after a start, and elsewhere in range
    measured: bool  # if the output never was, `own_error` is an assumption

    @property
    def share(self) -> float:
        return max(self.error / self.own_error, self.share_elsewhere)

    @property
    def exact(self) -> bool:
        return self.share <= EXACT

    def __str__(self) -> str:
        error, own = (f"{value:.3g} {self.unit}".strip() for value in (self.error, self.own_error))
        basis = f"the model's own {own}" if self.measured else f"an assumed {own}"
        how = (
            f"approximated, which adds an error of {error}. That is {self.error / self.own_error:.0%} "
            f"of {basis}, and {self.share_elsewhere:.0%} across the whole range."
        )
        caveat = "" if self.measured else " It was never measured, so it has no interval."
        return printable(
            f"{self.output}: {'the prediction is written exactly.' if self.exact else how}{caveat}"
        )


@dataclass(frozen=True)
class Portable:
    """The form gives `prediction`, `low`, `high`, `range_check` and `at_fault`."""

    process: Process
    form: Form
    inputs: list[Column]
    starts: list[Column]  # the outputs, if a measurement may start a run
    ranges: Array  # (2, inputs + starts)
    middle: Array  # (inputs,)
    added: list[Added]
    synthetic: bool

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        """Raises a SimshotError if no student comes close enough to the model."""
        _refuse_unsuited(predictor)
        process, reading = predictor.process, Reading(predictor.process)
        ranges = Ranges(predictor, reading)
        school = School(teacher := Teacher(predictor, ranges), reading)
        prediction = school.prediction()
        added = _examined(teacher, prediction)
        variance = _widened(school.variance(prediction), added, ranges, predictor)
        starts = output_columns(process) if process.start_rows else []
        box = np.hstack([as_cells(reading.columns, ranges.box), ranges.start_box])
        return cls(
            process,
            _finished(prediction, variance, ranges, predictor),
            reading.columns,
            starts,
            np.clip(box, *limits(reading.columns + starts)),
            as_cells(reading.columns, ranges.region.centre),
            added,
            predictor.synthetic,
        )

    @property
    def notes(self) -> list[str]:
        process, notes = self.process, [str(each) for each in self.added]
        if not all(each.exact for each in self.added):
            notes.append("The 90% interval is widened by the added error, which was measured only in range.")
        if process.traits.has_memory:
            otherwise = ", or measured outputs on its first," if self.starts else ""
            notes.append(
                f"Rows must be in time order, {process.step_s:g} s apart. A run needs "
                f"{count(process.memory_rows, 'row')}{otherwise} before it can be trusted. A blank input "
                "ends it."
            )
        return notes + ["The model learnt from synthetic data."] * self.synthetic


def _refuse_unsuited(predictor: Predictor) -> None:
    if not predictor.rows:
        raise SimshotError(
            "This model is from an early release, and lacks the rows that show where a copy must match it. "
            "Fit it again, and export that."
        )
    most = min(MOST_INPUTS, MOST_CELLS // int(np.prod(shape_of_cases(predictor.process))))
    if (inputs := len(predictor.process.inputs)) > most:
        memory = ", or with a longer step_s and so fewer memory_rows" * (most < MOST_INPUTS)
        raise SimshotError(
            f"This model has {inputs:,} inputs, and at most {most} can be exported. Use fewer{memory}."
        )


def _examined(teacher: Teacher, prediction: Value) -> list[Added]:
    examination, predictor = teacher.examination(), teacher.predictor
    errors, own = examination.added_errors(prediction), examination.own_errors
    figures = np.array([errors[0], own[0], (errors / own)[1:].max(axis=0)]).T.tolist()
    outputs = zip(
        output_columns(predictor.process), figures, predictor.intervals.measured.tolist(), strict=True
    )
    added = [
        Added(column.name, column.unit, error, own, share, known)
        for column, (error, own, share), known in outputs
    ]
    if worse := [each for each in added if not each.share <= MOST_ADDED]:
        raise SimshotError(
            "Nothing was written: a copy would add more than a third of the model's own error. "
            + " ".join(map(str, worse))
            + " Serve the model itself (docs/tracking.md), or fit a simpler one, such as model=linear."
        )
    return added


def _widened(variance: Value, added: list[Added], ranges: Ranges, predictor: Predictor) -> Value:
    """Out of range the added error is not known. It is assumed to grow with the square of the distance."""
    errors, shares = np.array([(each.error, each.share_elsewhere) for each in added]).T
    growth = apply("max", ranges.distance * ranges.distance, 1.0)
    widened = variance + apply("max", variance * shares**2, errors**2) * (growth * growth)
    assert predictor.ignorance
    return widened + ranges.doubt_beyond(predictor.ignorance)


def _finished(prediction: Value, variance: Value, ranges: Ranges, predictor: Predictor) -> Form:
    usable, possible = ranges.reading.usable, limits(output_columns(predictor.process))
    half_width = (apply("sqrt", variance) * predictor.intervals.factor).called("half of the interval")
    has_interval, (check, at_fault) = usable * predictor.intervals.measured, ranges.verdict()
    results = {
        "prediction": where(usable, prediction.clipped(*possible), np.nan),
        "low": where(has_interval, (prediction - half_width).clipped(*possible), np.nan),
        "high": where(has_interval, (prediction + half_width).clipped(*possible), np.nan),
        "range_check": check,
        "at_fault": at_fault,
    }
    return Form({name: value.called(name) for name, value in results.items()})
