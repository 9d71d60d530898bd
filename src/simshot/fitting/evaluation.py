"""Scoring every model on the test rows, which decide nothing, and finishing the champion."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting import split
from simshot.fitting.answers import answers
from simshot.fitting.finishing import finish
from simshot.fitting.metrics import scores
from simshot.fitting.query import Testing, screen_of
from simshot.fitting.refit import Trained, refit
from simshot.fitting.results import Results
from simshot.fitting.selection import Selection
from simshot.fitting.setup import Setup
from simshot.models.average import first_findings
from simshot.models.base import Model
from simshot.models.belief import Question
from simshot.models.loss import aad_by_output
from simshot.models.validated import ValidatedModel
from simshot.predictor.intervals import interval_scores
from simshot.predictor.prediction import Prediction
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.runtime.files import as_json
from simshot.runtime.words import count
from simshot.screening.screen import Screen, Screened
from simshot.simulators.replay import named_inputs

MOST_SUPPORT_ROWS = 2000  # kept in the results, which need only show their spread
TESTED_BEFORE = (
    "That shows only in the test rows, and the scores are of the fit before it learnt them. Only later "
    "results can test the final model: use `simshot check`."
)
LATEST_MEMORIES = 5  # more history than advice looks at


def evaluate(setup: Setup, trained: Trained) -> tuple[Predictor, Results]:
    """The predictor to ship, which has learnt the test rows too if simshot held them out itself."""
    process, query, selection = setup.process, trained.query, trained.selection
    champion, screen = selection.about["champion"], screen_of(setup.settings, query.training)
    screened = screen(query.testing.rows) if query.about["refit"] else None  # all the rows
    testing = _without_faults(screened, query.testing) if screened else query.testing
    rows, test = query.training.rows, testing.rows[testing.tested]
    predictor = finish(setup, selection, query.training, screen(rows).rows, trained)
    filled = predictor.filled(testing.rows)
    if setup.simulator:
        setup.simulator.check(named_inputs(process, filled.x))
    # The bias is corrected from earlier results too, so their rows are predicted as well.
    wanted = testing.tested | (testing.rows.labelled & predictor.bias_gains.any())
    belief = predictor.belief(Question(testing.rows, wanted=wanted))
    prediction = predictor.prediction(testing.rows, belief)[testing.tested]
    rivals = {name: result.model for name, result in selection.results.items() if name != champion}
    predicted = dict.fromkeys(selection.results, prediction.mean) | _predicted(rivals, filled, testing.tested)
    metrics = _metrics(process, trained, testing, predicted, prediction)
    if predictor.bias_gains.any():
        corrected = predictor.prediction(testing.rows, belief, correct_bias=True).mean[testing.tested]
        metrics["test_bias_corrected"] = {champion: scores(process, test, corrected)}
    evaluation = trust(predictor, prediction)
    for name, score in metrics["test"][champion].items():
        error = f"RMSE {score['rmse']:.4g} in {process.label(name)}"
        setup.progress.say(f"  {champion} on {count(score['rows'], 'test row')}: {error}")

    if screened:
        selection, training = refit(setup, trained, screened)
        rows = training.rows
        predictor = finish(setup, selection, training, screened.rows, trained)
    evaluation["findings"] = _findings(selection)
    setup.progress.say(*_unmatched(screen, rows))
    evaluation |= {key: selection.about[key] for key in ("set_aside", "drift")}
    if len(evaluation["drift"]) > len(trained.selection.about["drift"]):
        evaluation["drift"] = [*evaluation["drift"], TESTED_BEFORE]
    if process.traits.whole_runs:
        held_out = {name: each.held_out for name, each in selection.results.items()}
        evaluation["leave_one_run_out"] = aad_by_output(process, rows, held_out)
        evaluation["test_by_run"] = aad_by_output(process, test, predicted)

    support = trained.support.rows
    return predictor, Results(
        process=process,
        train=query.training.rows,
        test=test,
        latest=latest_rows(process, testing.rows),
        support=support and support[:: len(support) // MOST_SUPPORT_ROWS + 1],
        predictions=prediction.columns(process),
        rivals=predicted,
        query_about=query.about | {"test_labels": int((split.scorable(testing.rows) & testing.tested).sum())},
        support_about=as_json(trained.support.about),
        pretraining=trained.pretrained.study and _timeless(trained.pretrained.study),
        studies={name: _timeless(study) for name, study in trained.studies.items()},
        selection=as_json(trained.selection.about),
        evaluation=as_json(evaluation),
        metrics=as_json(metrics),
    )


def latest_rows(process: Process, rows: Rows) -> Rows:
    return rows[rows.runs[-1]][-LATEST_MEMORIES * process.history_rows :]


def champion_scores(process: Process, test: Rows, prediction: Prediction) -> dict[str, dict[str, float]]:
    """With those of its intervals."""
    found = scores(process, test, prediction.mean)
    for name, score in found.items():
        column = process.outputs.index(name)
        score |= interval_scores(
            test.targets[:, column], prediction.low[:, column], prediction.high[:, column]
        )
    return found


def trust(predictor: Predictor, prediction: Prediction) -> dict[str, Any]:
    """What its intervals rest on, and where the test rows lie."""
    process, samples = predictor.process, predictor.intervals.independent_samples
    return {
        "independent_samples": dict(zip(process.outputs, samples, strict=True)),
        "domain": Counter(prediction.domain),
        "departures": prediction.departures(process),
    }


def _predicted(models: Mapping[str, Model], rows: Rows, tested: Array) -> dict[str, Array]:
    # The folds' models need not be asked.
    models = {name: each.model if isinstance(each, ValidatedModel) else each for name, each in models.items()}
    return {
        name: np.full(rows.y[tested].shape, np.nan) if isinstance(found, str) else found.mean[tested]
        for name, found in answers(models, rows, tested).items()
    }


def _without_faults(screened: Screened, testing: Testing) -> Testing:
    """A typo among the latest rows says nothing of the model. The refit sets the same faults aside."""
    rows = testing.rows
    x = np.where(np.isnan(rows.x), np.nan, screened.blind.x)
    mended = (np.isfinite(x) & (x != rows.x)).any(axis=1)
    clean = replace(rows, x=x, y=screened.rows.y).keeping_labels(~(mended & testing.tested))
    any_left = np.isfinite(clean.targets[testing.tested]).any(axis=0)
    return replace(testing, rows=replace(clean, y=np.where(any_left, clean.y, rows.y)))


def _findings(selection: Selection) -> list[dict[str, Any]]:
    """The champion's tables. A hybrid's say what each run shows, so they are given whatever its weight."""
    champion, results = selection.about["champion"], selection.results
    hybrids = {name: each.model for name, each in results.items() if each.model.semi_empirical()}
    return first_findings({champion: results[champion].model} | hybrids)


def _unmatched(screen: Screen, rows: Rows) -> list[str]:
    faults = replace(screen, keep=())(rows).set_aside if screen.keep else []
    names = {each[key] for each in faults for key in ("name", "variable")}
    return [
        f"screening.keep: '{name}' names nothing that is set aside."
        for name in screen.keep
        if name not in names
    ]


def _metrics(
    process: Process,
    trained: Trained,
    testing: Testing,
    predicted: Mapping[str, Array],
    prediction: Prediction,
) -> dict[str, Any]:
    selection = trained.selection.about
    champion, test = selection["champion"], testing.rows[testing.tested]
    metrics = {
        "champion": champion,
        "test": {name: scores(process, test, values) for name, values in predicted.items()},
        "validation": {name: model["scores"] for name, model in selection["models"].items()},
        "synthetic": trained.query.about["synthetic"],
    }
    metrics["test"][champion] = champion_scores(process, test, prediction)
    if testing.noise_free is not None:
        truth = replace(test, y=testing.noise_free)
        metrics["test_noise_free"] = {name: scores(process, truth, each) for name, each in predicted.items()}
        metrics["noise_ceiling"] = scores(process, test, testing.noise_free)  # a perfect model's score
    return metrics


def _timeless(study: Mapping[str, Any]) -> dict[str, Any]:
    """Without the trials' clocks, so that the same fit always gives the same results."""
    trials = [trial | {"started": None, "seconds": None} for trial in study["trials"]]
    return as_json({**study, "trials": trials})
