"""Stage: score every model on the test rows, which decide nothing, and finish the champion."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simshot.data import split
from simshot.data.rows import Array, Rows, read_extra, read_rows, write_rows
from simshot.data.write import write_csv
from simshot.errors import SimshotError
from simshot.evaluation.domain import Domain, Region
from simshot.evaluation.metrics import interval_scores, scores
from simshot.evaluation.validation import Comparison, Validated
from simshot.models.average import AverageModel
from simshot.models.loss import aad_by_run
from simshot.predictor import storage
from simshot.predictor.predictor import Prediction, Predictor
from simshot.runtime.files import write_json
from simshot.runtime.progress import say
from simshot.simulators.loading import build_simulator
from simshot.stages import compute, layout
from simshot.stages.candidates import build_candidates, build_context, with_choices
from simshot.stages.job import Job
from simshot.support.bounds import TIME
from simshot.support.replay import named_inputs


def run(job: Job) -> None:
    process, about, champion = (
        job.process,
        job.read(layout.QUERY_ABOUT),
        job.read(layout.SELECTION)["champion"],
    )
    rows, test = (read_rows(job.out / name, process) for name in (layout.TRAIN, layout.TEST))
    tested = read_extra(job.out / layout.TEST, "tested")
    results: dict[str, Validated] = storage.load(job.out / layout.VALIDATED)

    predictor = _finish(job, results[champion], rows, test)
    predicted = {
        name: result.model.predict(test.keeping_labels(False))[tested] for name, result in results.items()
    }
    whole = predictor.predict_rows(test)
    prediction = Prediction(*(part[tested] for part in (whole.mean, whole.low, whole.high, whole.domain)))
    predicted[champion] = prediction.mean
    metrics = _metrics(job, test[tested], predicted, prediction)
    if predictor.bias_gains.any():
        corrected = predictor.predict_rows(test, correct_bias=True).mean[tested]
        metrics["test_bias_corrected"] = {champion: scores(process, test[tested], corrected)}
    evaluation = {
        "independent_samples": dict(
            zip(process.outputs, predictor.intervals.independent_samples, strict=True)
        ),
        "domain": pd.Series(prediction.domain).value_counts().to_dict(),
        "findings": _findings(results),
    }

    if about["refit"]:
        rows, results = test, _refit(job, results, test, about["folds"])
        predictor = _finish(job, results[champion], rows, test)
    if process.traits.whole_runs:
        evaluation["leave_one_run_out"] = _by_run(
            job, rows, {name: each.held_out for name, each in results.items()}
        )
        evaluation["test_by_run"] = _by_run(job, test[tested], predicted)

    with job.folder(layout.EVALUATE) as folder:
        write_json(folder / layout.EVALUATION.name, evaluation)
        storage.save(predictor, folder / layout.FINAL.name)
        write_rows(rows, process, folder / layout.FINAL_ROWS.name)
        columns = {
            f"{name}/{y}": p[:, i] for name, p in predicted.items() for i, y in enumerate(process.outputs)
        }
        pd.DataFrame(columns | prediction.columns(process)).to_parquet(folder / layout.TEST_PREDICTIONS.name)
    _write_tables(job, test[tested], prediction)
    write_json(job.out / layout.METRICS, metrics)
    for name, score in metrics["test"][champion].items():
        say(f"  {champion} on {score['rows']} test rows: RMSE {score['rmse']:.4g} in {process.label(name)}")


def _finish(job: Job, result: Validated, rows: Rows, test: Rows) -> Predictor:
    process, selection = job.process, job.read(layout.SELECTION)
    simulator = build_simulator(job.config.simulator) if "_target_" in job.config.simulator else None
    if simulator:
        simulator.check(named_inputs(process, test.x))
    labelled = np.flatnonzero(rows.labelled)
    known = rows[: labelled[-1] + 1] if process.traits.has_memory else rows[labelled]
    known = _from_start(known) if process.traits.time_is_input else known
    domain = Domain(Region.around(known.coordinates(process)))
    if selection["models"][selection["champion"]]["uses_simulator"]:
        domain = _with_support(job, domain)
    return Predictor.of(
        selection["champion"],
        [result.model, *result.fold_models],
        rows,
        result.held_out,
        domain,
        simulator=simulator,
        synthetic=job.read(layout.QUERY_ABOUT)["synthetic"],
    )


def _from_start(rows: Rows) -> Rows:
    """A measured point vouches for its curve from time zero."""
    return rows.followed_by(replace(rows, time=rows.time / 2)).followed_by(replace(rows, time=rows.time * 0))


def _with_support(job: Job, domain: Domain) -> Domain:
    process, about = job.process, job.read(layout.SUPPORT_ABOUT)
    support = read_rows(job.out / layout.SUPPORT_ROWS, process)
    box = np.array(
        [about["bounds"][name] for name in process.inputs + [TIME] * (process.traits.time_is_input)]
    ).T
    from_table = [process.inputs.index(name) for name in about.get("columns", [])]
    box[:, from_table] = support.x[:, from_table].min(axis=0), support.x[:, from_table].max(axis=0)
    # The plant's readings may be offset from the simulator's, and a move carries that offset along.
    readings = [process.inputs.index(name) for name in process.with_role("reading")]
    plant = domain.plant.box[:, readings]
    ends = np.vstack([box[:, readings], plant + np.outer([-1, 1], np.ptp(plant, axis=0) / 4)])
    box[:, readings] = ends.min(axis=0), ends.max(axis=0)
    cases = Region.around(support.x[:, from_table]) if from_table else None
    return replace(domain, simulated=box, cases=cases, case_columns=from_table)


def _refit(job: Job, results: dict[str, Validated], rows: Rows, folds: int) -> dict[str, Validated]:
    """The champion again, on all the rows. Curves are few, so every model is validated on all of them too."""
    champion = job.read(layout.SELECTION)["champion"]
    model = results[champion].model
    members = list(model.members) if isinstance(model, AverageModel) else [champion]
    entries = with_choices(job, build_candidates(job, build_context(job, rows)))
    names = [name for name in entries if name in (results if job.process.traits.whole_runs else members)]
    with compute.workers(job) as pool:
        fold = split.folds(job.process, rows, folds)
        comparison = Comparison.run(job.process, {name: entries[name] for name in names}, rows, fold, pool)
    for name in set(members) & comparison.failures.keys():
        raise SimshotError(
            f"{name} could not be fitted again with the held-out rows: {comparison.failures[name]}. "
            "Check the latest rows for wild values."
        )
    if isinstance(model, AverageModel):
        comparison.results[champion] = comparison.averaged(members, model.weights)
    return comparison.results


def _metrics(job: Job, test: Rows, predicted: dict[str, Array], prediction: Prediction) -> dict[str, Any]:
    process, selection = job.process, job.read(layout.SELECTION)
    champion, synthetic = selection["champion"], job.read(layout.QUERY_ABOUT)["synthetic"]
    metrics = {
        "champion": champion,
        "test": {name: scores(process, test, values) for name, values in predicted.items()},
        "validation": {name: model["scores"] for name, model in selection["models"].items()},
        "synthetic": synthetic,
    }
    for name, score in metrics["test"][champion].items():
        column = process.outputs.index(name)
        score |= interval_scores(
            test.targets[:, column], prediction.low[:, column], prediction.high[:, column]
        )
    noise_free = pd.read_parquet(job.out / layout.TEST).filter(regex="^_noise_free_").to_numpy()
    if noise_free.size:
        metrics["test_noise_free"] = {
            n: scores(process, replace(test, y=noise_free), p) for n, p in predicted.items()
        }
        metrics["noise_ceiling"] = scores(process, test, noise_free)  # what a perfect model would score
    return metrics


def _findings(results: dict[str, Validated]) -> list[dict[str, Any]]:
    tables: list[dict[str, Any]] = []
    for name, result in results.items():
        for table in result.model.findings():
            if not any(table["rows"] == other["rows"] for other in tables):
                tables.append(table | {"model": name})
    return tables


def _by_run(job: Job, rows: Rows, predicted: dict[str, Array]) -> dict[str, Any]:
    """{output: {model: {run: AAD}}}"""
    return {
        output: {
            name: aad_by_run(measured, values[:, column], rows.run_name) for name, values in predicted.items()
        }
        for column, (output, measured) in enumerate(zip(job.process.outputs, rows.targets.T, strict=True))
        if np.isfinite(measured).any()
    }


def _write_tables(job: Job, test: Rows, prediction: Prediction) -> None:
    process, dated = job.process, job.read(layout.QUERY_ABOUT)["dated"]
    time = (
        pd.to_datetime(test.time, unit="s").round("ms")
        if dated
        else test.time / process.seconds_per_time_unit
    )
    keys = {name: values for name, values in ((process.run, test.run_name), (process.time, time)) if name}
    measured = {f"{name}_measured": y for name, y in zip(process.outputs, test.y.T, strict=True)}
    write_csv(pd.DataFrame(keys | prediction.columns(process) | measured), job.out / layout.PREDICTIONS)
    row, output = np.nonzero(np.isfinite(test.targets - prediction.mean))
    parity = {"output": np.array(process.outputs)[output], "measured": test.y[row, output]}
    parity["predicted"] = prediction.mean[row, output]
    write_csv(pd.DataFrame(parity)[:: len(row) // 2000 + 1], job.out / layout.PLOTS / "parity.csv")
