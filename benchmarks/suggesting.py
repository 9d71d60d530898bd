"""Six steady tasks of the suite, over 30 seeds. Each seed draws a pool of up to 300 real rows, and other
rows to test on: from other hulls, modules or mixes where the data has them, and otherwise at random. `xylene`
has too few rows. Every arm starts from the same 5 random labels, and uses the same default fit, with the
task's simulator if it has one. `suggest` then chooses among the pool, whose outputs it is not given, in
batches of 5, 5 and 10, with a new fit before each. The space-filling arm adds the row that is farthest from
those it has, in standardised inputs. Ratios of RMSE are geometric means over the seeds. Ten seeds leave
too much to chance, so the figure of each ten is given too.
"""

from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from importlib import import_module
from io import StringIO
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from benchmarks.figures import figure
from benchmarks.runs import DATA
from benchmarks.tasks import TASKS, fitted
from simshot.operating.planning.suggest import suggest

STEADY = ("power_plant", "yacht", "solar", "concrete", "tower", "wastewater")
SEEDS = range(30)
POOL, START, BATCHES, FEW, MANY = 300, 5, (5, 5, 10), 25, 40


def measure() -> list[dict]:
    cases = list(product(STEADY, SEEDS))
    with ProcessPoolExecutor(2) as workers:
        errors = pd.DataFrame(
            workers.map(_errors, *zip(*cases, strict=True)), pd.MultiIndex.from_tuples(cases)
        )
    logs = np.log(errors)
    versus = logs.rsub(logs["suggested"], axis=0)

    def ratio(what: str, arm: str) -> dict:
        by_seed = versus[arm].groupby(level=1).mean()
        mean, error = np.exp(by_seed.mean()), by_seed.sem()
        tens = ", ".join(f"{each:.3f}" for each in np.exp(by_seed.groupby(lambda seed: seed // 10).mean()))
        return figure(what, mean, "×", most=1, peer=f"standard error {mean * error:.3f}; by ten seeds {tens}")

    by_task = np.exp(logs.sub(logs["many"], axis=0).groupby(level=0, sort=False).mean())
    return [
        ratio(f"RMSE with {FEW} suggested labels, over that with {MANY} random ones", "many"),
        ratio(f"The same, over that with {FEW} space-filling ones", "filling"),
        ratio(f"The same, over that with {FEW} random ones", "few"),
        *(
            figure(
                f"`{task.Index}`: {FEW} suggested, over {MANY} random",
                task.suggested,
                "×",
                peer=f"{FEW} space-filling {task.filling:.2f} ×, {FEW} random {task.few:.2f} ×",
            )
            for task in by_task.itertuples()
        ),
    ]


def _errors(name: str, seed: int) -> dict[str, float]:
    """Each arm's RMSE. The pool is in random order."""
    suite = import_module("tasks")
    task, table = TASKS[name], _table(suite, name)
    table = table.dropna(subset=list(task.outputs))
    pool, test = (
        each.reset_index(drop=True) for each in suite.sampled(table, min(POOL, len(table) // 2), seed)
    )
    inputs = task.inputs(pool)

    def model(chosen: list[int]):
        with redirect_stderr(StringIO()):  # given test rows, it learns from every label; they steer nothing
            return fitted(task, pool.loc[chosen], test[:10])

    suggested = list(range(START))
    for count in BATCHES:
        suggested += suggest(model(suggested), count, pool[inputs].drop(suggested)).index.tolist()
    arms = {"suggested": suggested, "filling": _space_filling(pool[inputs])}
    arms |= {"few": list(range(FEW)), "many": list(range(MANY))}
    return {
        arm: task.score(pool.loc[chosen], test, model(chosen).predict(test[inputs]))["rmse"]
        for arm, chosen in arms.items()
    }


def _table(suite, name: str) -> pd.DataFrame:
    if name == "tower":
        return pd.read_csv(DATA / "tower" / "tower.csv").select_dtypes("number")
    unused = ["Voc_V", "Isc_A", "out_BOD_mg_L", "out_SS_mg_L", "time_s"]
    return suite.table({"solar": "pv_matrix"}.get(name, name)).drop(columns=unused, errors="ignore")


def _space_filling(pool: pd.DataFrame) -> list[int]:
    x, chosen = ((pool - pool.mean()) / pool.std()).fillna(0).to_numpy(), list(range(START))
    while len(chosen) < FEW:
        chosen.append(int(cdist(x, x[chosen]).min(axis=1).argmax()))
    return chosen
