"""A multirun on Ray: each job trains on one core of the cluster, in a folder of its own there.

The driver runs the stages that read the user's files, and `register`, so nodes need neither those files nor
the tracking store.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeAlias

from simshot.config.schema import Config, Workers
from simshot.errors import SimshotError
from simshot.predictor.folder import own_entries
from simshot.runtime.cluster import Mailbox
from simshot.runtime.files import publishing
from simshot.runtime.progress import say
from simshot.runtime.words import count
from simshot.stages import compute, layout, live
from simshot.stages.definition import stage_sections
from simshot.stages.job import Job
from simshot.stages.journals import STUDIES
from simshot.stages.running import opened, run_stages, run_unwatched
from simshot.tracking.record import Run

BEFORE, AFTER = ("configure", "query", "support"), ("register",)
SENT = (layout.CONFIG, layout.TRAIN.parent, layout.SUPPORT)
RETURNED = (layout.PRETRAIN, layout.FINETUNE, layout.SELECT, layout.EVALUATE, *layout.RESULT_FILES)
COLLECT_EVERY_S = 0.5

Tree: TypeAlias = "bytes | dict[str, Tree]"  # a file, or a folder
Files = dict[Path, Tree]


def run_sweep(configs: Sequence[Config]) -> None:
    with ExitStack() as under_way:
        jobs = []
        for config in configs:
            with opened(config) as job:
                jobs.append(run_stages(job, BEFORE))
            under_way.enter_context(live.ending_on_error(jobs[-1]))
        with compute.ray_workers(jobs) as pool:
            outcomes = [_finish(job, task) for job, task in _trained(jobs, pool)]
    if failures := [error for error in outcomes if error]:
        total = count(len(jobs), "job")
        raise SimshotError(f"{len(failures)} of {total} failed, the first because: {failures[0]}")


def _trained(jobs: list[Job], pool: Executor) -> Iterator[tuple[Job, Future[tuple[Files, Files]]]]:
    """Each job as its task ends. Meanwhile, the nodes' news goes into the jobs' diaries."""
    studies, mailbox = _studies(jobs[0].root), Mailbox()
    diaries = [live.diary_of(job) for job in jobs]
    tasks = {
        pool.submit(_train, job.config, _read(job.out, SENT), studies, partial(mailbox.post, number)): job
        for number, job in enumerate(jobs)
    }
    while tasks:
        ended, _ = wait(tasks, COLLECT_EVERY_S, FIRST_COMPLETED)
        for number, news in mailbox.collect():
            if isinstance(news, Run):
                diaries[number].add_trial(news)
            else:
                diaries[number].add_stage(news)
        for task in ended:
            yield tasks.pop(task), task


def _finish(job: Job, task: Future[tuple[Files, Files]]) -> BaseException | None:
    """Register the job, or give the reason why it failed: the other jobs' work is worth waiting for."""
    if error := task.exception():
        live.end(job, error)
        say(f"The job {' '.join(job.config.varied)} failed: {error}")
        return error
    results, new_studies = task.result()
    _write(job.root, new_studies)
    with opened(job.config.model_copy(update={"out": str(job.out)})) as job:
        _write(job.out, results)
        run_stages(job, AFTER)
    return None


def _train(
    config: Config, given: Files, studies: Files, tell: Callable[[str | Run], None]
) -> tuple[Files, Files]:
    """On a node: the job's results, and the trials that it added to `studies`."""
    with tempfile.TemporaryDirectory() as folder:
        alone = config.model_copy(update={"workers": Workers(count=1, ray=None)})
        job = Job(alone, Path(folder, "project"), Path(folder, "out"), live.TellingTrials(tell))
        # Ray has put the project's modules in the current folder. A study's name has a hash of them.
        shutil.copytree(Path.cwd(), job.root, ignore=shutil.ignore_patterns("simshot"))
        _write(job.out, given)
        _write(job.root, studies)
        for stage in stage_sections():
            if stage not in BEFORE + AFTER:
                tell(stage)
                run_unwatched(stage, job)
        added = {name: tree for name, tree in _studies(job.root).items() if name not in studies}
        model = [layout.MODEL / entry for entry in reversed(own_entries(job.out / layout.MODEL))]
        return _read(job.out, [*RETURNED, *model]), added


def _studies(root: Path) -> Files:
    """Finished trials and networks, without locks and drafts."""
    return _read(root, [path.relative_to(root) for path in (root / STUDIES).glob("*/[!.]*")])


def _read(folder: Path, names: Sequence[Path]) -> Files:
    def tree(path: Path) -> Tree:
        return {child.name: tree(child) for child in path.iterdir()} if path.is_dir() else path.read_bytes()

    return {name: tree(folder / name) for name in names}


def _write(folder: Path, files: Files) -> None:
    def plant(tree: Tree, path: Path) -> None:
        if isinstance(tree, bytes):
            path.write_bytes(tree)
        else:
            path.mkdir()
            for name, child in tree.items():
                plant(child, path / name)

    for name, tree in files.items():
        with publishing(folder / name) as draft:
            plant(tree, draft)
