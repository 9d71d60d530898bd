"""Finding and writing MLflow's runs."""

import time
from itertools import count

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.entities import Run as StoredRun
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

from simshot.tracking.paging import every
from simshot.tracking.record import Run, as_text
from simshot.tracking.store import Store

EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # or the page opens on LLM traces


def tagged(tag: str, value: str, status: str | None = None) -> str:
    """A condition for `search`."""
    return f"tags.`{tag}` = '{value}'" + (f" AND attributes.status = '{status}'" if status else "")


def search(client: MlflowClient, condition: str, experiment: str | None = None) -> list[StoredRun]:
    """Oldest first. By default in every experiment, since `mlflow run` chooses its own."""
    places = [experiment] if experiment else [each.experiment_id for each in every(client.search_experiments)]
    return list(every(client.search_runs, places, condition, order_by=["attributes.end_time ASC"]))


def children(client: MlflowClient, parent: StoredRun) -> list[StoredRun]:
    return search(client, tagged(MLFLOW_PARENT_RUN_ID, parent.info.run_id), parent.info.experiment_id)


def experiment_of(client: MlflowClient, store: Store, process: str) -> str:
    """The process's experiment. A deleted one keeps its name, so its successor gets a number."""
    names = (process + f" ({number})" * (number > 1) for number in count(1))
    while experiment := client.get_experiment_by_name(name := next(names)):
        if experiment.lifecycle_stage == "active":
            return experiment.experiment_id
    location = None if store.is_server else (store.artifacts / name).as_uri()
    try:
        return client.create_experiment(name, location, EXPERIMENT_TAGS)
    except MlflowException:
        if experiment := client.get_experiment_by_name(name):  # another machine was quicker
            return experiment.experiment_id
        raise


def start(client: MlflowClient, experiment: str, run: Run, tags: dict[str, str]) -> str:
    return client.create_run(experiment, milliseconds(run.started), tags, run.name).info.run_id


def fill(client: MlflowClient, run_id: str, run: Run) -> None:
    """One call, which the client splits into batches of the size that MLflow allows."""
    at = milliseconds(run.ended)
    client.log_batch(
        run_id,
        [Metric(name, value, at, step) for name, curve in run.metrics.items() for step, value in curve],
        [Param(name, as_text(value)[:MAX_PARAM_VAL_LENGTH]) for name, value in run.params.items()],
        [RunTag(name, text) for name, text in (run.tags | {MLFLOW_RUN_NAME: run.name}).items()],
        synchronous=True,
    )


def end(client: MlflowClient, run_id: str, status: str = "FINISHED", ended: float | None = None) -> None:
    client.set_terminated(run_id, status, milliseconds(ended))


def discard(client: MlflowClient, run_id: str) -> None:
    """Delete a run that was left half written. It goes after its children, in case this is killed too."""
    run = client.get_run(run_id)
    if run.info.lifecycle_stage == "active":
        for each in (*children(client, run), run):
            if each.info.status == "RUNNING":
                end(client, each.info.run_id, "KILLED")
            client.delete_run(each.info.run_id)


def milliseconds(seconds: float | None) -> int:
    return int(1000 * (seconds or time.time()))
