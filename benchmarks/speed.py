"""Wall time on the suite's `concrete` task: 40 training rows, 474 to predict, and a simulator. Each figure is
the median of five ratios, whose two sides were timed one after the other, on one worker. The six peers are
PLS, lasso, a Gaussian process, extra trees, the calibrated simulator, and that plus a Gaussian process. Their
time is that of fitting and predicting, with their libraries already imported. simshot starts in a new process
and a new folder each time, so its time includes its imports and, for `run`, the report and creating the
MLflow store. For `simshot.fit`, only pandas is imported beforehand.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.figures import figure
from benchmarks.runs import ENVIRONMENT, timed
from benchmarks.tasks import TASKS

REPEATS, SMALL_ROWS = 5, 10
TASK = TASKS["concrete"]
RUN = ("simshot", "run", "query.train=train.csv", "query.test=test.csv", "out=out", "workers.count=1")
FIT = f"""
import time, pandas
train, test = pandas.read_csv("train.csv"), pandas.read_csv("test.csv")
started = time.perf_counter()
import pkgutil, simshot
simulator = pkgutil.resolve_name({TASK.simulator!r})()
simshot.fit(train, {list(TASK.outputs)}, simulator, settings={{"query.test": test, "workers.count": 1}})
print(time.perf_counter() - started)
"""


def measure() -> list[dict]:
    _peers()  # which imports them
    seconds = defaultdict(list)
    for _ in range(REPEATS):
        for name, taken in _one_round().items():
            seconds[name].append(taken)

    def ratio(what: str, ours: str, theirs: str, most: float) -> dict:
        beside = f"{median(seconds[ours]):.2f} s against {median(seconds[theirs]):.2f} s"
        return figure(what, median(np.divide(seconds[ours], seconds[theirs])), "×", most=most, peer=beside)

    return [
        ratio("`simshot run` and `predict`, over all six peers' time", "commands", "peers", 30),
        ratio("`simshot.fit`, over the same", "fit", "peers", 10),
        ratio(f"Predicting {SMALL_ROWS} rows from the registry, over `import pandas`", "small", "pandas", 3),
    ]


def _one_round() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_project(folder)

        def predicting(model: str, file: str) -> float:
            return timed(folder, "simshot", "predict", model, file, "--output", "answer.csv").seconds

        fitting = [sys.executable, "-c", FIT]
        return {
            "commands": timed(folder, *RUN).seconds + predicting("out/model", "blind.csv"),
            "peers": _peers(),
            "fit": float(subprocess.check_output(fitting, cwd=folder, env=ENVIRONMENT)),
            "small": predicting(f"models:/{TASK.name}@champion", "small.csv"),
            "pandas": timed(folder, sys.executable, "-c", "import pandas").seconds,
        }


def _write_project(folder: Path) -> None:
    train, test = TASK.split(0)
    import_module("score").write_project(TASK, train, folder)
    blind = TASK.blind(test)
    for name, table in {"train": train, "test": test, "blind": blind, "small": blind[:SMALL_ROWS]}.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def _peers() -> float:
    peers, (train, test) = import_module("peers"), TASK.split(0)
    blind, started = TASK.blind(test), time.perf_counter()
    peers.answers(TASK, train, blind)
    return time.perf_counter() - started
