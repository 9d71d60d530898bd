"""Scoring every model on the test rows, which decide nothing, and finishing the champion."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.fitting import split
from simshot.fitting.candidates import build_candidates, with_choices
from simshot.fitting.finishing import finish
from simshot.fitting.metrics import interval_scores, scores
from simshot.fitting.pretraining import Pretrained
from simshot.fitting.query import Query
from simshot.fitting.results import Results
from simshot.fitting.selection import Selection
from simshot.fitting.setup import Setup
from simshot.fitting.support import Support
from simshot.fitting.validation import Comparison, Validated
from simshot.models.average import AverageModel
from simshot.models.loss import aad_by_run
from simshot.predictor.predictor import Prediction, Predictor
from simshot.process import Process
from simshot.runtime.files import as_json
from simshot.simulators.replay import named_inputs

MOST_SUPPORT_ROWS = 2000  # kept in the results, which need only show their spread
LATEST_MEMORIES = 5  # more history than advice looks at


@dataclass(frozen=True)
class Trained:
    """What the earlier steps made."""

    query: Query
    support: Support
    pretrained: Pretrained
    studies: dict[str, Any]
    selection: Selection


def evaluate(setup: Setup, trained: Trained) -> tuple[Predictor, Results]:
    """The predictor to ship, which has learnt the test rows too if simshot held them out itself."""
    process, query, selection = setup.process, trained.query, trained.selection
    champion, testing = selection.about["champion"], query.testing
    rows, test = query.training.rows, testing.rows[testing.tested]
    if setup.simulator:
        setup.simulator.check(named_inputs(process, testing.rows.x))

    predictor = finish(setup, selection, rows, trained.support, query.about)
    prediction = predictor.predict_rows(testing.rows)[testing.tested]
    blind = testing.rows.keeping_labels(False)
    predicted = {
        name: prediction.mean if name == champion else result.model.predict(blind)[testing.tested]
        for name, result in selection.results.items()
    }
    metrics = _metrics(process, trained, predicted, prediction)
    if predictor.bias_gains.any():
        corrected = predictor.predict_rows(testing.rows, correct_bias=True).mean[testing.tested]
        metrics["test_bias_corrected"] = {champion: scores(process, test, corrected)}
    samples = predictor.intervals.independent_samples
    evaluation = {
        "independent_samples": dict(zip(process.outputs, samples, strict=True)),
        "domain": Counter(prediction.domain),
        "findings": _findings(selection.results),
    }
    for name, score in metrics["test"][champion].items():
        error = f"RMSE {score['rmse']:.4g} in {process.label(name)}"
        setup.progress.say(f"  {champion} on {score['rows']} test rows: {error}")

    if query.about["refit"]:
        rows, selection = testing.rows, _refit(setup, trained)
        predictor = finish(setup, selection, rows, trained.support, query.about)
    if process.traits.whole_runs:
        held_out = {name: each.held_out for name, each in selection.results.items()}
        evaluation["leave_one_run_out"] = _by_run(process, rows, held_out)
        evaluation["test_by_run"] = _by_run(process, test, predicted)

    support = trained.support.rows
    return predictor, Results(
        process=process,
        train=query.training.rows,
        test=test,
        latest=testing.rows[testing.rows.runs[-1]][-LATEST_MEMORIES * process.history_rows :],
        support=support and support[:: len(support) // MOST_SUPPORT_ROWS + 1],
        predictions=prediction.columns(process),
        rivals=predicted,
        query_about=query.about,
        support_about=as_json(trained.support.about),
        pretraining=trained.pretrained.study and _timeless(trained.pretrained.study),
        studies={name: _timeless(study) for name, study in trained.studies.items()},
        selection=as_json(trained.selection.about),
        evaluation=as_json(evaluation),
        metrics=as_json(metrics),
    )


def _refit(setup: Setup, trained: Trained) -> Selection:
    """The champion again, on all the rows. Curves are few, so every model is validated on all of them too."""
    process, selection, rows = setup.process, trained.selection, trained.query.testing.rows
    champion = selection.about["champion"]
    model = selection.results[champion].model
    members = list(model.members) if isinstance(model, AverageModel) else [champion]
    candidates = build_candidates(setup, rows, trained.support.about["bounds"], trained.pretrained.network)
    wanted = selection.results if process.traits.whole_runs else members
    entries = {
        name: each
        for name, each in with_choices(setup, candidates, trained.studies).items()
        if name in wanted
    }
    fold = split.folds(process, rows, trained.query.about["folds"])
    with setup.workers() as pool:
        comparison = Comparison.run(process, entries, rows, fold, pool, setup.progress)
    for name in set(members) & comparison.failures.keys():
        raise SimshotError(
            f"{name} could not be fitted again with the held-out rows: {comparison.failures[name]}. "
            "Check the latest rows for wild values."
        )
    if isinstance(model, AverageModel):
        comparison.results[champion] = comparison.averaged(members, model.weights)
    return replace(selection, results=comparison.results)


def _metrics(
    process: Process, trained: Trained, predicted: Mapping[str, Array], prediction: Prediction
) -> dict[str, Any]:
    selection, testing = trained.selection.about, trained.query.testing
    champion, test = selection["champion"], testing.rows[testing.tested]
    metrics = {
        "champion": champion,
        "test": {name: scores(process, test, values) for name, values in predicted.items()},
        "validation": {name: model["scores"] for name, model in selection["models"].items()},
        "synthetic": trained.query.about["synthetic"],
    }
    for name, score in metrics["test"][champion].items():
        column = process.outputs.index(name)
        ends = prediction.low[:, column], prediction.high[:, column]
        score |= interval_scores(test.targets[:, column], *ends)
    if testing.noise_free is not None:
        truth = replace(test, y=testing.noise_free)
        metrics["test_noise_free"] = {name: scores(process, truth, each) for name, each in predicted.items()}
        metrics["noise_ceiling"] = scores(process, test, testing.noise_free)  # a perfect model's score
    return metrics


def _findings(results: dict[str, Validated]) -> list[dict[str, Any]]:
    tables: list[dict[str, Any]] = []
    for name, result in results.items():
        for table in result.model.findings():
            if not any(table["rows"] == other["rows"] for other in tables):
                tables.append(table | {"model": name})
    return tables


def _by_run(process: Process, rows: Rows, predicted: dict[str, Array]) -> dict[str, Any]:
    """{output: {model: {run: AAD}}}"""
    return {
        output: {
            name: aad_by_run(measured, values[:, column], rows.run_name) for name, values in predicted.items()
        }
        for column, (output, measured) in enumerate(zip(process.outputs, rows.targets.T, strict=True))
        if np.isfinite(measured).any()
    }


def _timeless(study: Mapping[str, Any]) -> dict[str, Any]:
    """Without the trials' clocks, so that the same fit always gives the same results."""
    trials = [trial | {"started": None, "seconds": None} for trial in study["trials"]]
    return as_json({**study, "trials": trials})
