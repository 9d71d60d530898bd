"""Writing a pipeline's run tree. Its parent is marked finished last, so a finished tree is a whole one."""

import os
import time
from dataclasses import replace
from itertools import count

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag
from mlflow.entities import Run as StoredRun
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME
from mlflow.utils.validation import MAX_DATASET_NAME_SIZE, MAX_PARAM_VAL_LENGTH

from simshot.tracking.paging import every
from simshot.tracking.record import RESULT, WRITER, Record, Run, as_text
from simshot.tracking.store import Store

MODEL_ARTIFACT = "model"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # or the page opens on LLM traces
SOURCE_TAGS = {"mlflow.source.name": "simshot", "mlflow.source.type": "LOCAL"}


def log_once(client: MlflowClient, store: Store, record: Record) -> str:
    """The id of the run that holds `record`, which is logged unless it was before. Hold the store's lock."""
    _discard_unfinished(client, store.writer)
    earlier = _finished(client, RESULT, record.result)
    given = os.environ.get("MLFLOW_RUN_ID")  # `mlflow run` has made a run already
    if not earlier:
        return _log_tree(client, store, record, given)
    if given and not record.in_sweep and given != earlier.info.run_id:
        _fill(client, given, replace(record.run, tags=record.run.tags | {"same_as": earlier.info.run_id}))
    return earlier.info.run_id


def _log_tree(client: MlflowClient, store: Store, record: Record, given: str | None) -> str:
    run, marks = record.run, {WRITER: store.writer}
    experiment = client.get_run(given).info.experiment_id if given else _experiment(client, store, record)
    if given and not record.in_sweep:
        parent = given
    else:
        nesting = {MLFLOW_PARENT_RUN_ID: given} if given else {}
        parent = _start(client, experiment, run, marks | SOURCE_TAGS | nesting)

    tags = run.tags | marks | {RESULT: record.result}
    trials: list[Run] = []
    for name, part in record.parts.items():
        earlier = _finished(client, f"hash.{name}", part.digest)
        tags[f"hash.{name}"] = part.digest
        tags[f"made_by.{name}"] = earlier.info.run_id if earlier else parent
        trials += [] if earlier else part.trials
    _fill(client, parent, replace(run, tags=tags))
    data = Dataset(record.source[:MAX_DATASET_NAME_SIZE], record.parts["train"].digest, "code", "{}")
    client.log_inputs(parent, [DatasetInput(data)])
    for trial in trials:
        child = _start(client, experiment, trial, marks | {MLFLOW_PARENT_RUN_ID: parent})
        _fill(client, child, trial)
        client.set_terminated(child, trial.status, _milliseconds(trial.ended))
    for file in record.files:
        client.log_artifact(parent, str(file))
    client.log_artifacts(parent, str(record.model), MODEL_ARTIFACT)
    client.set_terminated(parent)
    return parent


def _start(client: MlflowClient, experiment: str, run: Run, tags: dict[str, str]) -> str:
    return client.create_run(experiment, _milliseconds(run.started), tags, run.name).info.run_id


def _fill(client: MlflowClient, run_id: str, run: Run) -> None:
    """One call, which the client splits into batches of the size that MLflow allows."""
    at = _milliseconds(run.ended)
    client.log_batch(
        run_id,
        [Metric(name, value, at, step) for name, curve in run.metrics.items() for step, value in curve],
        [Param(name, as_text(value)[:MAX_PARAM_VAL_LENGTH]) for name, value in run.params.items()],
        [RunTag(name, text) for name, text in (run.tags | {MLFLOW_RUN_NAME: run.name}).items()],
        synchronous=True,
    )


def _experiment(client: MlflowClient, store: Store, record: Record) -> str:
    """The process's experiment. A deleted one keeps its name, so its successor gets a number."""
    names = (record.process + f" ({number})" * (number > 1) for number in count(1))
    while experiment := client.get_experiment_by_name(name := next(names)):
        if experiment.lifecycle_stage == "active":
            return experiment.experiment_id
    location = None if store.is_server else (store.artifacts / name).as_uri()
    return client.create_experiment(name, location, EXPERIMENT_TAGS)


def _discard_unfinished(client: MlflowClient, writer: str) -> None:
    """Remove what a killed registration left. The parent goes last, in case this is killed too."""
    for parent in _search(client, f"tags.`{WRITER}` = '{writer}' AND attributes.status = 'RUNNING'"):
        children = _search(client, f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{parent.info.run_id}'")
        for run_id in [run.info.run_id for run in (*children, parent)]:
            if client.get_run(run_id).info.lifecycle_stage == "active":
                client.set_terminated(run_id, "KILLED")
                client.delete_run(run_id)


def _finished(client: MlflowClient, tag: str, digest: str) -> StoredRun | None:
    """The first finished run with this hash."""
    return next(iter(_search(client, f"tags.`{tag}` = '{digest}' AND attributes.status = 'FINISHED'")), None)


def _search(client: MlflowClient, condition: str) -> list[StoredRun]:
    """In every experiment, since `mlflow run` chooses its own. Oldest first."""
    experiments = [experiment.experiment_id for experiment in every(client.search_experiments)]
    return list(every(client.search_runs, experiments, condition, order_by=["attributes.end_time ASC"]))


def _milliseconds(seconds: float | None) -> int:
    return int(1000 * (seconds or time.time()))
