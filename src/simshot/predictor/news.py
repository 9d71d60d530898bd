"""What results that a model has not learnt from say of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy.special import betainc

from simshot.data.correlation import independent_count
from simshot.data.moments import are_counted, row_name, with_unit
from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief
from simshot.predictor.bias import records
from simshot.predictor.labels import ABSENT, Labels
from simshot.predictor.shift import (
    FALSE_CONFIRMATIONS,
    FEWEST,
    SUSPICION,
    Shift,
    find_shift,
    lone,
    unconfirmed,
)
from simshot.predictor.twins import repeated, twins
from simshot.runtime.words import agreeing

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
    is_lone: Array  # one or two that are far off, though their neighbours are not: they are in no figure
    observations: int  # a whole curve is one
    since: Array  # the results, by their places here, that contradict the model; empty if none do
    shift: Shift | None  # without one, it is their scatter that contradicts it
    is_suspect: bool  # whether the latest results hint at a drift that they do not yet show
    is_confirmed: bool  # whether they show one so clearly that it does not matter how often they were checked

    @classmethod
    def of(cls, model: "Predictor", rows: Rows, belief: Belief, output: int) -> Self:
        estimate = belief.outputs[output]
        row = new_results(model, rows, output)
        row = row[np.isfinite(estimate.mean[row] + estimate.variance[row])]
        error = rows.y[row, output] - estimate.mean[row]
        deviation = np.maximum(
            np.sqrt(estimate.variance[row]), ROUNDING * np.abs(rows.y[row, output]) + 1e-100
        )
        errors, run = error / deviation, rows.run[row]
        past = past_errors(model, output, float(np.median(deviation))) if len(row) else np.empty(0)
        first, shift = onset(model, output, past, errors, run)
        is_lone = _left_out(model, output, errors, run)
        since = first + np.flatnonzero(~is_lone[first:])
        is_hinted = is_lone[-1:].any() or onset(model, output, past, errors, run, True)[0] < len(row)
        count, is_suspect = len(set(_observations(model, run[~is_lone]))), bool(is_hinted and not len(since))
        is_confirmed = confirms(model, output, errors, run, shift)
        return cls(output, row, error, deviation, is_lone, count, since, shift, is_suspect, is_confirmed)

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
            f"{missed.sum():,} of {len(missed):,} {agreeing(missed.sum(), 'lies', 'lie')} outside "
            "its 90% interval."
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
    level_from = (model.recipe or {}).get("level_from", 0)  # the first row after the latest known change
    if model.dated and model.rows and 0 < level_from < len(model.rows) and not are_counted(rows):
        row = row[rows.time[row] >= model.rows.time[level_from]]
    row = row[-MOST_RESULTS:]
    if not len(row):
        return row
    return row[~_is_learnt(model, rows, row, output)]


def _is_learnt(model: "Predictor", rows: Rows, row: Array, output: int) -> Array:
    """For each `row`. A correction of an old result says no more of the present than the old one did."""
    process, old, new = model.process, model.rows, rows[row]
    if old is None:
        return Labels.of(new, output, model.dated).places_in(Labels.learnt_by(model, output)) != ABSENT
    twin = repeated(process, old, new, output, model.dated)
    twin[model.dated & (new.time > old.time.max())] = ABSENT
    if process.traits.rows_stand_alone:
        is_timed = bool(process.time or model.dated) and not are_counted(rows)
        surer = twins(old, model.untimed, new, is_timed)
        twin = np.where(surer != ABSENT, surer, twin)
    return (twin != ABSENT) & np.isfinite(old.y[twin, output]) & ~model.waiting[twin, output]


def onset(
    model: "Predictor", output: int, past: Array, errors: Array, run: Array, is_warning: bool = False
) -> tuple[int, Shift | None]:
    """The first of the `errors` that contradicts the model, or one past the end; and any shift."""
    counted = np.flatnonzero(~_left_out(model, output, errors, run))
    group = _observations(model, run[counted])
    if shift := find_shift(past, _means(errors[counted], group), len(model.process.outputs), is_warning):
        return int(counted[group >= shift.start][0]), shift
    return _scattered_since(model, output, errors, run, is_warning), None


def confirms(model: "Predictor", output: int, errors: Array, run: Array, shift: Shift | None) -> bool:
    """Whether the `errors` show a drift even to one who checks after each. `shift` is from `onset`."""
    if shift and shift.is_confirmed:
        return True
    if _scattered_since(model, output, errors, run) == len(errors):
        return False
    # Errors that wander miss their intervals in spells, so they count as fewer.
    sides = _means(np.sign(errors), _observations(model, run))[-SCATTER_RESULTS:]
    worth = independent_count(sides, np.zeros(len(sides))) / len(sides)
    return _scattered_since(model, output, errors, run, worth=worth) < len(errors)


def _left_out(model: "Predictor", output: int, errors: Array, run: Array) -> Array:
    """(errors,) the lone ones. Amid wide scatter many are, and the rest alone would pass for a shift."""
    is_scattered = _scattered_since(model, output, errors, run) < len(errors)
    return unconfirmed(errors) if is_scattered else lone(errors)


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


def _scattered_since(
    model: "Predictor", output: int, errors: Array, run: Array, is_warning: bool = False, worth: float = 1.0
) -> int:
    """Where far too many of the latest results began to miss their intervals; past the end if they do not.

    The test is binomial, and each result is `worth` so many independent ones.
    """
    counted = np.delete(np.arange(len(errors)), np.flatnonzero(lone(errors))[:1])  # one may be a typo
    group = _observations(model, run[counted])
    misses = _means(np.abs(errors[counted]) > model.intervals.factor[output], group)
    latest, chance = misses[-SCATTER_RESULTS:], SUSPICION if is_warning else FALSE_CONFIRMATIONS
    missed, held = worth * round(latest.sum()), worth * (len(latest) - round(latest.sum()))
    if not missed or betainc(missed, held + 1, USUAL_MISSES) >= chance / len(model.process.outputs):
        return len(errors)
    start = len(misses) - 1 - np.cumsum(misses[::-1] - latest.mean() / 2).argmax()
    return int(counted[group >= start][0])
