"""Time and memory of `simshot run experiment=smoke` and `simshot predict` on synthetic glycerin logs of
the usual 1,200 rows (100 labels) and of ten times as many.
"""

import tempfile
from pathlib import Path

from benchmarks.figures import figure
from benchmarks.runs import timed
from simshot.simulators.glycerin.plant import operate


def measure() -> list[dict]:
    costs = {"Training": [], "Predicting": []}
    for hours in (200, 2_000):
        with tempfile.TemporaryDirectory() as name:
            folder, plant = Path(name), operate(train_hours=hours)
            plant.train.to_csv(folder / "train.csv", index=False)
            plant.test.to_csv(folder / "test.csv", index=False)
            settings = "experiment=smoke", "query.train=train.csv", "query.test=test.csv", "out=out"
            costs["Training"].append(timed(folder, "simshot", "run", *settings))
            costs["Predicting"].append(
                timed(folder, "simshot", "predict", "out/model", "train.csv", "--output", "p.csv")
            )
    return [
        figure(
            f"{what}, {label} at ten times the rows",
            large / small,
            "×",
            most=10,
            peer=f"{small:.3g} to {large:.3g} {unit}",
        )
        for what, pair in costs.items()
        for label, unit, field in (("time", "s", "seconds"), ("memory", "GB", "gigabytes"))
        for small, large in [[getattr(cost, field) for cost in pair]]
    ]
