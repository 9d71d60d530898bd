"""What MLflow is told of a job: when it starts, as each trial ends, and when it has a result."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

from simshot.runtime.digests import digest, path_digest
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.tracking.record import Curve, Opening, Part, Record, Run, key, leaves

NO_PART_OF_THE_RESULT = {"out", "sweep", "varied", "workers"}
FILES = (layout.REPORT, layout.METRICS, layout.PREDICTIONS, layout.ADVICE, layout.CONFIG)
LONGEST_RUN_NAME = 200
TRIAL_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


def identity(job: Job) -> str:
    """A hash of the settings, whose fingerprints stand for the code and the data."""
    return digest(job.config.model_dump(mode="json", exclude=NO_PART_OF_THE_RESULT))


def result(job: Job) -> str:
    return digest(identity(job), path_digest(job.out / layout.FINAL), path_digest(job.out / layout.METRICS))


def opening(job: Job) -> Opening:
    config = job.config
    settings = config.model_dump(mode="json", exclude=NO_PART_OF_THE_RESULT | {"fingerprint", "choices"})
    started = (job.out / layout.CONFIG).stat().st_mtime
    run = Run(
        _name(job), started, _params(settings) | config.choices, {}, {"kind": "pipeline"} | _git(job.root)
    )
    return Opening(
        job.process.name, identity(job), run, config.sweep, os.environ.get("MLFLOW_RUN_ID") or None
    )


def record(job: Job) -> Record:
    config, out = job.config, job.out
    pretrain = job.read(layout.PRETRAIN_STUDY)
    studies = ({"pretrain": pretrain} if pretrain else {}) | job.read(layout.STUDIES)
    stages = {"train": layout.TRAIN, "test": layout.TEST, "support": layout.SUPPORT, "select": layout.SELECT}
    parts = {name: Part(path_digest(out / path)) for name, path in stages.items()}
    for name, study in studies.items():
        parts[f"search.{key(name)}"] = Part(
            digest(study["trials"]), [trial_run(name, t) for t in study["trials"]]
        )

    begun, metrics = opening(job), job.read(layout.METRICS)
    tuned = _params({"tuned": {name: study["choice"] for name, study in studies.items()}})
    tags = {"winner": metrics["champion"], "data": "synthetic" if metrics["synthetic"] else "measured"}
    run = replace(begun.run, params=tuned, metrics=_metrics(metrics, studies), tags=tags)
    files = [out / name for name in FILES]
    source = ", ".join(Path(name).name for name in config.query.train) or f"{job.process.name}, built in"
    return Record(begun, result(job), run, parts, source, files, out / layout.MODEL)


def _params(settings: dict[str, Any]) -> dict[str, Any]:
    return {key(*path, separator="."): value for path, value in leaves(settings, depth=3)}


def _name(job: Job) -> str:
    """What tells this run from its neighbours in a list."""
    config = job.config
    shots = [f"shots={config.query.shots}"] if config.query.shots else []
    usual = [config.choices.get("experiment"), config.choices.get("model"), *shots, f"seed={config.seed}"]
    varied = [re.sub(r"^[^=]*\.", "", setting) for setting in config.varied]  # the list's column is narrow
    return " ".join(filter(None, varied or usual))[:LONGEST_RUN_NAME]


def _metrics(metrics: dict[str, Any], studies: dict[str, Any]) -> dict[str, Curve]:
    """The winner's scores have the same keys in every run, so that runs compare. Rivals are in versus/."""
    curves: dict[str, Curve] = {}
    for split in ("test", "validation", "test_noise_free", "test_bias_corrected"):
        for (model, output, score), value in leaves(metrics.get(split, {}), depth=3):
            if value is not None and model == metrics["champion"]:
                curves[key(split, output, score)] = [(0, value)]
            if value is not None and score in ("r2", "rmse") and len(metrics[split]) > 1:
                curves[key("versus", model, split, output, score)] = [(0, value)]
    for name, study in studies.items():
        for output, r2 in (study.get("sweep") or {}).get("r2", {}).items():
            points = zip(study["sweep"]["iterations"], r2, strict=True)
            curves[key("validation_sweep", name, output, "r2")] = [
                point for point in points if point[1] is not None
            ]
    return curves


def trial_run(study: str, trial: dict[str, Any]) -> Run:
    loss = [] if trial["loss"] is None else [(0, trial["loss"])]
    return Run(
        name=f"{study} trial {trial['number']}",
        started=trial["started"],
        ended=trial["started"] + trial["seconds"],
        params={key(name): value for name, value in (trial["choice"] | trial["found"]).items()},
        metrics={"trial/loss": loss, "trial/curve": trial["curve"]},
        tags={"kind": "trial", "study": study, "state": trial["state"]}
        | ({"failure": trial["failure"]} if trial["failure"] else {})
        | ({} if trial.get("same_as") is None else {"same_as": str(trial["same_as"])}),
        status=TRIAL_STATUS[trial["state"]],
    )


def _git(root: Path) -> dict[str, str]:
    def git(*words: str) -> str:
        done = subprocess.run(["git", *words], cwd=root, capture_output=True, text=True, errors="replace")
        return done.stdout.strip() if done.returncode == 0 else ""

    if not (shutil.which("git") and (commit := git("rev-parse", "HEAD"))):
        return {}
    edited = git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
    return {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": str(bool(edited)).lower()}
