"""Ten histories of the synthetic glycerin plant, each fitted by `residual` on its 100 labels and its
readings. Five parameters have a true value. The plant's heat transfer falls from 0.85 to 0.80 of the design's
while it is logged, so its truth is the mean, 0.825. The plant's sensors have errors of gain and offset that
the simulator knows nothing of.
"""

import numpy as np

from benchmarks.figures import figure
from simshot.config.in_memory import compose_in_memory
from simshot.fitting.query import make_query
from simshot.models.base import Context
from simshot.models.residual import Residual
from simshot.simulators.loading import build_simulator

HISTORIES = 10
TRUTH = {
    "stage_efficiency": 0.75,
    "pressure_drop_factor": 1.4,
    "heat_transfer_factor": 0.825,
    "holdup_factor": 1.0,
    "side_split": 0.8,
}


def _estimates(history: int) -> dict[str, dict]:
    config = compose_in_memory({"process": "glycerin", "query.builtin.seed": history}, None)
    context = Context(config.process, config.seed, build_simulator(config.simulator))
    model = Residual(context).fit(make_query(config, [], []).training.rows, {})
    return model.calibrated().estimates


def measure() -> list[dict]:
    histories, figures = [_estimates(history) for history in range(HISTORIES)], []
    for name, truth in TRUTH.items():
        low, high, determined = np.array(
            [[each[name][key] for key in ("low", "high", "determined")] for each in histories]
        ).T
        beside = (
            f"true {truth:g}; median range {np.median(low):.3g} to {np.median(high):.3g}; "
            f"determined in {determined.sum():.0f}"
        )
        figures.append(figure(f"`{name}`", 100 * np.mean((low <= truth) & (truth <= high)), "%", peer=beside))
    held = np.mean([each["measured"] for each in figures])
    return [figure("90% ranges that hold the truth", held, "%", least=80), *figures]
