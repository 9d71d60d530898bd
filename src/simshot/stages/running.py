"""Running stages in this process."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from simshot.config.project import project_root
from simshot.config.schema import Config
from simshot.errors import SimshotError
from simshot.predictor.folder import discard_model, own_entries
from simshot.runtime.digests import digest
from simshot.runtime.files import remove
from simshot.runtime.progress import say
from simshot.stages import layout, live
from simshot.stages.definition import stage_sections
from simshot.stages.job import Job

ALWAYS_READABLE = ("workers",)  # these change no result


@contextmanager
def opened(config: Config) -> Iterator[Job]:
    """The job, with its output folder to itself."""
    root = project_root()
    name = f"{config.process.name}-{digest(config.model_dump(mode='json'))[:8]}"
    out = Path(config.out).expanduser() if config.out else root / "runs" / name
    _refuse_foreign_files(out)
    (out / layout.CONFIG).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(out / layout.CONFIG.with_name(".lock")):
        yield Job(config, root, out)


def run_stages(job: Job, stages: Iterable[str]) -> Job:
    """Returns the job with the settings that `configure` completed."""
    for stage in stages:
        started = time.perf_counter()
        run_stage(stage, job)
        if stage == "configure":
            job = Job(Config.parse(job.read(layout.CONFIG), ""), job.root, job.out)
        if stage == "query":  # the data is readable, so old results may go: they must not pass for new
            discard_model(job.out / layout.MODEL)
            for result in layout.RESULT_FILES:
                remove(job.out / result)
        say(f"{stage}: {time.perf_counter() - started:.1f} s")
        if stage == "register":
            say(f"Results are in {job.out}. Open {job.out / layout.REPORT} first.")
    return job


def run_stage(name: str, job: Job) -> None:
    with live.watching(job, name) as progress:
        run_unwatched(name, replace(job, progress=progress))


def run_unwatched(name: str, job: Job) -> None:
    """Where there is no diary, as on a cluster's node."""
    job.allow_own_modules()
    if sections := stage_sections()[name]:
        # A stage that read an unlisted section would miss edits to it under DVC, so it cannot.
        visible = {section: getattr(job.config, section) for section in (*sections, *ALWAYS_READABLE)}
        job = replace(job, config=Config.model_construct(**visible))
    import_module(f"simshot.stages.{name}").run(job)


def _refuse_foreign_files(out: Path) -> None:
    taken = [name for name in (*layout.RESULT_FILES, layout.SUPPORT, layout.TRAIN) if (out / name).exists()]
    taken += [layout.MODEL / entry for entry in own_entries(out / layout.MODEL)]
    if out.is_file() or (taken and not (out / layout.CONFIG).is_file()):
        raise SimshotError(
            f"simshot did not write '{out / taken[0] if taken else out}' and will not replace it. "
            "Choose another `out`."
        )
