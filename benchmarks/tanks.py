"""Real data, default settings, median of three seeds. The free-run RMSE is over test rows 50 to 1,023; the
first 50 levels start the state. FSL-LSTM is `model=fsl_lstm`. The wrong simulator lowers the level when the
pump runs, whatever its parameters.
"""

import shutil
from pathlib import Path

from benchmarks.figures import figure
from benchmarks.runs import DATA, interval_figure, over_seeds, score, scratch, winners

SETTINGS = "process=tanks", f"query.train={DATA / 'tanks/train.csv'}", f"query.test={DATA / 'tanks/test.csv'}"
OUTPUT = "level_V"
WITHOUT_SIMULATOR = ("gaussian_process", "linear", "ridge", "trees")


def measure() -> list[dict]:
    figures = []
    for rows, best, fine_tuned in ((256, 0.25, 0.33), (1024, 0.18, 0.25)):
        runs, what = over_seeds(*SETTINGS, f"query.shots={rows}"), f"{rows:,} rows"
        networks = over_seeds(*SETTINGS, f"query.shots={rows}", "model=fsl_lstm")
        seeds = ", ".join(f"{score([each], 'fsl_lstm', OUTPUT):.3f}" for each in networks)
        rmse = {model: score(runs, model, OUTPUT) for model in ("champion", "calibrated")}
        rmse |= {model: score(networks, model, OUTPUT) for model in ("fsl_lstm", "lstm")}
        beside = f"{winners(runs)}; `calibrated` {rmse['calibrated']:.3f} V"
        figures += [
            figure(f"{what}: `auto`", rmse["champion"], "V", most=best, peer=beside),
            figure(
                f"{what}: FSL-LSTM",
                rmse["fsl_lstm"],
                "V",
                most=fine_tuned,
                peer=f"each seed {seeds}; from scratch {rmse['lstm']:.3f} V",
            ),
            interval_figure(what, runs, OUTPUT, "V"),
        ]
    shutil.copy(Path(__file__).with_name("wrong_tanks.py"), scratch())
    runs = over_seeds(*SETTINGS, "query.shots=1024", "simulator._target_=wrong_tanks.WrongTanks")
    plain = min(WITHOUT_SIMULATOR, key=lambda model: score(runs, model, OUTPUT))
    ours, theirs = score(runs, "champion", OUTPUT), score(runs, plain, OUTPUT)
    beside = f"{ours:.3f} V, {winners(runs)}; `{plain}` {theirs:.3f} V"
    return [
        *figures,
        figure(
            "Wrong simulator: `auto` over the best model without one",
            ours / theirs,
            "×",
            most=1.1,
            peer=beside,
        ),
    ]
