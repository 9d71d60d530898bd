"""Real data, one seed, default settings. `simshot.fit` runs 13 times, each time without one run, so the
weights and the intervals are found inside each fold.
"""

from statistics import mean

import pandas as pd

import simshot
from benchmarks.figures import figure
from benchmarks.runs import DATA

OUTPUT = "extract_g"
MEMBERS = ("calibrated", "correlations", "hybrid", "hybrid_refined", "residual", "trees")


def measure() -> list[dict]:
    curves = pd.read_csv(DATA / "chamomile/curves.csv")
    folds = [_scores(curves.drop(held.index), held) for _, held in curves.groupby("run")]

    def averaged(key: str, model: str = "auto") -> float:
        return mean(fold[model][OUTPUT][key] for fold in folds)

    alone = "alone: " + ", ".join(f"`{name}` {averaged('aad', name):.1f}%" for name in MEMBERS)
    interval = f"width {averaged('width'):.2f} g, interval score {averaged('interval_score'):.2f} g"
    return [
        figure("Mean AAD of `auto`, leaving one run out", averaged("aad"), "%", most=13, peer=alone),
        figure("The same, against an earlier and stricter target", averaged("aad"), "%", most=10),
        figure("Coverage of the 90% interval", 100 * averaged("coverage"), "%", 85, 97, interval),
    ]


def _scores(train: pd.DataFrame, test: pd.DataFrame) -> dict:
    """Each model's test scores, with the champion's also under "auto"."""
    metrics = simshot.fit(train, settings={"process": "chamomile", "query.test": test}).results["metrics"]
    return metrics["test"] | {"auto": metrics["test"][metrics["champion"]]}
