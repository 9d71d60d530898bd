"""A tiny project on synthetic data, whose pipeline takes a second, and servers on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
import yaml
from mlflow import MlflowClient

from simshot.config.compose import compose, launch
from simshot.stages.pipeline import run_all
from simshot.tracking.store import Store

OUTPUT = "purity (%) 'a/b' `x`"  # breaks MLflow's rules for keys, and its filter strings
PROCESS = {
    "name": "mixer",
    "kind": "steady",
    "time": "time",
    "variables": {
        "flow": {"role": "manipulated", "tag": "FI-101.PV"},
        "heat": {"role": "disturbance"},
        OUTPUT: {"role": "output"},
    },
}


@dataclass
class Project:
    root: Path
    output = OUTPUT

    def write_log(self, rows, slope=2.0):
        """The first 60 rows are always the same. After them, `slope` is the effect of the flow."""
        flow, heat, noise = np.random.default_rng(0).uniform(1, 9, (3, 200))[:, :rows]
        purity = np.where(np.arange(rows) < 60, 2.0, slope) * flow + heat + noise / 20
        times = pd.date_range("2024-01-01", periods=rows, freq="h")
        log = pd.DataFrame({"time": times, "FI-101.PV": flow, "heat": heat, OUTPUT: purity})
        log.to_csv(self.root / "plant.csv", index=False)

    def run(self, *settings):
        run_all(compose(["out=out", *settings]))

    def sweep(self, *settings):
        launch(run_all, settings, multirun=True)

    @property
    def client(self):
        uri = Store.of(self.root).uri
        return MlflowClient(uri, uri)

    def runs(self, condition="tags.kind = 'pipeline'"):
        """Oldest first."""
        experiments = [each.experiment_id for each in self.client.search_experiments()]
        return self.client.search_runs(experiments, condition, order_by=["attributes.end_time ASC"])

    def aliases(self):
        aliases = self.client.get_registered_model("mixer").aliases
        return {alias: int(version) for alias, version in aliases.items()}

    def versions(self):
        return sorted(int(each.version) for each in self.client.search_model_versions())


def new_project(root, patch):
    (root / "conf/process").mkdir(parents=True)
    description = yaml.safe_dump({"process": PROCESS}, sort_keys=False)
    (root / "conf/process/mixer.yaml").write_text(f"# @package _global_\n{description}", encoding="utf-8")
    (root / "params.yaml").write_text(
        "process: mixer\nmodel: ridge\nquery: {train: plant.csv, folds: 2}\nworkers: {count: 1}\n"
    )
    patch.chdir(root)
    patch.setattr(sys, "argv", sys.argv[:])
    patch.setattr(sys, "path", sys.path[:])
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID"):
        patch.delenv(name, raising=False)
    patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    project = Project(root)
    project.write_log(60)
    return project


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """A project that has never run."""
    return new_project(tmp_path / "project", monkeypatch)


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        project = new_project(tmp_path_factory.mktemp("first") / "100% odd? é #1", patch)
        project.run()
    return project


@pytest.fixture
def project(empty, first_run):
    """A copy of a project that has run once, and has a champion."""
    shutil.copytree(first_run.root, empty.root, dirs_exist_ok=True)
    return empty


@pytest.fixture(scope="session")
def serving():
    """Run a server command with `--port`, and give its address once `path` answers."""

    @contextmanager
    def serve(*command, path="/health", port=0, **options):
        with socket.create_server(("127.0.0.1", port)) as free:
            port = free.getsockname()[1]
        address = f"http://127.0.0.1:{port}"
        with subprocess.Popen([sys.executable, "-m", *command, "--port", str(port)], **options) as server:
            try:
                for _ in range(900):
                    assert server.poll() is None, "the server stopped"
                    try:
                        requests.get(address + path, timeout=60)
                        break
                    except requests.ConnectionError:
                        time.sleep(0.2)
                yield address
            finally:
                server.terminate()

    return serve
