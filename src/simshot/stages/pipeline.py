"""Running the stages of dvc.yaml: one at a time for DVC, or all in one process."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

import yaml
from filelock import FileLock

from simshot.config.project import TEMPLATE, project_root
from simshot.config.schema import Config
from simshot.errors import SimshotError, unknown
from simshot.runtime.files import read_json, remove
from simshot.runtime.progress import say
from simshot.stages import layout
from simshot.stages.job import Job, digest

DVC_OUT = Path("out")
ALWAYS_READABLE = ("workers",)  # these change no result


@cache
def stage_sections() -> dict[str, list[str]]:
    """The stages in order, each with the sections of the settings that it may read. Empty means all."""
    stages = yaml.safe_load((TEMPLATE / "dvc.yaml").read_text(encoding="utf-8"))["stages"]
    return {
        name: [
            key.removeprefix("fingerprint.")
            for files in stage.get("params", [])
            for keys in files.values()
            for key in keys
            if key != f"fingerprint.{name}"
        ]
        for name, stage in stages.items()
    }


def run_dvc_stage(name: str) -> None:
    root = project_root()
    if name not in stage_sections():
        raise unknown("stage", name, stage_sections())
    if name == "configure":
        from simshot.config.compose import compose

        config = compose()
        if config.out and Path(config.out) != DVC_OUT:
            raise SimshotError(
                "`dvc repro` always writes to out/. Remove `out` from params.yaml, or use `simshot run`."
            )
    else:
        config = Config.parse(read_json(root / DVC_OUT / layout.CONFIG), "")
    _run_stage(name, Job(config, root, root / DVC_OUT))


def run_all(config: Config, *others: Config) -> None:
    """Run a whole pipeline. The jobs of a multirun on Ray come together."""
    if config.sweep and config.workers.ray:
        from simshot.stages.remote import run_sweep

        return run_sweep([config, *others])
    with opened(config) as job:
        run_stages(job, stage_sections())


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
        _run_stage(stage, job)
        if stage == "configure":
            job = Job(Config.parse(job.read(layout.CONFIG), ""), job.root, job.out)
        if stage == "query":  # the data is readable, so old results may go: they must not pass for new
            for result in layout.RESULTS:
                remove(job.out / result)
        say(f"{stage}: {time.perf_counter() - started:.1f} s")
        if stage == "register":
            say(f"Results are in {job.out}. Open {job.out / layout.REPORT} first.")
    return job


def _run_stage(name: str, job: Job) -> None:
    job.allow_own_modules()
    if sections := stage_sections()[name]:
        # A stage that read an unlisted section would miss edits to it under DVC, so it cannot.
        visible = {section: getattr(job.config, section) for section in (*sections, *ALWAYS_READABLE)}
        job = Job(Config.model_construct(**visible), job.root, job.out)
    import_module(f"simshot.stages.{name}").run(job)


def _refuse_foreign_files(out: Path) -> None:
    taken = [result for result in (*layout.RESULTS, layout.SUPPORT, layout.TRAIN) if (out / result).exists()]
    if out.is_file() or (taken and not (out / layout.CONFIG).is_file()):
        raise SimshotError(
            f"simshot did not write '{out / taken[0] if taken else out}' and will not replace it. "
            "Choose another `out`."
        )
