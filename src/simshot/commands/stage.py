"""`simshot stage`: one stage, as dvc.yaml calls it."""

from simshot.stages.pipeline import run_dvc_stage


def stage(name: str) -> None:
    run_dvc_stage(name)
