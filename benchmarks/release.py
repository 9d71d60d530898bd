"""Wall time on two cores over that of simshot 0.1.0 (commit e967bc7), with default settings and the same
libraries, one after the other. `dvc repro` trains the glycerin process in a new project. The suite is timed
on the first draw of each of its tasks, not on all draws: `simshot run` and `simshot predict` on one core, two
tasks at a time, with their times added up.
"""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks.figures import figure
from benchmarks.runs import ENVIRONMENT, scratch, timed
from benchmarks.suite import SUITE
from simshot.config.project import TEMPLATE

RELEASE = "e967bc7"


def measure() -> list[dict]:
    now, then = ENVIRONMENT, released()
    ours, theirs = suite_seconds(now), suite_seconds(then)
    slowest = max(ours, key=lambda task: ours[task] / theirs[task])
    return [
        _ratio("Default `dvc repro`", repro_seconds(now), repro_seconds(then), most=0.6),
        _ratio("The suite", sum(ours.values()), sum(theirs.values()), most=0.33),
        _ratio(f"Its task with the least gain, `{slowest}`", ours[slowest], theirs[slowest]),
    ]


def released() -> dict[str, str]:
    """An environment in which `simshot` is the release."""
    folder = scratch() / RELEASE
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=TEMPLATE)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return ENVIRONMENT | {"PYTHONPATH": str(folder / "src")}


def repro_seconds(environment: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as name:
        timed(Path(name), "simshot", "init", "plant", environment=environment)
        return timed(Path(name, "plant"), "dvc", "repro", environment=environment).seconds


def suite_seconds(environment: dict[str, str], *tasks: str) -> dict[str, float]:
    """By default, of every task."""
    with tempfile.TemporaryDirectory() as name:
        scores = Path(name, "scores.json")
        command = [sys.executable, SUITE / "score.py", *tasks, "--draws", "1", "--json", scores]
        subprocess.run(command, env=environment, stdout=sys.stderr, check=True)
        draws = {task: first for task, (first,) in json.loads(scores.read_text(encoding="utf-8")).items()}
    if failed := [task for task, draw in draws.items() if "error" in draw]:
        raise subprocess.SubprocessError(f"{', '.join(failed)} failed, and so gave no time.")
    return {task: draw["seconds"] for task, draw in draws.items()}


def _ratio(what: str, ours: float, theirs: float, most: float | None = None) -> dict:
    return figure(what, ours / theirs, "×", most=most, peer=f"{ours:.0f} s against {theirs:.0f} s")
