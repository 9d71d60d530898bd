"""Stage: make the support set, from the simulator or from an exported table. It reads no plant label."""

from typing import Any

import numpy as np

from simshot.data.load import load_cases
from simshot.data.rows import Rows, write_rows
from simshot.errors import SimshotError
from simshot.runtime.files import write_json
from simshot.runtime.progress import say
from simshot.simulators.loading import build_simulator
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.support.bounds import Bounds, widened
from simshot.support.design import design, held_steady, simulate
from simshot.support.replay import named_inputs


def run(job: Job) -> None:
    ranges = job.read(layout.RANGES)
    bounds = widened(job.process, ranges, job.config.support.widen)
    rows, about = None, {"source": "none", "notes": list[str]()}
    if "_target_" in job.config.simulator:
        rows, about = _simulated(job, bounds)
    elif job.config.simulator:
        rows, about = _exported(job, bounds)
    with job.folder(layout.SUPPORT) as folder:
        if rows:
            write_rows(rows, job.process, folder / layout.SUPPORT_ROWS.name)
            about["notes"] = [*about["notes"], *_misses(job, rows, ranges)]
        write_json(folder / layout.SUPPORT_ABOUT.name, {"bounds": bounds, "rows": len(rows or ())} | about)
    say(*about["notes"])


def _simulated(job: Job, bounds: Bounds) -> tuple[Rows, dict[str, Any]]:
    simulator = build_simulator(job.config.simulator)
    if missing := [name for name in job.process.outputs if name not in simulator.results]:
        raise SimshotError(
            f"The simulator's results ({', '.join(simulator.results)}) lack the output {', '.join(missing)}. "
            "Use the same names in both, or choose simulator=none."
        )
    cases = design(job.process, bounds, job.config.support.rows, job.config.seed)
    rows, failed = simulate(simulator, job.process, cases)
    notes = [f"The simulator failed on {failed} of {len(cases)} support rows, which were left out."] * bool(
        failed
    )
    # The simulator decides its readings' ranges, so a plant reading that leaves its own changes nothing here.
    given = {name: x for name, x in named_inputs(job.process, rows.x).items() if name in simulator.results}
    bounds = {**bounds, **{name: (float(x.min()), float(x.max())) for name, x in given.items()}}
    return rows, {"source": "simulator", "failed": failed, "notes": notes, "bounds": bounds}


def _exported(job: Job, bounds: Bounds) -> tuple[Rows, dict[str, Any]]:
    cases, notes = load_cases(job.user_file(job.config.simulator["table"]), job.process)
    varied = [name for name, x in zip(job.process.inputs, cases.x.T, strict=True) if np.isfinite(x).all()]
    rows = held_steady(job.process, cases, bounds, job.config.seed)
    return rows, {"source": "table", "columns": varied, "notes": notes}


def _misses(job: Job, rows: Rows, ranges: Bounds) -> list[str]:
    return [
        f"'{name}' runs from {x.min():.4g} to {x.max():.4g} in the support set but from "
        f"{ranges[name][0]:.4g} to {ranges[name][1]:.4g} in the plant's data. "
        "They do not overlap: check its unit."
        for name, x in zip(job.process.inputs, rows.x.T, strict=True)
        if x.max() < ranges[name][0] or x.min() > ranges[name][1]
    ]
