"""Stage: write the report."""

from html import escape

from simshot.files import json_text, write_text
from simshot.stages import layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    metrics = escape(json_text(job.read(layout.METRICS)))
    write_text(job.out / layout.REPORT, f'<!doctype html><meta charset="utf-8"><pre>{metrics}</pre>')
