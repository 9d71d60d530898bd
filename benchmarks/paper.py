"""`experiment=paper_glycerin` in full on the synthetic plant: 100 labels, 50 trials in every study, and
seeds 0 to 4. Each figure is the median test RMSE, with every seed's beside it. The networks read the paper's
ten inputs, and `ridge` and the simulator all twelve. Each departure is added alone to the paper's protocol,
for seeds 0 to 2, and `model=fsl_lstm` has them all. The paper's R² are of its own private plant: they are
quoted, not reproduced.
"""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.figures import figure
from benchmarks.runs import metrics, run, score

UNITS = {"production": "kg/h", "product_water": "%"}
PUBLISHED = {
    "fsl_lstm": (0.895, 0.995),
    "lstm": (0.498, 0.801),
    "fnn": (0.541, 0.793),
    "rnn": (0.309, 0.204),
    "narx": (0.397, 0.149),
    "ridge": (None, None),
    "simulator": (None, None),
}
PAPER, ALONE = "experiment=paper_glycerin", "model.baselines=[]"
DEPARTURES = {
    "40,000 support rows": [PAPER, "support.rows=40000"],
    "All twelve inputs": [PAPER, "network.ignore=[]"],
    "Offsets on the readings": [PAPER, "pretrain.reading_bias=0.3"],
    "Batches of rows": [PAPER, "finetune.batch_rows=1536"],
    "Rescaled outputs and anchored L2": [PAPER, "finetune.rescale=true", "finetune.anchored=true"],
    "The lesson": [PAPER, "finetune.lesson=1200"],
    "`model=fsl_lstm`": ["model=fsl_lstm"],
}


def measure() -> list[dict]:
    faithful = _over_seeds(5, PAPER)
    departed = {name: _over_seeds(3, *settings, ALONE) for name, settings in DEPARTURES.items()}
    figures = []
    for index, output in enumerate(UNITS):
        for model, published in PUBLISHED.items():
            r2 = f"R² {score(faithful, model, output, 'r2'):.3f}"
            r2 += f", the paper's {published[index]}" if published[index] else ""
            figures.append(_error(f"the paper's protocol, `{model}`", faithful, model, output, f"; {r2}"))
        figures += [_error(f"FSL-LSTM. {name}", runs, "fsl_lstm", output) for name, runs in departed.items()]
    return figures


def _over_seeds(count: int, *settings: str) -> list[dict]:
    with ThreadPoolExecutor(2) as pool:
        return list(
            pool.map(lambda seed: metrics(run(*settings, f"seed={seed}", "workers.count=1")), range(count))
        )


def _error(what: str, runs: list[dict], model: str, output: str, remark: str = "") -> dict:
    seeds = ", ".join(f"{each['test'][model][output]['rmse']:.3g}" for each in runs)
    return figure(f"`{output}`: {what}", score(runs, model, output), UNITS[output], peer=seeds + remark)
