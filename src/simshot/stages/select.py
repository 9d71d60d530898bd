"""Stage: cross-validate the candidates inside the training rows, and pick the champion."""

import pandas as pd

from simshot.adapters.base import failure_notes
from simshot.fitting.selection import select
from simshot.predictor import storage
from simshot.runtime.files import write_json
from simshot.stages import compute, handover, layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    setup, training = compute.setup(job), handover.training(job)
    selection = select(setup, handover.candidates(job, setup, training), job.read(layout.STUDIES), training)
    job.progress.say(*failure_notes(setup.simulator))
    generated = [
        pd.DataFrame(points).assign(_model=name)
        for name, result in selection.results.items()
        if (points := result.model.semi_empirical())
    ]
    with job.folder(layout.SELECT) as folder:
        write_json(folder / layout.SELECTION.name, selection.about)
        validated = {name: vars(result) for name, result in selection.results.items()}
        storage.save(validated, folder / layout.VALIDATED.name)
        if generated:
            pd.concat(generated).to_parquet(folder / layout.SEMI_EMPIRICAL.name, index=False)
