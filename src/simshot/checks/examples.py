"""Small synthetic processes, one of each kind, on which a candidate can be tried."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Context
from simshot.process import Process
from simshot.simulators.base import Named, Parameter, Simulator
from simshot.support.bounds import TIME
from simshot.support.design import design, simulate

BOUNDS = {"heat": (1.0, 3.0), "flow": (1.0, 2.0), TIME: (1.0, 12.0)}
TRUTH = {"gain": np.array([2.6]), "lag_s": np.array([3.0])}
NOISE = 0.005  # relative
TIMING: dict[str, tuple[dict[str, Any], int]] = {
    "steady": ({}, 60),
    "dynamic": ({"step_s": 1, "memory_rows": 12}, 240),
    "curve": ({"time": "time", "run": "run"}, 120),
}


@dataclass(frozen=True)
class Example:
    context: Context
    rows: Rows


class Lag(Simulator):
    """A first-order lag that starts from zero."""

    inputs, results = ("heat", "flow"), ("rise",)
    parameters = {"gain": Parameter(2, 0.5, 8), "lag_s": Parameter(2, 0.5, 8)}  # noqa: RUF012

    def steady(self, inputs: Named, parameters: Named) -> Named:
        return {"rise": parameters["gain"] * inputs["heat"] / np.sqrt(inputs["flow"])}

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        settled = super().transient(inputs, time, parameters, start)["rise"]
        kept = np.exp(-np.diff(time, prepend=0) / parameters["lag_s"][:, None])
        rise = settled * (1 - kept)
        for row in range(1, time.shape[1]):
            rise[:, row] = kept[:, row] * rise[:, row - 1] + (1 - kept[:, row]) * settled[:, row - 1]
        return {"rise": rise}


def examples() -> list[Example]:
    variables = {"heat": {"role": "manipulated"}, "flow": {"role": "disturbance"}, "rise": {"role": "output"}}
    found = []
    for kind, (timing, count) in TIMING.items():
        process = Process.parse({"name": kind, "kind": kind, "variables": variables, **timing}, "process")
        rows, _ = simulate(Lag(), process, design(process, BOUNDS, count, seed=0), TRUTH)
        noisy = rows.y * np.random.default_rng(0).normal(1, NOISE, rows.y.shape)
        found.append(
            Example(Context(process, 0, Lag(), BOUNDS, calibration_starts=1), replace(rows, y=noisy))
        )
    return found
