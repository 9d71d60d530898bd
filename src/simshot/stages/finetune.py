"""Stage: on the plant's training rows, search each candidate's settings and sweep its iteration count."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from simshot.data import split
from simshot.data.rows import Rows, read_extra, read_rows
from simshot.data.write import write_csv
from simshot.models.base import Candidate
from simshot.runtime.files import read_json, write_json
from simshot.runtime.sources import code_digest
from simshot.search.sweep import sweep_iterations
from simshot.stages import compute, layout
from simshot.stages.candidates import build_candidates, build_context
from simshot.stages.job import Job, path_digest


def run(job: Job) -> None:
    train = read_rows(job.out / layout.TRAIN, job.process)
    candidates = build_candidates(job, build_context(job, train))
    rows = split.searched_rows(job.process, train)
    folds = int(read_extra(job.out / layout.TRAIN, "fold").max()) + 1
    with compute.workers(job) as pool:
        studies = {
            name: _tune(job, name, candidate, rows, folds, pool)
            for name, candidate in candidates.items()
            if not candidate.obstacle()
            and candidate.search_space()
            and "settings_from" not in job.config.candidates[name]
        }
    with job.folder(layout.FINETUNE) as folder:
        write_json(folder / layout.STUDIES.name, studies)
    _write_plots(job, {"pretrain": job.read(layout.PRETRAIN_STUDY)} | studies)


def _tune(
    job: Job, name: str, candidate: Candidate, rows: Rows, folds: int, pool: Executor
) -> dict[str, Any]:
    config, entry = job.config, job.config.candidates[name]
    identity: list[Any] = [entry, rows.digest(), config.trainer.accelerator]
    targets = [__name__, entry["_target_"]]
    if candidate.uses_simulator:
        identity += [config.simulator, config.calibration.starts, candidate.context.bounds]
        identity += [path_digest(job.out / layout.PRETRAINED)] if entry.get("needs_pretraining") else []
        targets += [config.simulator.get("_target_", "")]
    with compute.journal(job, name, identity, code_digest(targets, job.root)) as kept:
        study = compute.search(job, name, candidate, split.search_split(job.process, rows), kept, pool)
        swept = kept / f"sweep-{config.search.trials}-{folds}.json"
        if not swept.exists():
            fold = split.folds(job.process, rows, folds)
            write_json(swept, sweep_iterations(candidate, study["choice"], rows, fold, pool))
        if sweep := read_json(swept):
            study["choice"]["iterations"] = sweep["chosen"]
    return study | {"sweep": sweep, "labels": int(rows.labelled.sum())}


def _write_plots(job: Job, studies: dict[str, Any]) -> None:
    trials, sweeps = [], []
    for name, study in studies.items():
        if study:
            best = np.fmin.accumulate(np.array([trial["loss"] for trial in study["trials"]], float))
            trials += [(name, number, loss) for number, loss in enumerate(best)]
        if study and (sweep := study.get("sweep")):
            for output, r2 in sweep["r2"].items():
                sweeps += [(name, output, *point) for point in zip(sweep["iterations"], r2, strict=True)]
    plots = job.out / layout.PLOTS
    write_csv(pd.DataFrame(trials, columns=["study", "trial", "best_loss"]), plots / "search.csv")
    write_csv(pd.DataFrame(sweeps, columns=["model", "output", "iteration", "r2"]), plots / "sweep.csv")
