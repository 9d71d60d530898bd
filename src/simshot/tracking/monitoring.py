"""Recording what becomes of a registered model: its checks and its updates."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient

from simshot.config.project import project_root
from simshot.operating.drift.check import Check
from simshot.operating.promotion import judge
from simshot.predictor.folder import DATA_FOLDER
from simshot.predictor.predictor import Predictor
from simshot.runtime.digests import path_digest
from simshot.runtime.files import json_text
from simshot.tracking import registry, runs
from simshot.tracking.addresses import MODEL_ADDRESS
from simshot.tracking.completion import first_finished, log_model
from simshot.tracking.record import RESULT, Run, key, leaves
from simshot.tracking.registered import Registered
from simshot.tracking.store import Store

LATEST_CHECK = "check"  # a tag of a model version
FIGURES = ("results", "bias", "rmse", "expected_rmse", "coverage", "offset", "drifted", "confirmed")


def pinned(address: str) -> str:
    """With the version's number in place of an alias, which may move at any time."""
    with registry.asking(address) as (_, version):
        return f"models:/{version.name}/{version.version}" if version else address


def record_check(address: str, files: Sequence[Path], model: Predictor, found: Check) -> None:
    """`address` is pinned."""
    metrics = {
        key("check", name, figure): [(0, float(value))]
        for name, output in found.outputs.items()
        for figure in FIGURES
        if (value := getattr(output, figure)) is not None
    }
    verdicts = {"drifted": found.drifted, "suspect": found.suspect, "still good": found.conclusive}
    verdict = next((words for words, holds in verdicts.items() if holds), "too few results")
    run = _run("check", address, files, metrics, {"verdict": verdict})
    with (
        _writing("The check was not recorded.") as (client, store),
        _running(client, store, model, run) as run_id,
    ):
        client.log_text(run_id, json_text(asdict(found)), "check.json")
        if version := MODEL_ADDRESS.fullmatch(address):
            client.set_model_version_tag(version["name"], version["version"], LATEST_CHECK, verdict)


def register_update(
    address: str, files: Sequence[Path], model: Predictor, scores: dict[str, Any], folder: Path
) -> Registered:
    """Add `model`, which is saved in `folder`, as a version. The same update again adds none."""
    tested = leaves(scores.get("test", {}).get(model.name, {}), depth=2)
    metrics = {key("test", *names): [(0, value)] for names, value in tested if value is not None}
    result = path_digest(folder / DATA_FOLDER)
    run = _run("update", address, files, metrics, {RESULT: result, "winner": model.name})
    name = found["name"] if (found := MODEL_ADDRESS.fullmatch(address)) else model.process.name
    with _writing("Run the same command again when it works.") as (client, store):
        if not (run_id := first_finished(client, RESULT, result)):
            with _running(client, store, model, run) as run_id:
                log_model(client, run_id, folder)
        return registry.add_version(client, name, run_id, run.name, partial(judge, model))


def _run(
    kind: str, address: str, files: Sequence[Path], metrics: dict[str, Any], tags: dict[str, str]
) -> Run:
    params = {"model": address, "files": ", ".join(file.name for file in files)}
    return Run(f"{kind} of {address}", time.time(), params, metrics, {"kind": kind} | tags)


@contextmanager
def _writing(remedy: str) -> Iterator[tuple[MlflowClient, Store]]:
    store = Store.of(project_root())
    with store.lock(), store.connect(remedy) as client:
        yield client, store


@contextmanager
def _running(client: MlflowClient, store: Store, model: Predictor, run: Run) -> Iterator[str]:
    run_id, status = (
        runs.start(client, runs.experiment_of(client, store, model.process.name), run, {}),
        "FAILED",
    )
    try:
        runs.fill(client, run_id, run)
        yield run_id
        status = "FINISHED"
    finally:
        runs.end(client, run_id, status)
