"""Where a model has grounds to speak: where it has labels, where only the simulator went, or neither."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.predictor.region import Region, box_around, box_distances
from simshot.process import Process
from simshot.regression.history import lagged

LABELS = np.array(["plant", "simulator", "outside"], dtype=object)
MOST_MAJOR = 8  # inputs that are judged together: those that move the outputs most
RECENT = 0.25  # the lag, in memories, through which a row's history is seen


@dataclass(frozen=True)
class Domain:
    plant: Region  # over a row's coordinates
    simulated: Array | None = None  # (2, coordinates) the support set's ranges; None if the model uses none
    cases: Region | None = None  # an exported table need not fill those ranges
    case_columns: list[int] | None = None  # the coordinates that `cases` is over
    histories: Array | None = None  # (2, inputs) the range of `recent` near the labels, if there is a memory

    @classmethod
    def of(cls, process: Process, rows: Rows, effects: Array) -> Self:
        """`effects` is (inputs, outputs): how far each input moves each output."""
        vouched = vouched_for(process, rows)
        shares = (effects / (effects.max(axis=0) + 1e-300)).max(axis=1)
        major = (-shares).argsort(kind="stable").argsort() < MOST_MAJOR
        if process.traits.time_is_input:  # a measured point vouches for its curve from time zero
            known = rows[vouched]
            along = [replace(known, time=known.time * share).coordinates(process) for share in (1, 0.5, 0)]
            return cls(Region.around(np.vstack(along), np.append(major, True)))
        histories = box_around(recent(process, rows)[vouched]) if process.traits.has_memory else None
        return cls(Region.around(rows.x[vouched], major), histories=histories)

    def simulator_distance(self, x: Array) -> Array:
        if self.simulated is None:
            return np.full(len(x), np.inf)
        distance = box_distances(self.simulated, x).max(axis=1)
        return np.maximum(distance, self.cases.distance(x[:, self.case_columns])) if self.cases else distance

    def label(self, x: Array) -> Array:
        """(rows,) 'plant', 'simulator' or 'outside' for (rows, coordinates), whatever their history."""
        return LABELS[self._ranks(x)]

    def judge(self, process: Process, rows: Rows) -> tuple[Array, Array]:
        """(rows,) each row's label, and the coordinate that most keeps it from being 'plant', or -1."""
        x = rows.coordinates(process)
        ranks, at_fault = self._ranks(x), np.full(len(x), -1)
        at_fault[ranks > 0] = self.plant.oddest(x[ranks > 0])
        if self.histories is not None:
            history = recent(process, rows)
            distances = box_distances(self.histories, history) / self.plant.slack
            simulated = self.simulated is not None and box_distances(self.simulated, history).max(axis=1) <= 1
            by_history = np.where(distances.max(axis=1) <= 1, 0, np.where(simulated, 1, 2))
            at_fault = np.where(by_history > ranks, distances.argmax(axis=1), at_fault)
            ranks = np.maximum(ranks, by_history)
        return LABELS[ranks], at_fault

    def _ranks(self, x: Array) -> Array:
        return np.where(self.plant.distance(x) <= 1, 0, np.where(self.simulator_distance(x) <= 1, 1, 2))


def vouched_for(process: Process, rows: Rows) -> Array:
    """(rows,) whether a label says something of the row: its own, or one that soon follows."""
    index = np.arange(len(rows))
    following = np.minimum.accumulate(np.where(rows.labelled, index, len(rows))[::-1])[::-1]
    same_run = np.append(rows.run, -1)[following] == rows.run
    return same_run & (following - index <= process.history_rows // 2)


def recent(process: Process, rows: Rows) -> Array:
    """(rows, inputs) where each input has lately been."""
    return lagged(rows, rows.x, RECENT * process.memory_rows) if process.traits.has_memory else rows.x
