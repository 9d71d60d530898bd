"""Stage: record the run in MLflow and register its model.

Nothing is logged before this stage, so a dead server or a kill loses no work. DVC always runs it, so it
imports little until it knows that there is something to record.
"""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simshot.runtime.digests import digest, path_digest
from simshot.runtime.progress import say
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.tracking.record import Curve, Part, Record, Run, key, leaves
from simshot.tracking.registered import Registered, already_registered
from simshot.tracking.store import Store

if TYPE_CHECKING:
    from simshot.data.rows import Rows
    from simshot.predictor.predictor import Predictor
    from simshot.process import Process

NO_PART_OF_THE_RESULT = {"out", "sweep", "varied", "workers"}
FILES = (layout.REPORT, layout.METRICS, layout.PREDICTIONS, layout.ADVICE, layout.CONFIG)
LONGEST_RUN_NAME = 200
TRIAL_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


def run(job: Job) -> None:
    store, name = Store.of(job.root), job.process.name
    settings = job.config.model_dump(mode="json", exclude=NO_PART_OF_THE_RESULT)
    result = digest(settings, path_digest(job.out / layout.FINAL), path_digest(job.out / layout.METRICS))
    version = already_registered(store, name, result, job.config.sweep) or _register(job, store, result)
    say(
        f"  {name} version {version.number} is registered. {version.news}".rstrip(),
        f"  Use it: simshot predict {version.address} FILE --output CSV",
    )


def _register(job: Job, store: Store, result: str) -> Registered:
    from simshot.operating.promotion import Decision, judge
    from simshot.predictor import storage
    from simshot.tracking.registry import register

    def against(champion: "Predictor") -> Decision:
        return judge(storage.load(job.out / layout.FINAL), champion, partial(_read_again, job))

    remedy = (
        f"The results are kept in {job.out}, and so are the finished trials. "
        f"Run the same command again when the store works, or change {store.variables}."
    )
    with store.lock(), store.connect(remedy) as client:
        return register(client, store, _record(job, result), against)


def _read_again(job: Job, process: "Process") -> "Rows":
    """The user's training data, as another description of the process reads it."""
    from simshot.stages.query import read_query

    query = read_query(replace(job, config=job.config.model_copy(update={"process": process})))
    return query.testing.rows if query.about["refit"] else query.training.rows


def _record(job: Job, result: str) -> Record:
    config, out = job.config, job.out
    pretrain = job.read(layout.PRETRAIN_STUDY)
    studies = ({"pretrain": pretrain} if pretrain else {}) | job.read(layout.STUDIES)
    stages = {"train": layout.TRAIN, "test": layout.TEST, "support": layout.SUPPORT, "select": layout.SELECT}
    parts = {name: Part(path_digest(out / path)) for name, path in stages.items()}
    for name, study in studies.items():
        parts[f"search.{key(name)}"] = Part(
            digest(study["trials"]), [_trial(name, t) for t in study["trials"]]
        )

    settings = config.model_dump(mode="json", exclude=NO_PART_OF_THE_RESULT | {"fingerprint", "choices"})
    tuned = {"tuned": {name: study["choice"] for name, study in studies.items()}}
    params = {key(*path, separator="."): value for path, value in leaves(settings | tuned, depth=3)}
    metrics = job.read(layout.METRICS)
    data = "synthetic" if metrics["synthetic"] else "measured"
    tags = {"kind": "pipeline", "winner": metrics["champion"], "data": data}
    started = (out / layout.CONFIG).stat().st_mtime
    run = Run(_name(job), started, params | config.choices, _metrics(metrics, studies), tags | _git(job.root))
    files = [out / name for name in FILES]
    source = ", ".join(Path(name).name for name in config.query.train) or f"{job.process.name}, built in"
    return Record(job.process.name, result, run, parts, source, files, out / layout.MODEL, config.sweep)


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


def _trial(study: str, trial: dict[str, Any]) -> Run:
    loss = [] if trial["loss"] is None else [(0, trial["loss"])]
    return Run(
        name=f"{study} trial {trial['number']}",
        started=trial["started"],
        ended=trial["started"] + trial["seconds"],
        params={key(name): value for name, value in (trial["choice"] | trial["found"]).items()},
        metrics={"trial/loss": loss, "trial/curve": trial["curve"]},
        tags={"kind": "trial", "study": study, "state": trial["state"]}
        | ({"failure": trial["failure"]} if trial["failure"] else {}),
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
