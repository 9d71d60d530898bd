"""The query set: the plant's measurements, with test rows set aside."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.dataset import Dataset
from simshot.data.holding_out import oldest_run_first
from simshot.data.load import Source, load_measured
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.fitting import split
from simshot.fitting.settings import FitSettings
from simshot.runtime.words import agreeing, count
from simshot.screening.screen import Screen
from simshot.simulators.loading import call_target
from simshot.support.bounds import Bounds, data_ranges


@dataclass(frozen=True)
class Training:
    """All that may steer a choice."""

    rows: Rows
    fold: Array  # (rows,) the validation fold that judges each; -1 for none
    dated: bool  # whether their time is seconds since the epoch


@dataclass(frozen=True)
class Testing:
    rows: Rows  # held-out rows keep the earlier ones, as their history
    tested: Array  # (rows,) which are scored
    noise_free: Array | None = None  # (rows, outputs), which only a synthetic plant knows


@dataclass(frozen=True)
class Query:
    training: Training
    testing: Testing
    about: dict[str, Any]


def make_query(settings: FitSettings, train: Sequence[Source], test: Sequence[Source]) -> Query:
    """Without `train`, the process's own data. Without `test`, the latest rows or runs are held out."""
    process, query = settings.process, settings.query
    synthetic, noise_free = False, None
    if not train:
        builtin = _builtin(settings)
        train, synthetic = [builtin.train], builtin.synthetic
        if not test and builtin.test is not None:
            test = [builtin.test]
            if builtin.test_noise_free is not None:
                noise_free = builtin.test_noise_free[process.outputs].to_numpy()

    loaded = load_measured(train, process)
    rows, notes = loaded.rows, loaded.notes
    if loaded.dated:
        rows = rows[oldest_run_first(rows.run_name, rows.time)]
    split.require_labels(process, rows)
    if test:
        tests = load_measured(test, process)
        testing = Testing(tests.rows, np.ones(len(tests.rows), bool), noise_free)
        notes = notes + [f"Test data: {note}" for note in tests.notes]
        if not split.scorable(tests.rows).any():
            raise SimshotError("query.test has no measured output to score. Give a file that has some.")
    else:
        testing = Testing(rows, split.hold_out(process, rows, query.test_share, query.test_runs))
        rows = rows[~testing.tested]
        split.require_labels(process, rows, "That is after holding some out to test; query.test avoids this.")
    if query.shots:
        rows = split.first_labels(rows, query.shots)
        split.require_labels(process, rows, "That is after applying query.shots.")
    for name in np.array(process.inputs)[np.isnan(rows.x).all(axis=0)]:
        raise SimshotError(
            f"'{name}' is blank in every training row. Fill it in, or leave it out of the process."
        )
    if lacking := np.isnan(rows.x).any(axis=1).sum():
        notes = [
            *notes,
            f"{count(lacking, 'training row')} {agreeing(lacking, 'lacks', 'lack')} an input, which is "
            "estimated from the rest of the row.",
        ]
    about = {
        "synthetic": synthetic,
        "dated": loaded.dated,
        "held_out": not test,
        "refit": not test and not query.shots,  # whether the final model learns the test rows too
        "folds": query.folds,
        "train_labels": int(rows.labelled.sum()),
        "test_labels": int((split.scorable(testing.rows) & testing.tested).sum()),
        "notes": notes,
    }
    return Query(Training(rows, split.folds(process, rows, query.folds), loaded.dated), testing, about)


def screen_of(settings: FitSettings, training: Training) -> Screen:
    return Screen(settings.process, training.dated, settings.screening.enabled, settings.screening.keep)


def input_ranges(settings: FitSettings, training: Training) -> Bounds:
    """Where the support set is to lie. No label decides it."""
    return data_ranges(settings.process, screen_of(settings, training).inputs_alone(training.rows))


def _builtin(settings: FitSettings) -> Dataset:
    if not settings.query.builtin:
        raise SimshotError(
            f"The process '{settings.process.name}' brings no data. Name your file: query.train=FILE."
        )
    return call_target(settings.query.builtin, "query.builtin")
