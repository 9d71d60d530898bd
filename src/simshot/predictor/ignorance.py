"""The doubt that no label can show: what a process does beyond and between its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief, Question
from simshot.predictor.domain import recent, vouched_for
from simshot.process import Process
from simshot.regression.estimate import Estimate, products

REVERSED = 2 / (1.645 * np.arcsinh(1))  # a trend that reverses errs by twice its effect
WITH_PHYSICS = 0.25  # the share that remains for an input whose effect a simulator gives


@dataclass(frozen=True)
class Ignorance:
    """One width of its range away, an input's trend may have reversed: that is the edge of the 90% interval.

    This is an assumption. It grows with the square of the distance, so a small step outside costs little,
    and then only with its logarithm, as the models' own trends do.
    """

    box: Array  # (2, inputs) the range at the labels
    widths: Array  # (inputs,)
    sizes: Array  # (inputs, outputs) the standard deviation, for a growth of 1
    holes: list[tuple[int, float, float]]  # an input, and the ends of a gap in its labels

    @classmethod
    def of(
        cls,
        process: Process,
        rows: Rows,
        effects: Array,
        simulated: Array,
        holes: Sequence[tuple[int, float, float]],
    ) -> Self:
        """`effects` (inputs, outputs) is how far each input moves each output; `simulated` is (inputs,)."""
        x = rows.x[vouched_for(process, rows)]
        box = np.array([x.min(axis=0), x.max(axis=0)])
        spread = np.array([y[np.isfinite(y)].std() if np.isfinite(y).any() else 0.0 for y in rows.y.T])
        # An input that seems to do nothing may yet do its share, and of a constant one nothing is known.
        sizes = np.maximum(effects, spread / len(effects)) * np.where(simulated, WITH_PHYSICS, 1)[:, None]
        sizes *= REVERSED
        widths = np.where(box[1] > box[0], box[1] - box[0], 0.1 * np.abs(box[0]))
        return cls(
            box, np.where(widths > 0, widths, 1.0), sizes, [hole for hole in holes if hole[0] < len(widths)]
        )

    def added_to(self, belief: Belief, process: Process, question: Question) -> Belief:
        x = recent(process, question.rows)
        beyond = (x - np.clip(x, *self.box)) / self.widths
        for column, low, high in self.holes:
            depth = np.minimum(x[:, column] - low, high - x[:, column])
            beyond[:, column] += np.maximum(depth, 0) / self.widths[column]
        if not beyond.any():
            return belief
        growth = np.arcsinh(beyond * np.abs(beyond))
        return Belief(
            [
                Estimate(each.mean, each.lasting + products(growth * sizes, question.joint), each.passing)
                for each, sizes in zip(belief.outputs, self.sizes.T, strict=True)
            ]
        )
