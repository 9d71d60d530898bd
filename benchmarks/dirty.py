"""A synthetic plant with 60 daily labels, four inputs and no simulator, through `simshot.fit` with default
settings. Each fault is put into five logs. Its cost is the RMSE on 200 later, clean rows over that of the
model from the clean log: the geometric mean of the five. It counts as named if what is set aside holds its
variable and its first day.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import gmean

import simshot
from benchmarks.figures import figure

LABELS, LOGS, FIRST = 60, 5, 20  # a fault begins in row FIRST


def plant(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    feed, heat, reflux, ambient = rng.uniform([85, 140, 2, 5], [115, 160, 3, 25], (count, 4)).T
    quality = 60 + 0.3 * feed + 0.25 * (heat - 150) + 3 * reflux - 0.004 * (feed - 100) ** 2
    columns = {"feed": feed, "heat": heat, "reflux": reflux, "ambient": ambient}
    table = pd.DataFrame(columns | {"quality": quality + rng.normal(0, 0.25, count)}).round(3)
    return table.assign(day=pd.date_range("2024-01-01", periods=count, freq="D"))


@dataclass(frozen=True)
class Fault:
    columns: tuple[str, ...]
    days: int
    spoilt: Callable[[np.ndarray], object]  # from the clean (days, columns) values

    def put_into(self, table: pd.DataFrame) -> pd.DataFrame:
        table, cells = table.copy(), (slice(FIRST, FIRST + self.days - 1), list(self.columns))
        table.loc[cells] = self.spoilt(table.loc[cells].to_numpy())
        return table

    def is_named(self, model: simshot.Predictor, table: pd.DataFrame) -> bool:
        days = [day.isoformat() for day in table["day"][FIRST : FIRST + 2]]  # a frozen first value is right
        names = {f"{column}@{day}" for column in self.columns for day in days}
        return bool(names & set(model.set_aside["name"]))


FAULTS = {
    "A result ten times too large": Fault(("quality",), 1, lambda values: values * 10),
    "A result ten times too small": Fault(("quality",), 1, lambda values: values / 10),
    "An input of 9999": Fault(("heat",), 1, lambda values: 9999.0),
    "A shutdown of six days": Fault(("feed", "reflux", "heat", "quality"), 6, lambda values: values / 200),
    "A sensor frozen for twelve days": Fault(("feed",), 12, lambda values: values[0, 0]),
}


def error(model: simshot.Predictor, seed: int) -> float:
    later = plant(200, seed + 1000)
    return float(np.sqrt(((model.predict(later)["quality"] - later["quality"]) ** 2).mean()))


def measure() -> list[dict]:
    logs = [plant(LABELS, seed) for seed in range(LOGS)]
    clean = [simshot.fit(log, "quality") for log in logs]
    figures = [figure("Set aside from the clean logs", sum(len(each.set_aside) for each in clean), most=0)]
    for what, fault in FAULTS.items():
        models = [simshot.fit(fault.put_into(log), "quality") for log in logs]
        costs = [error(model, seed) / error(clean[seed], seed) for seed, model in enumerate(models)]
        beside = f"named in {sum(map(fault.is_named, models, logs))} of {LOGS}; at worst {max(costs):.2f} ×"
        figures.append(figure(what, gmean(costs), "×", most=1.2, peer=beside))
    return figures
