"""The ways to run the stages of dvc.yaml: one at a time for DVC, all in one process, or on Ray."""

from pathlib import Path

from simshot.config.project import project_root
from simshot.config.schema import Config
from simshot.errors import SimshotError, unknown
from simshot.runtime.files import read_json
from simshot.stages import layout
from simshot.stages.definition import refuse_harmful_definition, stage_sections
from simshot.stages.job import Job
from simshot.stages.running import opened, run_stage, run_stages

DVC_OUT = Path("out")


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
        refuse_harmful_definition(root)
    else:
        config = Config.parse(read_json(root / DVC_OUT / layout.CONFIG), "")
    run_stage(name, Job(config, root, root / DVC_OUT))


def run_all(config: Config, *others: Config) -> None:
    """Run a whole pipeline. The jobs of a multirun on Ray come together."""
    if config.sweep and config.workers.ray:
        from simshot.stages.remote import run_sweep

        return run_sweep([config, *others])
    with opened(config) as job:
        run_stages(job, stage_sections())
