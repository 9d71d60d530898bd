"""The simulator's results on the rows of one calibration."""

from collections import ChainMap, deque
from functools import cached_property

import numpy as np

from simshot.calibration.prior import Prior
from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.simulators.base import Simulator
from simshot.simulators.replay import replay, stack

KEPT_REQUESTS = 3  # a point, its slopes and the steps from it: what the next stage of a fit begins with


class Simulations:
    """A point that was asked for lately is not simulated again."""

    def __init__(self, simulator: Simulator, process: Process, rows: Rows) -> None:
        self.simulator, self.process, self.prior = simulator, process, Prior.of(simulator.parameters)
        self.rows = reaching_labels(process, rows)
        self._kept: deque[dict[bytes, Array]] = deque(maxlen=KEPT_REQUESTS)

    def at(self, points: Array, names: list[str]) -> Array:
        """(points, rows, names) at (points, parameters) of the prior."""
        known, results = ChainMap({}, *self._kept), list(self.simulator.results)
        keys = [point.tobytes() for point in points]
        if new := {key: point for key, point in zip(keys, points, strict=True) if key not in known}:
            parameters = self.prior.values(np.array(list(new.values())))
            simulated = stack(replay(self.simulator, self.process, self.rows, parameters), results)
            known.update(zip(new, simulated, strict=True))
        self._kept.append({key: known[key] for key in keys})
        columns = [results.index(name) for name in names]
        return np.array([known[key].take(columns, axis=1) for key in keys])

    @cached_property
    def solvable_rows(self) -> Rows:
        """Rows that fail at the nominal parameters lose their labels, whose penalty would drown the rest."""
        solved = np.isfinite(self.at(self.prior.nominal[None], self.process.outputs)[0, :, 0])
        return self.rows.keeping_labels(solved) if np.isfinite(self.rows.targets[solved]).any() else self.rows


def reaching_labels(process: Process, rows: Rows) -> Rows:
    """Only the rows that can affect a label."""
    needed = rows.labelled
    if process.traits.has_memory:
        needed = np.concatenate([np.maximum.accumulate(needed[run][::-1])[::-1] for run in rows.runs])
    return rows[needed]
