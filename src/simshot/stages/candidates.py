"""Shared by the stages that read labels: building the configured candidates."""

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.models.base import Candidate, Choice, Context
from simshot.predictor import storage
from simshot.simulators.loading import build_simulator, call_target
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.support.replay import named_inputs

PIPELINE_KEYS = ("needs_pretraining", "settings_from")  # in conf/candidates, but not arguments


def build_context(job: Job, rows: Rows) -> Context:
    """Also lets the simulator refuse `rows` that are impossible."""
    config, pretrained = job.config, job.out / layout.PRETRAINED
    simulator = build_simulator(config.simulator) if "_target_" in config.simulator else None
    if simulator:
        simulator.check(named_inputs(job.process, rows.x))
    return Context(
        process=job.process,
        seed=config.seed,
        simulator=simulator,
        bounds=job.read(layout.SUPPORT_ABOUT)["bounds"],
        pretrained=storage.load(pretrained) if pretrained.exists() else None,
        accelerator=config.trainer.accelerator,
        calibration_starts=config.calibration.starts,
    )


def build_candidates(job: Job, context: Context) -> dict[str, Candidate]:
    candidates = {}
    for name, entry in job.config.candidates.items():
        arguments = {key: value for key, value in entry.items() if key not in PIPELINE_KEYS}
        candidates[name] = call_target(arguments, f"candidates.{name}", context=context)
        if not isinstance(candidates[name], Candidate):
            raise SimshotError(
                f"candidates.{name}._target_ must be a subclass of simshot.models.base.Candidate."
            )
    return candidates


def with_choices(job: Job, candidates: dict[str, Candidate]) -> dict[str, tuple[Candidate, Choice]]:
    """The candidates that suit the process, each with the settings that the finetune stage chose."""
    studies = job.read(layout.STUDIES)
    return {
        name: (
            candidate,
            studies.get(job.config.candidates[name].get("settings_from", name), {}).get("choice", {}),
        )
        for name, candidate in candidates.items()
        if not candidate.obstacle()
    }
