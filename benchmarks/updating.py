"""A model is fitted to the first labels of a record. The next ones then arrive ten at a time: each method
predicts them, and is then given them. `tower` starts from 75 labels, `debutanizer` from 60 (one row in 12),
and `wastewater` from 100, and each is replayed for at most 15 batches with default settings. The synthetic
glycerin plant starts from 40 labels and is replayed for 6 batches with `model=residual`; 15 labels in, its
heat transfer falls by a quarter. These lengths keep the benchmark to a few minutes.

The baselines: never updating; `simshot.fit` on everything, which itself looks for steps and drifts; the same
on the latest 30 or 60 labels; and the first model plus a fading mean of its errors, with the best of eight
gains. The window and the gain are picked with hindsight, and the best baseline is too. The RMSE is over all
batches, and a geometric mean over outputs. Times are CPU time on one core.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats import gmean

import simshot
from benchmarks.figures import figure
from benchmarks.runs import DATA, run
from simshot.predictor.bias import GAINS
from simshot.simulators.glycerin.plant import OUTPUTS, VirtualPlant, operate

BATCH, WINDOWS = 10, (30, 60)
STEP_HOUR = 110


class FouledPlant(VirtualPlant):
    def _truth(self, inputs, hour, mong):
        truth = super()._truth(inputs, hour, mong)
        kept = np.where(np.asarray(hour) < STEP_HOUR, 1, 0.75)
        return truth | {"heat_transfer_factor": kept * truth["heat_transfer_factor"]}


@dataclass
class Replay:
    table: pd.DataFrame
    outputs: list[str]
    first: int  # labels
    batches: int = 15
    settings: dict = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.labelled = np.flatnonzero(self.table[self.outputs].notna().any(axis=1))
        counts = range(self.first, len(self.labelled) - BATCH + 1, BATCH)
        self.counts = counts[: self.batches]  # of the labels that are known before each batch

    def rows(self, start: int, stop: int) -> pd.DataFrame:
        """Those labels, and the rows that lead up to each."""
        return self.table[self.labelled[start - 1] + 1 if start else 0 : self.labelled[stop - 1] + 1]

    def fit(self, start: int, stop: int) -> simshot.Predictor:
        """Naming test rows, which decide nothing, saves the second fit that follows holding some out."""
        train = self.rows(start, stop)
        settings = {"query.test": train, "workers.count": 1, "learning_curve.seeds": 0} | self.settings
        return simshot.fit(train, [] if "process" in settings else self.outputs, settings=settings)

    def predictions(self, models: Iterator[simshot.Predictor]) -> pd.DataFrame:
        """Of each batch by the next model, which is shown the earlier inputs but no result."""
        parts = []
        for count, model in zip(self.counts, models, strict=False):
            shown = self.rows(max(count - BATCH, 0), count + BATCH).drop(columns=self.outputs)
            parts.append(model.predict(shown).loc[self.table.index[self.labelled[count : count + BATCH]]])
        return pd.concat(parts)

    def errors(self, predicted: pd.DataFrame) -> pd.DataFrame:
        return self.table.loc[predicted.index, self.outputs] - predicted[self.outputs]


def replays() -> dict[str, Callable[[], Replay]]:
    suite = DATA.parent / "suite" / "data"

    def tower() -> Replay:
        table = pd.read_csv(DATA / "tower" / "tower.csv").select_dtypes("number")
        return Replay(table, ["VapourPressure"], 75, settings={"process.kind": "steady"})

    def debutanizer() -> Replay:
        table = pd.read_csv(suite / "debutanizer.csv")
        table.insert(0, "time_s", 600 * table.pop("sample"))  # the step is an assumption
        table.loc[table.index % 12 != 0, "butane_scaled"] = np.nan
        timing = {"kind": "dynamic", "time": "time_s", "step_s": 600, "memory_rows": 40, "start_rows": 0}
        return Replay(table, ["butane_scaled"], 60, settings={f"process.{k}": v for k, v in timing.items()})

    def wastewater() -> Replay:
        table = pd.read_csv(suite / "wastewater.csv").drop(columns=["out_BOD_mg_L", "out_SS_mg_L"])
        return Replay(
            table, ["out_COD_mg_L"], 100, settings={"process.kind": "steady", "process.time": "time_s"}
        )

    def plant() -> Replay:
        fouled = FouledPlant()
        # A lone candidate's predictions do not depend on its folds.
        settings = {"process": "glycerin", "model": "residual", "model.baselines": [], "query.folds": 2}
        return Replay(fouled.with_noise(fouled.noise_free_log(200)), list(OUTPUTS), 40, 6, settings)

    return {
        "`tower`": tower,
        "`debutanizer`": debutanizer,
        "`wastewater`": wastewater,
        "Synthetic plant": plant,
    }


def rmse(errors: pd.DataFrame) -> float:
    return float(gmean(np.sqrt((errors**2).mean())))


def with_running_bias(errors: pd.DataFrame, gain: float) -> pd.DataFrame:
    """What is left of the errors, when each batch is corrected by those before it."""
    level = pd.concat([0 * errors[:1].fillna(0), errors]).ewm(alpha=gain, adjust=False).mean()
    return errors - level.to_numpy()[np.arange(len(errors)) // BATCH * BATCH]


def baselines(replay: Replay, first: simshot.Predictor) -> dict[str, float]:
    def refitted(window: int) -> float:
        models = (replay.fit(max(count - window, 0), count) for count in replay.counts)
        return rmse(replay.errors(replay.predictions(models)))

    never = replay.errors(replay.predictions(first for _ in replay.counts))
    return {
        "never updating": rmse(never),
        "refitting on everything": refitted(len(replay.table)),
        "a recent window": min(map(refitted, WINDOWS)),
        "a running bias": min(rmse(with_running_bias(never, gain)) for gain in (*GAINS[1:], 0.02)),
    }


def updated(replay: Replay, model: simshot.Predictor) -> tuple[float, float, float]:
    """The RMSE, the coverage (%), and the longest time."""
    seconds = []

    def models(model: simshot.Predictor) -> Iterator[simshot.Predictor]:
        for count in replay.counts:
            yield model
            started, model = time.process_time(), model.update(replay.rows(count, count + BATCH))
            seconds.append(time.process_time() - started)

    predicted = replay.predictions(models(model))
    measured = replay.table.loc[predicted.index]
    inside = [measured[y].between(predicted[f"{y}_low"], predicted[f"{y}_high"]) for y in replay.outputs]
    return rmse(replay.errors(predicted)), 100 * float(np.mean(inside)), max(seconds)


def default_glycerin(labels: int) -> float:
    """The time to update the default model, whose members include a network."""
    model, log = simshot.load(run("process=glycerin", "seed=0")), operate().test[: 12 * labels]
    started = time.process_time()
    model.update(log)
    return time.process_time() - started


def measure() -> list[dict]:
    figures, longest = [], 0.0
    for name, build in replays().items():
        first = (replay := build()).fit(0, replay.first)
        (error, coverage, seconds), others = updated(replay, first), baselines(replay, first)
        beside = f"update {error:.3g}; " + ", ".join(f"{what} {each:.3g}" for what, each in others.items())
        figures += [
            figure(
                f"{name}: RMSE over the best baseline's",
                error / min(others.values()),
                "×",
                most=1,
                peer=beside,
            ),
            figure(f"{name}: coverage of the 90% interval", coverage, "%", least=85),
        ]
        longest = max(longest, seconds)
    return [
        *figures,
        figure("The slowest of those updates", longest, "s", most=5),
        *(
            figure(f"Default glycerin model, {n} more labels", default_glycerin(n), "s", most=5)
            for n in (10, 100)
        ),
    ]
