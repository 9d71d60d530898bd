"""Bringing a plant's history to its present, so that every candidate learns the plant as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from simshot.calibration.discrepancy import EXPECTED, error_record
from simshot.calibration.prior import Prior
from simshot.data.moments import row_name, with_unit
from simshot.data.rows import Array, Rows
from simshot.models.base import Model
from simshot.models.belief import Question
from simshot.models.physics import SimulatorModel
from simshot.predictor.bias import records
from simshot.process import Process
from simshot.regression.changes import Change, Changes, Clock, find_changes
from simshot.regression.evidence import Expectations
from simshot.regression.scaling import Logarithms
from simshot.regression.terms import Record

LABELS_PER_MEMORY = 4
MOVE = 0.15  # of a parameter's range: about as much as a change that matters


@dataclass(frozen=True)
class Present:
    adjustment: Array  # (rows, outputs) to add to each label; NaN for one that is to be left out
    variance: Array  # (outputs,) of that
    notes: list[str]  # what was found, in plain words; empty if nothing was
    steps: list[list[int]]  # for each output, the first row after each

    @classmethod
    def of(
        cls,
        process: Process,
        rows: Rows,
        dated: bool,
        models: Sequence[Model],
        first_added: int | None = None,
        suspected: Sequence[int | None] = (),
        known: Sequence[Sequence[int]] = (),
    ) -> Self:
        """`rows` are screened. A simulator among the `models` helps to tell a change from an input's effect.

        Rows without a common clock are in no known order, except that those from `first_added` on came later.
        `suspected` holds for each output the row, if any, from which results contradicted a model.
        `known` holds the `steps` of the last update, as rows of these.
        """
        adjustment, variance, notes = np.zeros(rows.y.shape), np.zeros(len(process.outputs)), list[str]()
        clock, steps = history_clock(process, rows), [list[int]() for _ in process.outputs]
        if is_in_order(process, rows):
            memory_s = process.traits.has_memory * process.memory_rows * (process.step_s or 0)
            timing = Clock(clock, spacing=memory_s / LABELS_PER_MEMORY)
        elif first_added is not None and first_added < len(rows):
            timing = Clock(clock, earliest=clock[first_added])
        else:
            return cls(adjustment, variance, notes, steps)
        physics = _physics(models)
        simulated, inputs = physics.predict(rows) if physics else None, Logarithms.suiting(rows.x)(rows.x)
        for output, y in enumerate(rows.targets.T):
            if simulated is None:
                problem = Record(process, rows, inputs), y, Expectations()
            else:
                problem = (
                    error_record(process, rows, inputs, simulated, output),
                    y - simulated[:, output],
                    EXPECTED,
                )
            try:
                changes = find_changes(
                    *problem,
                    timing,
                    partial(_parameter_effects, physics, rows, output),
                    suspected[output] if suspected else None,
                    [clock[row] for row in known[output]] if known else (),
                )
            except np.linalg.LinAlgError:  # no candidate should be lost to that
                continue
            adjustment[:, output], variance[output] = changes.adjustment, changes.variance
            steps[output] = [each.first_row(clock) for each in changes.found if not each.is_gradual]
            notes += _described(process, rows, dated, output, changes, clock)
        return cls(adjustment, variance, notes, steps)

    def applied_to(self, rows: Rows) -> Rows:
        return replace(rows, y=rows.y + self.adjustment)


def is_in_order(process: Process, rows: Rows) -> bool:
    """Whether the rows follow each other on one clock. A plain table may be sorted by anything."""
    is_timed = bool(process.time or process.traits.has_memory) and not process.traits.time_is_input
    return is_timed and len(records(rows)) == 1


def history_clock(process: Process, rows: Rows) -> Array:
    """(rows,) their time, or else their place. A whole curve is one moment."""
    if is_in_order(process, rows):
        return rows.time
    if process.traits.whole_runs:
        return np.cumsum(np.diff(rows.run, prepend=rows.run[0]) != 0).astype(float)
    return np.arange(len(rows), dtype=float)


def _physics(models: Sequence[Model]) -> SimulatorModel | None:
    """The first calibrated simulator, or else an untouched one."""
    simulators = [leaf for model in models for leaf in model.leaves() if isinstance(leaf, SimulatorModel)]
    return next(filter(None, [*(model.calibrated() for model in models), *simulators]), None)


def _parameter_effects(physics: SimulatorModel | None, rows: Rows, output: int) -> Array:
    """(rows, 2 × parameters) how an output moves when each goes up, and down."""
    if not (physics and physics.simulator.parameters):
        return np.empty((len(rows), 0))
    point = Prior.of(physics.simulator.parameters).points(physics.parameters, 1)[0]
    moves = MOVE * np.vstack([np.zeros(len(point)), np.eye(len(point)), -np.eye(len(point))])
    models = [
        SimulatorModel.at(physics.process, physics.simulator, at) for at in np.clip(point + moves, 0, 1)
    ]
    beliefs = SimulatorModel.believe_many(models, Question(rows))
    base, *moved = (belief.mean[:, output] for belief in beliefs)
    return np.nan_to_num(np.column_stack(moved) - base[:, None])


def _described(
    process: Process, rows: Rows, dated: bool, output: int, changes: Changes, clock: Array
) -> list[str]:
    name = process.outputs[output]

    def sentence(change: Change, size: float) -> str:
        when = row_name(process, rows, change.first_row(clock), dated)
        amount = f"{'up' if size > 0 else 'down'} by about {with_unit(process, name, abs(size))}"
        what = f"has drifted {amount} since {when}" if change.is_gradual else f"stepped {amount} at {when}"
        return (
            f"{name} {what}, beyond what the inputs explain. The model is of the plant as it is now: "
            "earlier results were moved to that level."
        )

    found = sorted(zip(changes.found, changes.sizes, strict=True), key=lambda pair: pair[0].start)
    return [sentence(*pair) for pair in found]
