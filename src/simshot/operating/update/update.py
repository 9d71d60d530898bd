"""The update: test the model on the new results, bring its history to the present, and fit it once more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from simshot.data.load import Source
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.fitting.combining import reweighted
from simshot.fitting.finishing import grounds
from simshot.fitting.present import Present, history_clock
from simshot.fitting.relearning import default_recipe, relearn
from simshot.fitting.selection import set_aside_notes
from simshot.fitting.validation import Validated
from simshot.models.amended import Shifted
from simshot.models.average import AverageModel
from simshot.models.base import Context, Model
from simshot.models.belief import Question
from simshot.operating.drift.slips import unit_slips
from simshot.operating.update.merging import Merged, merge
from simshot.operating.update.replicates import repeatability
from simshot.operating.update.trial import Trial
from simshot.operating.update.waiting import doubted, still_waiting
from simshot.predictor.predictor import Predictor
from simshot.predictor.shift import lasting_part
from simshot.regression.history import reaching
from simshot.screening.screen import Screen
from simshot.simulators.replay import named_inputs

MOST_UNDERSTATED = 2.0
LEVEL_RESULTS = 50  # the latest, from which the present level is read


@dataclass(frozen=True)
class Update:
    predictor: Predictor
    merged: Merged
    trial: Trial
    tested: Rows  # with no blank input, and only the new results that were not set aside
    set_aside: list[dict[str, str]]
    drift: list[str]  # in plain words
    has_moved: Array  # (outputs,) whether the level has changed since the old model's latest result
    notes: list[str]  # from reading the data


def update(predictor: Predictor, data: Source | Sequence[Source]) -> Update | None:
    """None if the model has already learnt every result in `data`."""
    process, recipe = predictor.process, predictor.recipe or default_recipe()
    if predictor.rows is None:
        raise SimshotError(
            "This model is of format 1, and has not kept the rows that it learnt from. Fit it again on the "
            "old and the new files together: that model can be updated."
        )
    loaded = predictor.measured(data)
    if not np.isfinite(loaded.rows.targets).any():
        raise SimshotError(f"There is no result to learn from. Fill in {', '.join(process.outputs)}.")
    if recipe["screening"].get("enabled", True) and (slips := unit_slips(predictor, loaded.rows)):
        raise SimshotError(
            " ".join([*slips, "If it is right, fit again on the old and the new files together."])
        )
    merged = merge(
        process, predictor.rows, predictor.untimed, predictor.dated, loaded, repeatability(predictor)
    )
    if not merged.is_new.any():
        return None
    screen = Screen(process, predictor.dated, **recipe["screening"])
    screened = screen(merged.rows)
    if predictor.simulator:
        predictor.simulator.check(named_inputs(process, screened.blind.x))

    old = predictor.model.inner if isinstance(predictor.model, Shifted) else predictor.model
    members = old.members if isinstance(old, AverageModel) else {predictor.name: old}
    waited, retried = still_waiting(predictor, merged)
    tested = replace(screened.blind, y=np.where(merged.is_new | retried, screened.rows.y, np.nan))
    if not np.isfinite(tested.y[merged.is_new]).any():
        raise SimshotError(
            " ".join(["No new result is left to learn from.", *set_aside_notes(screened.set_aside)])
        )
    trial = Trial.of(predictor, members, tested, partial(doubted, predictor, merged, screen, tested))
    waiting = trial.doubted | (waited & np.isnan(tested.y))
    tested, kept = (replace(each, y=np.where(waiting, np.nan, each.y)) for each in (tested, screened.rows))

    first_added = min(recipe.get("first_added", len(merged.rows)), merged.first_added)
    known = [np.flatnonzero(np.isin(merged.origin, steps)).tolist() for steps in recipe.get("steps", ())]
    present = Present.of(process, kept, predictor.dated, [old], first_added, trial.suspected, known)
    rows, context = present.applied_to(kept), Context(process, recipe["seed"], predictor.simulator)
    members = relearn(members, recipe["quick"], context, rows, bool(present.notes))
    model = members.get(predictor.name)
    if isinstance(old, AverageModel):
        fair = replace(tested, y=np.where(trial.moved == 0, tested.y, np.nan))
        model = AverageModel(process, members, reweighted(old.weights, list(trial.members.values()), fair))
    assert model
    held_out, variance = _all_held_out(predictor, merged, trial)
    model = _at_present_level(model, rows, kept.targets - held_out)
    result = Validated(model, held_out, variance, np.ones(len(rows), bool))
    physics = predictor.simulator if predictor.domain.simulated is not None else None
    learnt = grounds(result, merged.rows, kept, physics, present.variance)
    learnt["domain"] = replace(
        predictor.domain, plant=learnt["domain"].plant, histories=learnt["domain"].histories
    )
    noted = {
        "first_added": first_added,
        "steps": present.steps,
        "waiting": np.flatnonzero(waiting).tolist(),
        "untimed": np.flatnonzero(merged.untimed).tolist(),
        "level_from": int(np.flatnonzero(present.adjustment.any(axis=1)).max(initial=-1)) + 1,
    }
    updated = replace(predictor, **learnt, recipe=recipe | noted)
    has_moved = _has_moved(present, kept, tested) | [row is not None for row in trial.suspected]
    return Update(updated, merged, trial, tested, screened.set_aside, present.notes, has_moved, loaded.notes)


def _has_moved(present: Present, kept: Rows, tested: Rows) -> Array:
    """(outputs,) whether even the latest of the old results had to be brought to the present level."""
    is_old = np.isfinite(kept.targets) & np.isnan(tested.y)
    latest = len(kept) - 1 - is_old[::-1].argmax(axis=0)
    return present.adjustment[latest, np.arange(len(latest))] != 0


def _all_held_out(predictor: Predictor, merged: Merged, trial: Trial) -> tuple[Array, Array]:
    """(rows, outputs) for each label, the mean and the variance that a model without it stated."""
    assert predictor.rows
    learnt, variance = predictor.rows, np.full(predictor.held_out.shape, np.nan)
    if predictor.past_errors is not None:
        with np.errstate(all="ignore"):
            deviation = (learnt.targets[learnt.labelled] - predictor.held_out) / predictor.past_errors
        variance = predictor.intervals.stated_variance(deviation**2)
    # An older model has not kept its variances, so those at the new results stand in.
    usual = pd.DataFrame(trial.variance).median().fillna(pd.DataFrame(variance).median()).to_numpy()
    earlier = np.full((2, *learnt.y.shape), np.nan)
    earlier[:, learnt.labelled] = predictor.held_out, np.where(np.isfinite(variance), variance, usual)
    is_tried = merged.is_new | np.isfinite(trial.mean)
    mean, variance = np.where(is_tried, [trial.mean, trial.variance], earlier[:, merged.origin])
    return mean, variance


def _at_present_level(model: Model, rows: Rows, unseen_errors: Array) -> Model:
    """Errors that follow each other say where the next ones will lie. Those of one curve do not."""
    process = model.process
    if process.traits.whole_runs:
        return model
    order = np.argsort(history_clock(process, rows), kind="stable")
    latest = np.isin(np.arange(len(rows)), order[rows.labelled[order]][-LEVEL_RESULTS:])
    span, errors = reaching(process, rows, latest), np.full(rows.y.shape, np.nan)
    errors[span] = rows.targets[span] - model.belief(Question(rows[span], wanted=latest[span])).mean
    recent = order[latest[order]]
    offset = np.array([lasting_part(each[np.isfinite(each)]) for each in errors[recent].T])
    # A model errs less on labels that it has learnt, and in the same proportion less in their level.
    unseen, seen = (pd.DataFrame(np.abs(each[recent])).median() for each in (unseen_errors, errors))
    return Shifted(process, model, offset * (unseen / seen).fillna(1).clip(1, MOST_UNDERSTATED).to_numpy())
