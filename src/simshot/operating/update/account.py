"""What an update tells: in words, and as the results from which scores and the report are made."""

from dataclasses import replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting.claims import CONSTANT
from simshot.fitting.evaluation import champion_scores, latest_rows, trust
from simshot.fitting.metrics import scores
from simshot.fitting.selection import set_aside_notes
from simshot.fitting.split import scorable
from simshot.models.average import first_findings
from simshot.models.belief import Belief, Question
from simshot.models.loss import aad_by_output
from simshot.operating.update.update import Update
from simshot.operating.update.waiting import described
from simshot.predictor.news import named_row
from simshot.predictor.prediction import MOST_NAMED
from simshot.predictor.predictor import Predictor
from simshot.runtime.files import as_json
from simshot.runtime.words import agreeing, count

WORTH_TELLING = 0.05  # a change in a parameter, as a share of it
FEWEST_TESTED = 5  # rows; with fewer, the earlier scores stay


def account(results: dict[str, Any] | None, before: Predictor, update: Update) -> list[str]:
    merged, after = update.merged, update.predictor
    learnt = f"Learnt {count(np.isfinite(update.tested.targets).sum(), 'new result')}."
    lines = [*update.notes, f"{learnt} The model now holds {len(after.held_out):,} measured rows."]
    lines += _replaced(before, update) + _replicated(before, update) + set_aside_notes(update.set_aside)
    lines += [
        "Not learnt yet: {variable} {where} {cause}. If it is a mistake, correct it.".format(**each)
        for each in described(after, update.trial.doubted & merged.is_new)
    ]
    new, known = _changes(results, update)
    if not new:
        return [*lines, f"No {'new ' * bool(known)}step or slow drift was found."]
    return lines + new + _moved_parameters(before, after)


def _replaced(before: Predictor, update: Update) -> list[str]:
    assert before.rows
    merged, places, lines = update.merged, np.argwhere(update.merged.is_corrected), []
    for row, output in places[-MOST_NAMED:]:
        was, value = before.rows.y[merged.origin[row], output], merged.rows.y[row, output]
        how = "has other inputs now" if np.isclose(was, value) else f"was {was:g}, and is now {value:g}"
        where = named_row(update.predictor, merged.rows, row)
        lines.append(f"Taken as a correction: {before.process.outputs[output]} at {where} {how}.")
    more = len(places) - MOST_NAMED
    return lines + [f"So {agreeing(more, 'was', 'were')} {count(more, 'earlier result')}."] * (more > 0)


def _replicated(before: Predictor, update: Update) -> list[str]:
    assert before.rows
    if not len(rows := update.merged.replicated):
        return []
    where = ", ".join(named_row(before, before.rows, row) for row in rows[-MOST_NAMED:])
    more = f" and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    return [
        f"Taken as a replicate, so the old result stays too: {where}{more}. To replace a result, "
        "update the old model with the whole file, corrected."
    ]


def _changes(results: dict[str, Any] | None, update: Update) -> tuple[list[str], list[str]]:
    """Those that are new, and those that the old model had already found. Each output's are in order."""
    evaluation, new = results["evaluation"] if results else {}, []
    told = evaluation.get("drift", []) + evaluation.get("known_drift", [])
    for name, has_moved in zip(update.predictor.process.outputs, update.has_moved, strict=True):
        openings = f"{name} stepped ", f"{name} has drifted "
        earlier, own = (
            [each for each in notes if each.startswith(openings)] for notes in (told, update.drift)
        )
        new += own[len(earlier) :] or (own[-1:] if has_moved else [])
    return new, [each for each in update.drift if each not in new]


def _moved_parameters(before: Predictor, after: Predictor) -> list[str]:
    old, new = before.model.calibrated(), after.model.calibrated()
    if not (old and new):
        return []
    return [
        f"{name} is now {value.item():.3g}, and was {was.item():.3g}."
        for name, was in old.parameters.items()
        if abs((value := new.parameters[name]) - was) > WORTH_TELLING * abs(was)
        and new.estimates[name]["determined"]
    ]


