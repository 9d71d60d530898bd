"""Stage: score every model on the test rows, and finish the champion."""

import numpy as np
import pandas as pd

from simshot.data.write import write_csv
from simshot.fitting.evaluation import evaluate
from simshot.fitting.pretraining import Pretrained
from simshot.fitting.query import Query
from simshot.fitting.refit import Trained
from simshot.fitting.results import Results
from simshot.fitting.selection import Selection
from simshot.fitting.validation import Validated
from simshot.predictor import storage
from simshot.runtime.files import write_json
from simshot.stages import compute, handover, layout
from simshot.stages.job import Job
from simshot.stages.support_files import read_support

MOST_PLOTTED_POINTS = 2000


def run(job: Job) -> None:
    validated = {name: Validated(**state) for name, state in storage.load(job.out / layout.VALIDATED).items()}
    trained = Trained(
        Query(handover.training(job), handover.testing(job), job.read(layout.QUERY_ABOUT)),
        read_support(job),
        Pretrained(handover.pretrained_network(job), job.read(layout.PRETRAIN_STUDY)),
        job.read(layout.STUDIES),
        Selection(validated, job.read(layout.SELECTION)),
    )
    predictor, results = evaluate(compute.setup(job), trained)
    with job.folder(layout.EVALUATE) as folder:
        storage.save(predictor, folder / layout.FINAL.name)
        storage.save(vars(results), folder / layout.FOUND.name)
    write_csv(_predictions(results), job.out / layout.PREDICTIONS)
    write_csv(_parity(results), job.out / layout.PARITY_PLOT)
    write_json(job.out / layout.METRICS, results.metrics)


def _predictions(results: Results) -> pd.DataFrame:
    process, test = results.process, results.test
    if results.query_about["dated"]:
        time = pd.to_datetime(test.time, unit="s").round("ms")
    else:
        time = test.time / process.seconds_per_time_unit
    keys = {name: values for name, values in ((process.run, test.run_name), (process.time, time)) if name}
    measured = {f"{name}_measured": y for name, y in zip(process.outputs, test.y.T, strict=True)}
    return pd.DataFrame(keys | results.predictions | measured)


def _parity(results: Results) -> pd.DataFrame:
    outputs = results.process.outputs
    measured, predicted = results.test.targets, results.rivals[results.champion]
    row, output = np.nonzero(np.isfinite(measured - predicted))
    points = {"output": np.array(outputs)[output], "measured": measured[row, output]}
    return pd.DataFrame(points | {"predicted": predicted[row, output]})[
        :: len(row) // MOST_PLOTTED_POINTS + 1
    ]
