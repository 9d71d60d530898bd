"""Stage: advise from the latest rows, and write the model folder, which carries the advice settings."""

from dataclasses import asdict, replace

from simshot.data.rows import read_rows
from simshot.operating.advice.advise import advise_rows
from simshot.predictor import storage
from simshot.runtime.files import publishing, write_json
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.tracking.package import write_model


def run(job: Job) -> None:
    predictor = replace(
        storage.load(job.out / layout.FINAL), advice=job.config.advice.model_dump(mode="json")
    )
    latest = read_rows(job.out / layout.TEST, job.process)
    write_json(job.out / layout.ADVICE, asdict(advise_rows(predictor, latest)))
    with publishing(job.out / layout.MODEL) as draft:
        write_model(predictor, draft)
