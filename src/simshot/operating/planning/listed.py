"""Tests that the user has listed in a file, to choose among."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from simshot.data.aligning.variables import match
from simshot.data.load import Request, Source, load_for_prediction
from simshot.data.reading.column import Column
from simshot.data.reading.layout import Expected
from simshot.data.reading.table import name_of, naming, read_table
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.operating.planning.options import Options
from simshot.predictor.predictor import MOST_JOINT_ROWS, Predictor
from simshot.process import Process

MOST_SAMPLES = 1000  # the work grows with their square


@dataclass(frozen=True)
class Listed:
    options: Options
    identity: pd.DataFrame  # each sample's columns that are no variables, indexed by its place in the file
    index: pd.Index  # the same rows, as a DataFrame labels them
    is_new: Array  # (tests,) whether the model has yet to learn a result of it
    notes: list[str]

    @classmethod
    def read(cls, predictor: Predictor, source: Source) -> Self:
        """A test is a row, a whole curve, or a moment of a dynamic process's log at which to sample."""
        process = predictor.process
        request, others = without_results(process.reading(predictor.file_format), source)
        predictor.refuse_unfit(rows := request.rows)
        if process.traits.has_memory and len(rows) > MOST_JOINT_ROWS:
            raise SimshotError(
                f"{name_of(source)} makes {len(rows):,} rows, and moments to sample are chosen among at "
                f"most {MOST_JOINT_ROWS:,}. Give a shorter stretch."
            )
        usable, place = np.unique(request.position, return_index=True)
        usable, place = usable[usable >= 0], place[usable >= 0]
        test = rows.run[usable] if process.traits.whole_runs else usable
        kept = _at_most(test)
        samples, place, test = usable[kept], place[kept], pd.factorize(test[kept])[0]
        is_new = np.bincount(test, ~_is_learnt(predictor, rows[samples])) > 0
        if not process.traits.has_memory:  # which needs the other rows as history
            rows, samples = rows[samples], np.arange(len(samples))

        texts = {column.name: column[place].cells() for column in others}
        identity = pd.DataFrame(request.keys, range(len(request.position))).iloc[place].assign(**texts)
        is_frame = isinstance(source, pd.DataFrame) and len(source) == len(request.position)
        index = source.index[place] if isinstance(source, pd.DataFrame) and is_frame else identity.index
        thinned = [f"Considered {kept.sum():,} of {len(kept):,} rows, drawn at random."] * (not kept.all())
        return cls(
            Options(rows, samples, test, samples, len(samples)),
            identity,
            index,
            is_new,
            request.notes + thinned,
        )


def without_results(process: Process, source: Source) -> tuple[Request, list[Column]]:
    """The rows, read as if the outputs' columns were not there; and the columns that were of no use."""
    if not isinstance(source, str | Path | pd.DataFrame):
        raise SimshotError(f"Give `among` as one DataFrame or path, not a {type(source).__name__}.")
    with naming(source):
        table = read_table(source, process.file, Expected.of(process))
        matched = match(table, process)
    results = [found[name].name for found in matched.values() for name in process.outputs if name in found]
    request = load_for_prediction(source, process.reading({"ignore": [*process.file.ignore, *results]}))
    block = table.blocks[0]
    if not table.is_wide or len(block.columns[0]) != len(request.position):
        return request, []
    unkeyed = [block.time] if block.time and not process.time else []
    return request, [column for column in (*unkeyed, *block.columns) if column not in matched[block].values()]


def _at_most(test: Array) -> Array:
    """(samples,) which to consider: whole tests, drawn at random if there are too many."""
    _, which, sizes = np.unique(test, return_inverse=True, return_counts=True)
    order = np.random.default_rng(0).permutation(len(sizes))
    if not len(fitting := order[sizes[order].cumsum() <= MOST_SAMPLES]):
        raise SimshotError(f"A curve has over {MOST_SAMPLES:,} rows. List only the times at which to sample.")
    return np.isin(which, fitting)


def _is_learnt(predictor: Predictor, samples: Rows) -> Array:
    """(samples,) whether the model has a result at just these inputs, and at this time if that matters."""
    assert predictor.rows
    is_timed = not predictor.process.traits.rows_stand_alone

    def hashes(rows: Rows) -> Array:
        table = pd.DataFrame(np.column_stack([rows.x, rows.time * is_timed]) + 0.0)
        return pd.util.hash_pandas_object(table, index=False).to_numpy()

    return np.isin(hashes(samples), hashes(predictor.rows[predictor.rows.labelled]))
