"""A folder in which real commands run as a user's would, and a made-up reactor to put in it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simshot.config.compose import compose
from simshot.runtime.digests import path_digest
from simshot.stages.pipeline import run_all

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
# A user has none of these, and simshot must switch telemetry off by itself.
NOT_INHERITED = ("MLFLOW_", "DVC_", "GIT_", "PYTEST_")
AUTHOR = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Test"), ("EMAIL", "test@example.invalid"))
}


def plant_rows(count, seed=0):
    """Synthetic samples. The plant reacts faster than its simulator, and more rows only add to the end."""
    share = np.random.default_rng(seed).random((count, 3))
    temperature, feed = 61 + 28 * share[:, 0], 2.1 + 3.8 * share[:, 1]
    damkoehler = 0.9 * np.exp(0.045 * (temperature - 75)) * 5 / feed
    conversion = 100 * damkoehler / (1 + damkoehler) + share[:, 2] - 0.5
    return pd.DataFrame({"temperature": temperature, "feed": feed, "conversion": conversion}).round(3)


@dataclass
class Project:
    root: Path
    variables: dict = field(default_factory=dict)  # of the environment
    code: Path | None = None  # a folder to import simshot from, in place of the installed one

    def __post_init__(self):
        self.root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.root / name

    def with_reactor(self, rows=50):
        shutil.copytree(HERE / "reactor", self.root, dirs_exist_ok=True)
        plant_rows(rows).to_csv(self / "plant.csv", index=False)
        return self

    def under_dvc(self):
        """As `simshot init` leaves a project, but with the files that are here already."""
        files = {path: path.read_bytes() for path in self.root.glob("params.yaml")}
        for path in files:
            path.unlink()
        self.call("simshot", "init", ".")
        for path, content in files.items():
            path.write_bytes(content)
        return self

    @property
    def log(self):
        return self.root.with_name(f"{self.root.name}.log")

    @property
    def connections_log(self):
        return self.root.with_name(f"{self.root.name}.connections")

    @property
    def environment(self):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(NOT_INHERITED)}
        imports = [HERE / "offline", self.code, os.environ.get("PYTHONPATH")]
        own = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(str(each) for each in imports if each),
            "CONNECTIONS_LOG": str(self.connections_log),
        }
        return inherited | AUTHOR | own | self.variables

    def attempt(self, *command, **options):
        """Run a command, whose messages come back in `stdout`. It must stay off the network."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            **options,
        )
        assert not self.connections_log.exists(), self.connections_log.read_text()
        return done

    def call(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def run_here(self, *settings):
        """`simshot run` in this process, which saves importing the libraries again."""
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.root)
            patch.setattr(sys, "path", list(sys.path))
            patch.delenv("MLFLOW_TRACKING_URI", raising=False)
            try:
                run_all(compose(["workers.count=1", *settings]))
            finally:
                for module in self.root.glob("*.py"):
                    sys.modules.pop(module.stem, None)

    def refusal(self, *command, **options):
        """The one message of a command that must fail."""
        done = self.attempt(*command, **options)
        assert done.returncode != 0, done.stdout
        assert "Traceback" not in done.stdout and "Error executing" not in done.stdout, done.stdout
        (message,) = (line for line in done.stdout.splitlines() if line.startswith("simshot"))
        return message

    def edit(self, name, old, new):
        text = (self / name).read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{old!r} is not once in {name}:\n{text}"
        (self / name).write_text(text.replace(old, new), encoding="utf-8")

    def append(self, name, text):
        with (self / name).open("a", encoding="utf-8") as file:
            print(text, file=file)

    def read(self, name):
        return json.loads((self / name).read_text(encoding="utf-8"))

    def digest(self, name):
        assert (self / name).exists(), name
        return path_digest(self / name)


def copy_of_simshot(folder):
    """The package and its pipeline, for a test to edit. Gives the folder to import from."""
    for name in ("src", "conf"):
        shutil.copytree(REPOSITORY / name, folder / name)
    for name in ("dvc.yaml", "params.yaml", "MLproject"):
        shutil.copyfile(REPOSITORY / name, folder / name)
    return folder / "src"
