"""Fourteen tasks on other people's measurements, each with few labels and two or three draws of them, through
`simshot run` and `simshot predict` with default settings. The peers get the same rows and simulator: PLS,
lasso, a Gaussian process, extra trees, ARX, the simulator calibrated by least squares, and that plus a
Gaussian process. Each task's best peer is picked with hindsight.
"""

import json
import subprocess
import sys
from importlib import import_module

import pandas as pd
from scipy.stats import gmean

from benchmarks.figures import figure
from benchmarks.runs import DATA, ENVIRONMENT, scratch

SUITE = DATA.parent / "suite"


def scored(name: str, *arguments: str) -> pd.DataFrame:
    """A row for each task, from the suite's own script."""
    if not (runs := scratch() / f"{name}.json").exists():
        draft = runs.with_suffix(".draft")
        command = [sys.executable, SUITE / "score.py", "--json", draft, *arguments]
        subprocess.run(command, env=ENVIRONMENT, stdout=sys.stderr, check=True)
        draft.rename(runs)
    sys.path.append(str(SUITE))
    results, peers = (json.loads(path.read_text(encoding="utf-8")) for path in (runs, SUITE / "peers.json"))
    return import_module("score").summary(results, peers)


def by_task(table: pd.DataFrame) -> list[dict]:
    return [
        figure(
            f"`{task.Index}`: RMSE over that of `{task.best_peer}`",
            task.over_best,
            "×",
            peer=f"coverage {task.coverage:.0%}, interval score {task.interval_over_best:.2f} ×",
        )
        for task in table.itertuples()
    ]


def without_the_best(ratios: pd.Series) -> str:
    return f"{gmean(ratios.drop(ratios.idxmin())):.2f} × without the best task, `{ratios.idxmin()}`"


def measure() -> list[dict]:
    table = scored("suite")
    ratios, coverage = table["over_best"], 100 * table["coverage"]
    best = without_the_best(ratios)
    return [
        figure("RMSE over the best peer's, geometric mean", gmean(ratios), "×", most=0.88, peer=best),
        figure("The same, worst task", ratios.max(), "×", most=1.15, peer=f"`{ratios.idxmax()}`"),
        figure(
            "With a simulator, over the best peer without one",
            gmean(table["over_no_physics"].dropna()),
            "×",
            most=0.5,
        ),
        figure("Coverage of the 90% interval, mean", coverage.mean(), "%", 87, 95),
        figure("The same, worst task", coverage.min(), "%", least=75, peer=f"`{coverage.idxmin()}`"),
        figure("Interval score over the best peer's", gmean(table["interval_over_best"]), "×", most=0.7),
        figure("Training and predicting one draw, mean, on one core", table["seconds"].mean(), "s"),
        *by_task(table),
    ]
