"""What the stages give the steps of a fit: the simulator, workers and journals."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, chdir
from functools import partial

from simshot.config.project import TEMPLATE
from simshot.fitting.setup import Setup
from simshot.predictor import storage
from simshot.runtime.cluster import RayWorkers
from simshot.runtime.workers import local_workers, worker_count
from simshot.simulators.base import Simulator
from simshot.simulators.columns import Columns
from simshot.simulators.loading import build_simulator
from simshot.simulators.sources import named_code, project_files
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.stages.journals import ProjectJournals


def setup(job: Job) -> Setup:
    """With the emulator, if the stage `support` made one."""
    if not hasattr(job.config, "simulator"):  # pretraining may not read that section
        return _setup(job, None)
    if (emulator := job.out / layout.EMULATOR).is_dir():
        return _setup(job, storage.load(emulator))
    return setup_with_simulator(job)


def setup_with_simulator(job: Job) -> Setup:
    wanted = job.config.simulator
    with chdir(job.root):  # which its paths are relative to
        simulator = build_simulator(wanted) if "_target_" in wanted else Columns.of(job.process)
    return _setup(job, simulator)


def _setup(job: Job, simulator: Simulator | None) -> Setup:
    return Setup(job.config, simulator, partial(workers, job), ProjectJournals(job), job.progress)


def workers(job: Job) -> AbstractContextManager[Executor]:
    """Where trials and folds run."""
    if job.config.workers.ray:
        return ray_workers([job])
    return local_workers(worker_count(job.config.workers.count, job.config.trainer.accelerator))


def ray_workers(jobs: Sequence[Job]) -> Executor:
    """Workers that have the code of every stage of these jobs."""
    settings = [job.read(layout.CONFIG) for job in jobs]
    entries = [entry for each in settings for entry in each["candidates"].values()]
    targets = [entry["_target_"] for entry in entries if "_target_" in entry]
    files = {"simshot/project/dvc.yaml": TEMPLATE / "dvc.yaml"}  # where a wheel has it
    for each in settings:
        targets += named_code(each["simulator"])
        files |= project_files(each["simulator"], jobs[0].root)
    return RayWorkers(str(jobs[0].config.workers.ray), jobs[0].root, targets, files)
