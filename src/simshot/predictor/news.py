"""What results that a model has not learnt from say of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from simshot.data.moments import are_counted, row_name, with_unit
from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief
from simshot.predictor.bias import records
from simshot.predictor.labels import ABSENT, Labels
from simshot.predictor.shift import FALSE_ALARMS, FEWEST, OTHER_WINDOWS, Shift, find_shift, lone

if TYPE_CHECKING:
    from simshot.predictor.predictor import Predictor

MOST_RESULTS = 5000  # the latest; earlier ones say nothing more of the present
SCATTER_RESULTS = 20  # the latest, on which the intervals' coverage is judged
USUAL_MISSES = 0.25  # the share of results that a 90% interval may miss in a bad spell, with nothing changed
ROUNDING = 1e-9  # of a value: no stated deviation counts as smaller


@dataclass(frozen=True)
class News:
    """The new results of one output, in order of time. Each array is (results,)."""

    output: int
    row: Array
    error: Array  # measured less predicted
    deviation: Array  # the standard deviation that the model stated
    is_lone: Array  # far off, though its neighbours are not: it is left out of all that follows
    observations: int  # a whole curve is one
    since: Array  # the results, by their places here, that contradict the model; empty if none do
    shift: Shift | None  # without one, it is their scatter that contradicts it
    is_suspect: bool  # whether the latest results hint at a shift that they do not yet show

    @classmethod
    def of(cls, model: "Predictor", rows: Rows, belief: Belief, output: int) -> Self:
        estimate = belief.outputs[output]
        row = new_results(model, rows, output)
        row = row[np.isfinite(estimate.mean[row] + estimate.variance[row])]
        error = rows.y[row, output] - estimate.mean[row]
        deviation = np.maximum(
            np.sqrt(estimate.variance[row]), ROUNDING * np.abs(rows.y[row, output]) + 1e-100
        )
        kept = np.flatnonzero(~(is_lone := lone(error / deviation)))
        group = _observations(model, rows.run[row[kept]])
        past = past_errors(model, output, float(np.median(deviation))) if len(row) else np.empty(0)
        errors = (error / deviation)[kept]
        first, shift = onset(model, output, past, errors, group)
        since, tests = kept[group >= first], len(model.process.outputs)
        is_suspect = not len(since) and bool(find_shift(past, _means(errors, group), tests, is_warning=True))
        return cls(output, row, error, deviation, is_lone, len(set(group)), since, shift, is_suspect)

    @property
    def drifted(self) -> bool:
        return len(self.since) > 0

    def offset(self) -> tuple[float, float]:
        """What to add to a prediction now, in the output's unit, and the variance of that."""
        if not self.shift:
            return 0.0, 0.0
        unit = float(np.median(self.deviation[self.since]))
        return self.shift.size * unit, self.shift.variance * unit**2

    def start(self, model: "Predictor", rows: Rows) -> str:
        """Where the drift began, in words."""
        return named_row(model, rows, self.row[self.since[0]])

    def contradiction(self, model: "Predictor", rows: Rows) -> str:
        process, offset = model.process, self.offset()[0]
        name = process.outputs[self.output]
        side = "above" if offset > 0 else "below"
        how = f"are about {with_unit(process, name, abs(offset))} {side} its predictions"
        missed = np.abs(self.error / self.deviation)[self.since] > model.intervals.factor[self.output]
        return (
            f"The measured {name} contradicts the model: since {self.start(model, rows)}, the results "
            f"{how if self.shift else 'scatter more than it allows'}, and "
            f"{missed.sum():,} of {len(missed):,} lie outside its 90% interval."
        )


def all_news(model: "Predictor", rows: Rows, belief: Belief) -> list[News]:
    return [News.of(model, rows, belief, output) for output in range(len(model.process.outputs))]


def contradictions(model: "Predictor", rows: Rows, belief: Belief) -> list[str]:
    """In words, where the results among `rows` contradict the model's `belief` about them."""
    if rows.labelled.sum() < FEWEST:
        return []
    found = [news.contradiction(model, rows) for news in all_news(model, rows, belief) if news.drifted]
    return found and [
        *found,
        "`simshot check` says more, and `simshot update` lets the model learn from them.",
    ]


def named_row(model: "Predictor", rows: Rows, row: int) -> str:
    """A table of steady rows may lack the model's time column. Its rows are then counted."""
    is_counted = model.process.traits.rows_stand_alone and are_counted(rows)
    return (
        f"row {rows.time[row] + 1:.0f}"
        if is_counted and model.dated
        else row_name(model.process, rows, row, model.dated)
    )


def new_results(model: "Predictor", rows: Rows, output: int) -> Array:
    """The rows, in order of time, with a result that the model neither learnt from nor is given."""
    row = np.flatnonzero(np.isfinite(rows.targets[:, output]))
    if len(row) and not model.process.traits.time_is_input:
        row = row[np.concatenate(records(rows[row]))]
    row = row[-MOST_RESULTS:]
    if not len(row):
        return row
    place = Labels.of(rows[row], output, model.dated).places_in(Labels.learnt_by(model, output))
    is_later = model.dated and model.rows is not None and rows.time[row] > model.rows.time.max()
    return row[(place == ABSENT) | is_later]


def onset(
    model: "Predictor", output: int, past: Array, errors: Array, group: Array
) -> tuple[int, Shift | None]:
    """The first `group` of the `errors` that contradicts the model, or one past the end; and any shift."""
    tests = len(model.process.outputs)
    if shift := find_shift(past, _means(errors, group), tests):
        return shift.start, shift
    return _scattered_since(_means(np.abs(errors) > model.intervals.factor[output], group), tests), None


def past_errors(model: "Predictor", output: int, usual_deviation: float) -> Array:
    """Its held-out errors, in standard deviations. A model of format 1 has kept none."""
    if model.rows is None:
        return np.empty(0)
    learnt, errors = model.rows[model.rows.labelled], model.past_errors
    if errors is None:
        errors = (learnt.targets - model.held_out) / usual_deviation
    known = np.flatnonzero(np.isfinite(errors[:, output]))
    known = known[~lone(errors[known, output])]
    return _means(errors[known, output], _observations(model, learnt.run[known]))


def _observations(model: "Predictor", run: Array) -> Array:
    """(results,) numbered from zero. Those of one curve share a number."""
    return pd.factorize(run)[0] if model.process.traits.whole_runs else np.arange(len(run))


def _means(values: Array, group: Array) -> Array:
    return np.bincount(group, values) / np.bincount(group)


def _scattered_since(misses: Array, tests: int) -> int:
    """Where far too many of the latest results began to miss their intervals; past the end if they do not."""
    latest = misses[-SCATTER_RESULTS:]
    if bdtrc(round(latest.sum()) - 1, len(latest), USUAL_MISSES) >= FALSE_ALARMS * OTHER_WINDOWS / tests:
        return len(misses)
    return len(misses) - 1 - int(np.cumsum(misses[::-1] - latest.mean() / 2).argmax())