def updated_results(results: dict[str, Any], before: Predictor, update: Update) -> dict[str, Any]:
    """The fields of `Results`. The new results are the test rows, if they are enough."""
    after, is_tested = update.predictor, scorable(update.tested).sum() >= FEWEST_TESTED
    assert after.rows
    how = "This model was updated. " + (
        "Its test rows are the results of its latest update, as it predicted them before it learnt them."
        if is_tested
        else "Its latest update brought too few results to test it, so its scores are from before that."
    )
    is_corrected = np.nan_to_num(update.trial.moved).any()
    if is_tested and is_corrected:
        how += (
            " They showed a drift, so from then on each prediction was corrected by what the other new "
            "results say of it. Only later results can test the updated model itself: use `simshot check`."
        )
    findings = first_findings({after.name: after.model})
    new, known = _changes(results, update)
    set_aside = [*update.set_aside, *described(after, after.waiting)]
    found = {"set_aside": set_aside, "drift": new, "known_drift": known, "findings": findings}
    test = "earlier" if not is_tested else "corrected" if is_corrected else "unseen"
    results = results | {
        "latest": latest_rows(after.process, after.rows[~after.untimed]),
        "query_about": results["query_about"] | {"notes": [how, *update.notes], "update_test": test},
        "evaluation": results["evaluation"] | as_json(found),
    }
    return _tested_anew(results, before, update) if is_tested else results


def _tested_anew(results: dict[str, Any], before: Predictor, update: Update) -> dict[str, Any]:
    """Only the champion, its members and a constant were kept, so the other models drop out."""
    assert before.rows
    process, champion, trial, tested = before.process, before.name, update.trial, scorable(update.tested)
    rows, test, selection = update.tested, update.tested[tested], results["selection"]
    stated = before.widened(Belief.of(trial.mean, trial.variance), Question(rows))
    prediction = before.prediction(rows, stated)[tested]
    rivals = _rivals(before.rows, update, tested) | {champion: prediction.mean}
    rivals = {name: values for name, values in rivals.items() if name in selection["models"]}
    metrics = {
        "champion": champion,
        "test": {name: scores(process, test, values) for name, values in rivals.items()},
        "validation": {name: results["metrics"]["validation"][name] for name in rivals},
        "synthetic": results["metrics"]["synthetic"],
    }
    metrics["test"][champion] = champion_scores(process, test, prediction)
    evaluation = trust(update.predictor, prediction)
    if process.traits.whole_runs:
        evaluation["test_by_run"] = aad_by_output(process, test, rivals)
    claims = {
        about: claim if claim and {claim["first"], claim["second"]} <= rivals.keys() else None
        for about, claim in selection["claims"].items()
    }
    kept = {"models": {name: selection["models"][name] for name in rivals}, "claims": claims}
    counts = {"train_labels": int(before.rows.labelled.sum()), "test_labels": len(test)}
    return results | {
        "train": before.rows,
        "test": replace(test, given=np.full(test.y.shape, np.nan), y=test.targets),
        "predictions": prediction.columns(process),
        "rivals": rivals,
        "query_about": results["query_about"] | counts | {"held_out": True, "refit": True},
        "selection": selection | kept | {"learning_curve": None},
        "evaluation": results["evaluation"] | as_json(evaluation),
        "metrics": as_json(metrics),
    }


def _rivals(learnt: Rows, update: Update, tested: Array) -> dict[str, Array]:
    """Each gets the same correction for a drift as the champion."""
    constant = np.ma.masked_invalid(learnt.y).mean(axis=0).filled(np.nan)
    means = {CONSTANT: constant} | update.trial.members
    return {name: (mean + update.trial.moved)[tested] for name, mean in means.items()}
