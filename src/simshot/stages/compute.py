"""Shared by the stages that train: their workers, and studies that survive being killed."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock
from joblib import cpu_count

from simshot.config.project import TEMPLATE, lasting
from simshot.data.rows import Rows
from simshot.models.base import Candidate
from simshot.runtime.cluster import RayWorkers
from simshot.runtime.workers import local_workers
from simshot.stages import layout
from simshot.stages.job import Job, digest

MOST_WORKERS = 6  # a default pipeline has no more tasks at once
STUDIES = Path(".simshot/studies")  # in the project's folder


def workers(job: Job) -> AbstractContextManager[Executor]:
    """Where trials and folds run. Forked processes cannot share a GPU, so it gets one."""
    if job.config.workers.ray:
        return ray_workers([job])
    on_cpu = job.config.trainer.accelerator == "cpu" or not _has_gpu()
    return local_workers(job.config.workers.count or min(cpu_count(), MOST_WORKERS) if on_cpu else 1)


def ray_workers(jobs: Sequence[Job]) -> Executor:
    """Workers that have the code of every stage of these jobs."""
    settings = [job.read(layout.CONFIG) for job in jobs]
    entries = [entry for each in settings for entry in (each["simulator"], *each["candidates"].values())]
    targets = [entry["_target_"] for entry in entries if "_target_" in entry]
    pipeline = {"simshot/project/dvc.yaml": TEMPLATE / "dvc.yaml"}  # where a wheel has it
    return RayWorkers(str(jobs[0].config.workers.ray), jobs[0].root, targets, pipeline)


def _has_gpu() -> bool:
    import torch

    return torch.accelerator.is_available()


@contextmanager
def journal(job: Job, name: str, *identity: Any) -> Iterator[Path]:
    """The folder that keeps a study's finished work. Jobs that need one study take turns and share it."""
    search = job.config.search.model_dump(exclude={"trials"})  # more trials only add to a study
    key = digest(job.process.model_dump(exclude={"note", "file"}), job.config.seed, search, *identity)
    folder = lasting(job.root) / STUDIES / f"{name}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        yield folder


def search(
    job: Job, name: str, candidate: Candidate, split: tuple[Rows, Rows], folder: Path, pool: Executor
) -> dict[str, Any]:
    """{"trials": [...], "choice": {...}} of the candidate's study."""
    from simshot.search.study import Study, best_choice

    settings = job.config.search
    study = Study(name, candidate, *split, folder, settings.random_trials, settings.in_flight, settings.prune)
    trials = study.run(settings.trials, pool)
    return {"trials": [asdict(trial) for trial in trials], "choice": dict(best_choice(name, trials))}
