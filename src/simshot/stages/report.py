"""Stage: write the report."""

from pathlib import Path

from simshot.predictor import storage
from simshot.predictor.folder import DATA_FOLDER
from simshot.report.page import render
from simshot.report.results import Results
from simshot.runtime.files import read_json, write_text
from simshot.stages import layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    write_text(job.out / layout.REPORT, render(read_results(job.out)))


def read_results(out: Path) -> Results:
    # The model folder's copy has the advice settings, whose constraints the next tests must keep.
    predictor, advice = storage.load(out / layout.MODEL / DATA_FOLDER), read_json(out / layout.ADVICE)
    return Results(**storage.load(out / layout.FOUND), predictor=predictor, advice=advice)
