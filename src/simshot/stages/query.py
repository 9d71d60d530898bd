"""Stage: read the measurements, and set aside test rows and validation folds."""

import numpy as np

from simshot.data.rows import write_rows
from simshot.fitting.query import Query, input_ranges, make_query
from simshot.runtime.files import write_json
from simshot.runtime.progress import say
from simshot.stages import layout
from simshot.stages.job import Job


def run(job: Job) -> None:
    process, query = job.process, read_query(job)
    training, testing = query.training, query.testing
    say(*query.about["notes"])
    truths = (
        {} if testing.noise_free is None else dict(zip(process.outputs, testing.noise_free.T, strict=True))
    )
    extra = {f"noise_free_{name}": values for name, values in truths.items()}
    write_rows(
        training.rows,
        process,
        job.out / layout.TRAIN,
        fold=training.fold,
        dated=np.full(len(training.rows), training.dated),
    )
    write_rows(testing.rows, process, job.out / layout.TEST, **extra, tested=testing.tested)
    write_json(job.out / layout.RANGES, input_ranges(job.config, training))
    write_json(job.out / layout.QUERY_ABOUT, query.about)


def read_query(job: Job) -> Query:
    train, test = (
        [job.user_file(name) for name in names] for names in (job.config.query.train, job.config.query.test)
    )
    return make_query(job.config, train, test)
