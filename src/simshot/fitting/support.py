"""The support set: cases from the simulator or from an exported table. No plant label is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.load import Source, load_cases
from simshot.data.rows import Rows
from simshot.fitting.setup import Setup
from simshot.runtime.words import agreeing
from simshot.simulators.base import Simulator
from simshot.simulators.replay import named_inputs, simulated_readings
from simshot.support.bounds import Bounds, widened
from simshot.support.design import design, held_steady, simulate

ROWS_FOR_READINGS = 500  # enough to find the range of each reading, when nothing is pretrained


@dataclass(frozen=True)
class Support:
    rows: Rows | None
    about: dict[str, Any]  # "source", "bounds", "rows" and "notes"; for a table, the "columns" that it has


def make_support(setup: Setup, ranges: Bounds, table: Source | None = None) -> Support:
    """`ranges` are those of the training rows' inputs."""
    bounds = widened(setup.process, ranges, setup.settings.support.widen)
    rows, about = None, {"source": "none", "notes": list[str]()}
    if setup.simulator:
        rows, about = _simulated(setup, setup.simulator, bounds)
    elif table is not None:
        rows, about = _exported(setup, table, bounds)
    if rows:
        about["notes"] = [*about["notes"], *_misses(setup, rows, ranges)]
    setup.progress.say(*about["notes"])
    return Support(rows, {"bounds": bounds, "rows": len(rows or ())} | about)


def _simulated(setup: Setup, simulator: Simulator, bounds: Bounds) -> tuple[Rows | None, dict[str, Any]]:
    process, wanted = setup.process, setup.settings.support
    source = "column" if process.predictions else "simulator"
    about: dict[str, Any] = {"source": source, "failed": 0, "notes": []}
    readings = simulated_readings(simulator, process)
    if not (wanted.needed or readings):
        return None, about
    count = wanted.rows if wanted.needed else min(wanted.rows, ROWS_FOR_READINGS)
    cases = design(process, bounds, count, setup.settings.seed)
    rows, failed = simulate(simulator, process, cases)
    if failed:
        were = agreeing(failed, "was", "were")
        note = f"The simulator failed on {failed} of {len(cases)} simulated rows, which {were} left out."
        about |= {"failed": failed, "notes": [note]}
    # The simulator decides its readings' ranges, so a plant reading that leaves its own changes nothing here.
    values = named_inputs(process, rows.x)
    simulated = {name: (float(values[name].min()), float(values[name].max())) for name in readings}
    return rows, about | {"bounds": {**bounds, **simulated}}


def _exported(setup: Setup, table: Source, bounds: Bounds) -> tuple[Rows, dict[str, Any]]:
    cases, notes = load_cases(table, setup.process)
    varied = [name for name, x in named_inputs(setup.process, cases.x).items() if np.isfinite(x).all()]
    rows = held_steady(setup.process, cases, bounds, setup.settings.seed)
    return rows, {"source": "table", "columns": varied, "notes": notes}


def _misses(setup: Setup, rows: Rows, ranges: Bounds) -> list[str]:
    return [
        f"'{name}' runs from {x.min():.4g} to {x.max():.4g} in the simulated cases but from "
        f"{ranges[name][0]:.4g} to {ranges[name][1]:.4g} in the plant's data. "
        "They do not overlap: check its unit."
        for name, x in zip(setup.process.inputs, rows.x.T, strict=True)
        if x.max() < ranges[name][0] or x.min() > ranges[name][1]
    ]
