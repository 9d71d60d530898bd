"""What is asked of a model, and what it answers: a mean with its doubt, for each output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.regression.estimate import Estimate


@dataclass(frozen=True)
class Question:
    rows: Rows
    settled: bool = False  # each row is a run of its own, whose inputs have been held until it settled
    joint: bool = (
        False  # whether the covariance between rows is wanted, which takes the square of their number
    )
    wanted: Array | None = None  # (rows,) a model may leave the other rows blank: they are only history

    @classmethod
    def settling(cls, process: Process, x: Array, time: float, joint: bool = False) -> Self:
        """Of holding each row of inputs until settled, or a curve until `time` s."""
        return cls(Rows.of(process, x, time=np.full(len(x), time), run=np.arange(len(x))), True, joint)

    def answered(self, estimate: Callable[[Array], Estimate]) -> Estimate:
        """From a function that estimates the rows with some numbers."""
        return Estimate.by_blocks(estimate, len(self.rows), self.joint, self.wanted)


@dataclass(frozen=True)
class Belief:
    """Normal. The outputs are taken to be independent of each other."""

    outputs: Sequence[Estimate]

    @classmethod
    def exact(cls, mean: Array, joint: bool) -> Self:
        return cls([Estimate.exact(column, joint) for column in mean.T])

    @classmethod
    def of(cls, mean: Array, variance: Array) -> Self:
        """From (rows, outputs) of each, with nothing said of what lasts."""
        return cls([Estimate(y, 0 * rest, rest) for y, rest in zip(mean.T, variance.T, strict=True)])

    @property
    def mean(self) -> Array:
        """(rows, outputs)"""
        return np.column_stack([each.mean for each in self.outputs])

    @property
    def variance(self) -> Array:
        """(rows, outputs) of a measurement about the mean."""
        return np.column_stack([each.variance for each in self.outputs])

    def samples(self, count: int, degrees: Array, rng: np.random.Generator) -> Array:
        """(count, rows, outputs) measurements that might be made: Student's t about a joint belief."""
        columns = []
        for each, free in zip(self.outputs, degrees, strict=True):
            values, vectors = np.linalg.eigh(np.nan_to_num(each.lasting + np.diag(each.passing)))
            deviations = rng.standard_normal((count, len(values))) * np.sqrt(np.maximum(values, 0))
            columns.append(
                each.mean + deviations @ vectors.T * np.sqrt(free / rng.chisquare(free, (count, 1)))
            )
        return np.stack(columns, axis=-1)
