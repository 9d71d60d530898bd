"""What a budget costs in accuracy. The suite's tasks, all draws, are fitted with `budget.calls` and with
unlimited calls. A dynamic call is one run of six times `memory_rows`, 144 to 600 rows. The synthetic glycerin
flowsheet is a black box, fitted to 100 settled rows of the virtual plant and scored on 500 more against
noise-free values. The reactor is made up: a function that sleeps 0.2 s a case, and 25 noisy rows of a plant
that it does not quite match.
"""

import math
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import yaml
from scipy.stats import gmean

import simshot
from benchmarks.figures import figure
from benchmarks.tasks import TASKS, fitted
from simshot.config.project import TEMPLATE
from simshot.simulators.glycerin import Glycerin
from simshot.simulators.glycerin.plant import VirtualPlant

BUDGETS = {"steady": 200, "dynamic": 100, "curve": 280}


def measure() -> list[dict]:
    figures = _reactor()
    with ProcessPoolExecutor(2) as pool:
        glycerin = [pool.submit(_glycerin_errors, calls) for calls in (500, "unlimited")]
        draws = {
            name: [pool.submit(_ratio, name, draw) for draw in range(task.draws)]
            for name, task in TASKS.items()
            if task.simulator
        }
        found = {name: np.array([draw.result() for draw in each]).T for name, each in draws.items()}
    for kind, calls in BUDGETS.items():
        own = {name: gmean(ratios) for name, (ratios, *_) in found.items() if TASKS[name].kind == kind}
        each = ", ".join(f"`{name}` {ratio:.2f}" for name, ratio in own.items())
        limited, unlimited = np.mean([found[name][1:].mean(axis=1) for name in own], axis=0)
        what, most = (
            f"The {kind} tasks: RMSE with {calls} calls over unlimited",
            None if kind == "curve" else 1.05,
        )
        beside = f"{each}; coverage {limited:.0%} against {unlimited:.0%}"
        figures.append(figure(what, gmean(list(own.values())), "×", most=most, peer=beside))
    limited, unlimited = (each.result() for each in glycerin)
    for name, error in limited.items():
        what, beside = (
            f"Glycerin, `{name}`: RMSE with 500 cases over unlimited",
            f"{error:.3g} against {unlimited[name]:.3g}",
        )
        figures.append(figure(what, error / unlimited[name], "×", most=1.1, peer=beside))
    return figures


def _ratio(name: str, draw: int) -> tuple[float, float, float]:
    task, scores = TASKS[name], []
    train, test = task.split(draw)
    for calls in (BUDGETS[task.kind], "unlimited"):
        model = fitted(task, train, test, {"budget.calls": calls})
        scores.append(task.score(train, test, model.predict(task.blind(test))))
    return scores[0]["rmse"] / scores[1]["rmse"], scores[0]["coverage"], scores[1]["coverage"]


def _glycerin_errors(calls: int | str) -> pd.Series:
    plant, simulator = VirtualPlant(0), Glycerin()
    log = plant.noise_free_log(1200)[::12].reset_index(drop=True)
    settled = log.assign(**plant.settle({name: log[name].to_numpy() for name in simulator.inputs}, hour=100))
    settled = settled.sample(frac=1, random_state=0).dropna().drop(columns="time_h")
    noisy = plant.with_noise(settled.loc[settled.index.repeat(12)].reset_index(drop=True))[::12]
    described = yaml.safe_load((TEMPLATE / "conf/process/glycerin.yaml").read_bytes())["process"]
    settings = {"process.variables": described["variables"], "budget.calls": calls, "workers.count": 1}
    outputs = ["production", "product_water"]
    model = simshot.fit(noisy[:100], outputs, simulator, settings=settings | {"query.test": noisy[100:]})
    errors = model.predict(noisy[100:])[outputs] - settled[outputs][100:].to_numpy()
    return (errors**2).mean() ** 0.5


def reactor(temperature: float, feed: float, catalyst: float, rate: float, activation: float) -> dict:
    time.sleep(0.2)
    damkoehler = rate * math.exp(activation * (1 / 348 - 1 / (temperature + 273))) * catalyst / feed
    return {"conversion": 100 * damkoehler / (1 + damkoehler)}


def _reactor() -> list[dict]:
    rng = np.random.default_rng(0)
    ranges = {"temperature": (60, 90), "feed": (2, 6), "catalyst": (3, 8)}
    rows = pd.DataFrame({name: rng.uniform(*ends, 525) for name, ends in ranges.items()})
    rate = (
        1.1
        * np.exp(6500 * (1 / 348 - 1 / (rows["temperature"] + 273)))
        * rows["catalyst"] ** 0.9
        / rows["feed"]
    )
    truth = 97 * (1 - (1 + rate / 1.2) ** -1.2)
    rows["conversion"] = truth + rng.normal(0, 0.4, len(rows))
    parameters = {"rate": simshot.Parameter(0.7, 0.1, 5), "activation": simshot.Parameter(5000, 2500, 10000)}
    simulator, started = (
        simshot.Function(reactor, list(ranges), ["conversion"], parameters),
        time.perf_counter(),
    )
    models = [simshot.fit(rows[:25], "conversion", simulator)]
    seconds = time.perf_counter() - started
    models.append(simshot.fit(rows[:25], "conversion"))
    ours, plain = (
        ((model.predict(rows[25:])["conversion"] - truth[25:]) ** 2).mean() ** 0.5 for model in models
    )
    calls = models[0].results["support_about"]["emulator"]["calls"]
    return [
        figure("The reactor, default settings", seconds, "s", most=120, peer=f"{calls} calls"),
        figure(
            "Its RMSE over that with no simulator",
            ours / plain,
            "×",
            most=1,
            peer=f"{ours:.2f} against {plain:.2f} %",
        ),
    ]
