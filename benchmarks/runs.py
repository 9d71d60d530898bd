"""Running simshot as a user does, in a scratch folder. Benchmarks that need the same run share it."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.figures import figure
from simshot.config.project import TEMPLATE

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SEEDS = (0, 1, 2)
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
ENVIRONMENT.pop("MLFLOW_TRACKING_URI", None)


def scratch() -> Path:
    """A folder for this version of the code and conf/."""
    settings = b"".join(path.read_bytes() for path in sorted((TEMPLATE / "conf").rglob("*.yaml")))
    code = b"".join(path.read_bytes() for path in sorted((TEMPLATE / "src").rglob("*.py")))
    folder = Path(
        tempfile.gettempdir(),
        f"simshot-benchmarks-{hashlib.sha256(settings + code).hexdigest()[:8]}",
    )
    folder.mkdir(exist_ok=True)
    return folder


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the most that all its processes held at once, counting shared pages once


def timed(folder: Path, *command: object, environment: dict = ENVIRONMENT, statuses: tuple = (0,)) -> Cost:
    """Any other exit status than these is an error."""
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
        while True:
            try:  # often at first, since a whole command may take under a second
                status = process.wait(timeout=min(0.05 + (time.perf_counter() - started) / 20, 1))
                break
            except psutil.TimeoutExpired:
                with suppress(psutil.Error):
                    tree = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_full_info().pss for each in tree))
        if status not in statuses:
            log.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read()[-3000:]}")
    return Cost(time.perf_counter() - started, peak / 1e9)


def run(*settings: str, project: Path | None = None) -> Path:
    """The output folder of `simshot run` with these settings."""
    project = project or scratch()
    out = project / "runs" / hashlib.sha256(" ".join(settings).encode()).hexdigest()[:8]
    if not (out / "report.html").exists():
        print("simshot run", *settings, file=sys.stderr, flush=True)
        timed(project, "simshot", "run", *settings, f"out={out}")
    return out


def metrics(out: Path) -> dict:
    return json.loads((out / "metrics.json").read_text(encoding="utf-8"))


def over_seeds(*settings: str, project: Path | None = None) -> list[dict]:
    return [metrics(run(*settings, f"seed={seed}", project=project)) for seed in SEEDS]


def score(runs: list[dict], model: str, output: str, key: str = "rmse", part: str = "test") -> float:
    """The median over runs. The model 'champion' is whichever won each run."""
    return median(
        each[part][each["champion"] if model == "champion" else model][output][key] for each in runs
    )


def winners(runs: list[dict]) -> str:
    return "won by " + ", ".join(dict.fromkeys(f"`{each['champion']}`" for each in runs))


def interval_figure(what: str, runs: list[dict], output: str, unit: str) -> dict:
    coverage, width, cost = (
        score(runs, "champion", output, key) for key in ("coverage", "width", "interval_score")
    )
    beside = f"width {width:.3g} {unit}".rstrip() + f", interval score {cost:.3g} {unit}".rstrip()
    return figure(f"{what}: coverage of the 90% interval", 100 * coverage, "%", 80, 97, beside)
