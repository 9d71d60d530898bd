"""Keeping a pipeline's diary, from which the recorder shows it in MLflow as it goes."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from simshot.errors import SimshotError
from simshot.runtime.digests import digest
from simshot.runtime.progress import Progress
from simshot.stages import records
from simshot.stages.job import Job
from simshot.tracking.diary import Diary
from simshot.tracking.launching import report_ending, start_recorder
from simshot.tracking.owner import Owner
from simshot.tracking.record import Run
from simshot.tracking.store import Store

LONGEST_REASON = 2000


@dataclass(frozen=True)
class TellingTrials(Progress):
    tell: Callable[[Run], None]

    def trial_ended(self, study: str, trial: dict[str, Any]) -> None:
        self.tell(records.trial_run(study, trial))


def diary_of(job: Job) -> Diary:
    """The same in every stage of one pipeline, whichever process runs it."""
    return Owner.here(Store.of(job.root)).diary(digest(records.identity(job), str(job.out.resolve())))


@contextmanager
def watching(job: Job, stage: str) -> Iterator[Progress]:
    """Tell the diary of a stage. The first that does any work opens the run.

    `configure` and `register` do not: DVC always runs them, and a run is known by what `configure` writes.
    """
    if stage == "configure":
        yield Progress()
        return
    diary = diary_of(job)
    with ending_on_error(job):
        if stage != "register":
            with suppress(OSError):  # training does not depend on it, and `register` reports a lasting fault
                if not diary.size:
                    diary.begin(records.opening(job))
                start_recorder(Store.of(job.root), diary)
        diary.add_stage(stage)
        yield TellingTrials(diary.add_trial)


@contextmanager
def ending_on_error(job: Job) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        end(job, error)
        raise


def end(job: Job, error: BaseException) -> None:
    """Have the job's run show why it stopped, if it is open."""
    if (diary := diary_of(job)).size:
        status, reason = _explained(error)
        diary.end(status, reason[:LONGEST_REASON])
        with suppress(OSError):
            report_ending(Store.of(job.root), diary)


def _explained(error: BaseException) -> tuple[str, str]:
    """MLflow's status for it, and the reason."""
    if isinstance(error, KeyboardInterrupt):
        return "KILLED", "It was interrupted by Ctrl-C."
    if isinstance(error, SystemExit) and error.code == 128 + signal.SIGTERM:
        return "KILLED", "It was stopped by SIGTERM."
    return "FAILED", str(error) if isinstance(error, SimshotError) else f"{type(error).__name__}: {error}"
