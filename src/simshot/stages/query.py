"""Stage: read the measurements, and set aside test rows and validation folds."""

from typing import Any

import numpy as np

from simshot.data import split
from simshot.data.dataset import Dataset
from simshot.data.load import Source, load_measured
from simshot.data.rows import Rows, write_rows
from simshot.errors import SimshotError
from simshot.runtime.files import write_json
from simshot.runtime.progress import say
from simshot.simulators.loading import call_target
from simshot.stages import layout
from simshot.stages.job import Job
from simshot.support.bounds import data_ranges


def run(job: Job) -> None:
    process, query = job.process, job.config.query
    train, test, about, extra = read_query(job)
    say(*about["notes"])
    write_rows(train, process, job.out / layout.TRAIN, fold=split.folds(process, train, query.folds))
    write_rows(test, process, job.out / layout.TEST, **extra)
    write_json(job.out / layout.RANGES, data_ranges(process, train))
    write_json(job.out / layout.QUERY_ABOUT, about)


def read_query(job: Job) -> tuple[Rows, Rows, dict[str, Any], dict[str, Any]]:
    """The training rows, the test rows, what is to be said of them, and further columns of the test rows."""
    process, query = job.process, job.config.query
    train_sources, test_sources, builtin = _sources(job)
    loaded = load_measured(train_sources, process)
    train = split.oldest_run_first(loaded.rows) if loaded.dated else loaded.rows
    notes, extra = loaded.notes, {}
    split.require_labels(process, train)
    if test_sources:
        tests = load_measured(test_sources, process)
        test, tested = tests.rows, np.ones(len(tests.rows), bool)
        notes = notes + [f"Test data: {note}" for note in tests.notes]
        if not split.scorable(test).any():
            raise SimshotError("query.test has no measured output to score. Give a file that has some.")
        if builtin and builtin.test_noise_free is not None and not query.test:
            extra = {
                f"noise_free_{name}": builtin.test_noise_free[name].to_numpy() for name in process.outputs
            }
    else:
        test, tested = train, split.hold_out(process, train, query.test_share, query.test_runs)
        train = test[~tested]
        split.require_labels(
            process, train, "That is after holding some out to test; query.test avoids this."
        )
    if query.shots:
        train = split.first_labels(train, query.shots)
        split.require_labels(process, train, "That is after applying query.shots.")
    about = {
        "synthetic": bool(builtin and builtin.synthetic),
        "dated": loaded.dated,
        "held_out": not test_sources,
        "refit": not test_sources and not query.shots,  # whether the final model learns the test rows too
        "folds": query.folds,
        "train_labels": int(train.labelled.sum()),
        "test_labels": int((split.scorable(test) & tested).sum()),
        "notes": notes,
    }
    return train, test, about, extra | {"tested": tested}


def _sources(job: Job) -> tuple[list[Source], list[Source], Dataset | None]:
    query = job.config.query
    test: list[Source] = [job.user_file(name) for name in query.test]
    if query.train:
        return [job.user_file(name) for name in query.train], test, None
    if not query.builtin:
        raise SimshotError(
            f"The process '{job.process.name}' brings no data. Name your file: query.train=FILE."
        )
    builtin: Dataset = call_target(query.builtin, "query.builtin")
    return [builtin.train], test or ([] if builtin.test is None else [builtin.test]), builtin
