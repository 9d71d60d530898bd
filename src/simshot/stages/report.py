"""Stage: write the report."""

from pathlib import Path

import pandas as pd

from simshot.data.rows import read_extra, read_rows
from simshot.predictor import storage
from simshot.process import Process
from simshot.report.page import render
from simshot.report.results import Results
from simshot.runtime.files import read_json, write_text
from simshot.stages import layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    write_text(job.out / layout.REPORT, render(read_results(job.out, job.process)))


def read_results(out: Path, process: Process) -> Results:
    support, final = out / layout.SUPPORT_ROWS, None
    if process.traits.whole_runs:  # loading a model is slow, and only curves need new predictions
        final = storage.load(out / layout.FINAL), read_rows(out / layout.FINAL_ROWS, process)
    return Results(
        process=process,
        train=read_rows(out / layout.TRAIN, process),
        test=read_rows(out / layout.TEST, process)[read_extra(out / layout.TEST, "tested")],
        support=read_rows(support, process) if support.exists() else None,
        predictions=pd.read_parquet(out / layout.TEST_PREDICTIONS),
        query_about=read_json(out / layout.QUERY_ABOUT),
        support_about=read_json(out / layout.SUPPORT_ABOUT),
        pretraining=read_json(out / layout.PRETRAIN_STUDY),
        studies=read_json(out / layout.STUDIES),
        selection=read_json(out / layout.SELECTION),
        evaluation=read_json(out / layout.EVALUATION),
        metrics=read_json(out / layout.METRICS),
        advice=read_json(out / layout.ADVICE),
        final=final,
    )
