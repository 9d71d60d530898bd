"""A pipeline's run while it is under way, as its diary tells it. Hold the store's lock for all of this."""

from dataclasses import dataclass, replace
from typing import Self

from mlflow import MlflowClient
from mlflow.entities import Run as StoredRun
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from simshot.tracking import runs
from simshot.tracking.diary import Diary, Story
from simshot.tracking.owner import left_behind
from simshot.tracking.record import DIARY, FAILURE, JOB, RESUMED_AFTER, STAGE, VANISHED, Opening, Run
from simshot.tracking.store import Store

# Such as for a run that has been deleted. That diary must not stand in the way of every later pipeline.
NEVER_ACCEPTED = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "INVALID_STATE")
SOURCE_TAGS = {"mlflow.source.name": "simshot", "mlflow.source.type": "LOCAL"}


@dataclass
class LiveRun:
    run_id: str
    experiment: str
    trials: set[str]  # the names of those that it has in full
    half_logged: dict[str, str]  # the ids of those whose writer was killed, by name

    @classmethod
    def of(cls, client: MlflowClient, run: StoredRun) -> Self:
        children = [child.info for child in runs.children(client, run)]
        half_logged = {child.run_name: child.run_id for child in children if child.status == "RUNNING"}
        whole = {child.run_name for child in children} - half_logged.keys()
        return cls(run.info.run_id, run.info.experiment_id, whole, half_logged)

    def catch_up(self, client: MlflowClient, story: Story) -> None:
        self.add_trials(client, story.trials)
        if story.stage:
            client.set_tag(self.run_id, STAGE, story.stage, synchronous=True)

    def add_trials(self, client: MlflowClient, trials: list[Run]) -> None:
        for trial in trials:
            if trial.name not in self.trials:
                child = self.half_logged.pop(trial.name, None) or runs.start(
                    client, self.experiment, trial, {MLFLOW_PARENT_RUN_ID: self.run_id}
                )
                runs.fill(client, child, trial)
                runs.end(client, child, trial.status, trial.ended)
                self.trials.add(trial.name)


def run_of(client: MlflowClient, diary: Diary) -> StoredRun | None:
    return next(iter(runs.search(client, runs.tagged(DIARY, diary.name))), None)


def open_run(
    client: MlflowClient, store: Store, diary: Diary, even_if_repeat: bool = False
) -> LiveRun | None:
    """The diary's run, opened if need be. A job that has been finished before gets none by default."""
    if not (story := diary.read()):
        return None
    if run := run_of(client, diary):
        return LiveRun.of(client, run)
    opening = story.opening
    earlier = runs.search(client, runs.tagged(JOB, opening.job))
    is_repeat = any(run.info.status == "FINISHED" for run in earlier)
    if is_repeat and not (even_if_repeat or opening.fills_given):
        return None
    # A run that is RUNNING belongs to another job, whatever its settings.
    stopped = [run for run in earlier if run.info.status in ("FAILED", "KILLED")]
    marks = {JOB: opening.job, DIARY: diary.name}
    if opening.given and opening.fills_given:
        run_id = opening.given
    elif stopped and not opening.given:
        run_id = _resume(client, stopped[-1], diary)
    else:
        run_id = _start(client, store, opening, marks)
    runs.fill(client, run_id, replace(opening.run, tags=opening.run.tags | marks))
    return LiveRun.of(client, client.get_run(run_id))


def _start(client: MlflowClient, store: Store, opening: Opening, marks: dict[str, str]) -> str:
    if opening.given:
        experiment = client.get_run(opening.given).info.experiment_id
        marks = marks | {MLFLOW_PARENT_RUN_ID: opening.given}
    else:
        experiment = runs.experiment_of(client, store, opening.process)
    return runs.start(client, experiment, opening.run, marks | SOURCE_TAGS)


def _resume(client: MlflowClient, run: StoredRun, diary: Diary) -> str:
    """The same command goes on in the same run, which has its earlier trials."""
    run_id = run.info.run_id
    client.set_tag(run_id, DIARY, diary.name, synchronous=True)
    client.update_run(run_id, "RUNNING")
    if reason := run.data.tags.get(FAILURE):
        client.set_tag(run_id, RESUMED_AFTER, reason, synchronous=True)
        client.delete_tag(run_id, FAILURE)
    return run_id


def close_left_behind(client: MlflowClient, store: Store) -> None:
    """Show each pipeline of this project that has failed or was killed as such, with its trials."""
    for diary in left_behind(store):
        diary.end(*VANISHED)  # which counts only if it has no ending yet
        try:
            if (story := diary.read()) and (run := open_run(client, store, diary, even_if_repeat=True)):
                _close(client, run, story)
        except MlflowException as error:
            if error.error_code not in NEVER_ACCEPTED:
                raise
        diary.remove()


def _close(client: MlflowClient, run: LiveRun, story: Story) -> None:
    if client.get_run(run.run_id).info.status == "FINISHED":  # it was stopped just after that
        return
    run.catch_up(client, story)
    for child in run.half_logged.values():
        runs.discard(client, child)
    status, reason, ended = story.ending or (*VANISHED, None)
    client.set_tag(run.run_id, FAILURE, reason, synchronous=True)
    runs.end(client, run.run_id, status, ended)
