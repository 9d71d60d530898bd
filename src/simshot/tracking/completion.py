"""Completing a pipeline's run with its scores, files and model. Hold the store's lock."""

from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID
from mlflow.utils.validation import MAX_DATASET_NAME_SIZE

from simshot.errors import SimshotError
from simshot.predictor.folder import own_entries
from simshot.tracking import live, runs
from simshot.tracking.diary import Diary
from simshot.tracking.live import LiveRun
from simshot.tracking.record import RESULT, STAGE, WRITER, Part, Record, Run
from simshot.tracking.store import Store

MODEL_ARTIFACT = "model"


def log_once(client: MlflowClient, store: Store, record: Record, diary: Diary) -> str:
    """The id of the run that holds `record`: the diary's, unless an earlier one has the same result."""
    for old in runs.search(client, runs.tagged(WRITER, store.writer, "RUNNING")):
        runs.discard(client, old.info.run_id)
    live.close_left_behind(client, store)
    if not (holder := first_finished(client, RESULT, record.result)):
        holder = _complete(client, _own_run(client, store, record, diary), record)
    elif record.opening.given != holder and (record.opening.fills_given or live.run_of(client, diary)):
        own = _own_run(client, store, record, diary)
        runs.fill(client, own.run_id, replace(record.run, tags=record.run.tags | {"same_as": holder}))
        runs.end(client, own.run_id)
    diary.remove()
    return holder


def _own_run(client: MlflowClient, store: Store, record: Record, diary: Diary) -> LiveRun:
    """With all that the diary holds, which the recorder may not have got to."""
    diary.begin(record.opening)
    diary.add_stage("register")
    run = live.open_run(client, store, diary, even_if_repeat=True)
    if run and not record.opening.fills_given and RESULT in client.get_run(run.run_id).data.tags:
        runs.discard(client, run.run_id)  # a registration was killed in it, and parameters cannot be changed
        return _own_run(client, store, record, diary)
    if not (run and (story := diary.read())):
        raise SimshotError(f"'{diary.path}' cannot be written. Free some disk space, and run again.")
    run.catch_up(client, story)
    return run


def _complete(client: MlflowClient, run: LiveRun, record: Record) -> str:
    client.set_tag(run.run_id, RESULT, record.result, synchronous=True)
    tags = dict(record.run.tags)
    for name, part in record.parts.items():
        tags[f"hash.{name}"] = part.digest
        tags[f"made_by.{name}"] = _maker(client, run, name, part)
    runs.fill(client, run.run_id, replace(record.run, tags=tags))
    data = Dataset(record.source[:MAX_DATASET_NAME_SIZE], record.parts["train"].digest, "code", "{}")
    client.log_inputs(run.run_id, [DatasetInput(data)])
    for file in record.files:
        client.log_artifact(run.run_id, str(file))
    log_model(client, run.run_id, record.model)
    client.delete_tag(run.run_id, STAGE)
    runs.end(client, run.run_id)
    return run.run_id


def log_model(client: MlflowClient, run_id: str, folder: Path) -> None:
    for entry in own_entries(folder):  # the user's own files in that folder stay private
        place = PurePosixPath(MODEL_ARTIFACT, *entry.parts)
        if (source := folder / entry).is_dir():
            client.log_artifacts(run_id, str(source), str(place))
        else:
            client.log_artifact(run_id, str(source), str(place.parent))


def _maker(client: MlflowClient, run: LiveRun, name: str, part: Part) -> str:
    """The run that made the part. If no other did, this one gets whichever of its trials it lacks."""
    tag = f"hash.{name}"
    if earlier := runs.search(client, runs.tagged(tag, part.digest, "FINISHED")):
        return earlier[0].data.tags.get(f"made_by.{name}", earlier[0].info.run_id)
    lacks_some = any(trial.name not in run.trials for trial in part.trials)
    if lacks_some and (other := _parent_of_all(client, run.experiment, part.trials)):
        return other
    run.add_trials(client, part.trials)
    return run.run_id


def _parent_of_all(client: MlflowClient, experiment: str, trials: list[Run]) -> str | None:
    """A run that has not finished may have them: one that shares the study, or one that failed after it."""
    wanted = {(trial.name, runs.milliseconds(trial.started)) for trial in trials}
    starts = sorted(start for _, start in wanted)
    period = f"attributes.start_time >= {starts[0]} AND attributes.start_time <= {starts[-1]}"
    parents = Counter(
        found.data.tags.get(MLFLOW_PARENT_RUN_ID)
        for found in runs.search(client, period, experiment)
        if (found.info.run_name, found.info.start_time) in wanted
    )
    return next((parent for parent, count in parents.items() if count == len(wanted)), None)


def first_finished(client: MlflowClient, tag: str, value: str) -> str | None:
    return next((run.info.run_id for run in runs.search(client, runs.tagged(tag, value, "FINISHED"))), None)
