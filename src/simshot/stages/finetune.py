"""Stage: on the plant's training rows, search each candidate's settings and sweep its iteration count."""

from typing import Any

import numpy as np
import pandas as pd

from simshot.data.write import write_csv
from simshot.fitting.tuning import tune
from simshot.runtime.files import write_json
from simshot.stages import compute, handover, layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    setup, training = compute.setup(job), handover.training(job)
    studies = tune(setup, handover.candidates(job, setup, training), training)
    with job.folder(layout.FINETUNE) as folder:
        write_json(folder / layout.STUDIES.name, studies)
    _write_plots(job, {"pretrain": job.read(layout.PRETRAIN_STUDY)} | studies)


def _write_plots(job: Job, studies: dict[str, Any]) -> None:
    trials, sweeps = [], []
    for name, study in studies.items():
        if study:
            best = np.fmin.accumulate(np.array([trial["loss"] for trial in study["trials"]], float))
            trials += [(name, number, loss) for number, loss in enumerate(best)]
        if study and (sweep := study.get("sweep")):
            for output, r2 in sweep["r2"].items():
                sweeps += [(name, output, *point) for point in zip(sweep["iterations"], r2, strict=True)]
    write_csv(pd.DataFrame(trials, columns=["study", "trial", "best_loss"]), job.out / layout.SEARCH_PLOT)
    write_csv(
        pd.DataFrame(sweeps, columns=["model", "output", "iteration", "r2"]), job.out / layout.SWEEP_PLOT
    )
