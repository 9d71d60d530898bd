"""Stage: advise from the latest rows, and write the model folder, which carries the advice settings."""

from dataclasses import asdict, replace

from simshot.operating.advice.advise import advise_rows
from simshot.predictor import storage
from simshot.runtime.files import write_json
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.tracking.folder import save_model


def run(job: Job) -> None:
    advice = job.config.advice.model_dump(mode="json")
    predictor = replace(storage.load(job.out / layout.FINAL), advice=advice)
    results = storage.load(job.out / layout.FOUND)
    write_json(job.out / layout.ADVICE, asdict(advise_rows(predictor, results["latest"])))
    save_model(predictor, results, job.out / layout.MODEL)
