"""Stage: write the report."""

from pathlib import Path

from simshot.predictor import storage
from simshot.report.page import render
from simshot.report.results import Results
from simshot.runtime.files import read_json, write_text
from simshot.stages import layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    write_text(job.out / layout.REPORT, render(read_results(job.out)))


def read_results(out: Path) -> Results:
    predictor, advice = storage.load(out / layout.FINAL), read_json(out / layout.ADVICE)
    return Results(**storage.load(out / layout.FOUND), predictor=predictor, advice=advice)
