"""Tests that the user has listed in a file, to choose among."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from simshot.data.aligning.variables import match
from simshot.data.load import Request, Source, load_for_prediction
from simshot.data.reading.layout import Expected
from simshot.data.reading.table import name_of, naming, read_table
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.operating.planning.options import Options
from simshot.predictor.predictor import MOST_JOINT_ROWS, Predictor
from simshot.process import FileFormat, Process

MOST_SAMPLES = 1000  # the work grows with their square


@dataclass(frozen=True)
class Listed:
    options: Options
    identity: (
        pd.DataFrame
    )  # for each sample, its row's columns that are no variables, by its place in the file
    index: pd.Index  # the same rows, as a DataFrame labels them
    notes: list[str]

    @classmethod
    def read(cls, predictor: Predictor, source: Source) -> Self:
        """A test is a row, a whole curve, or a moment of a dynamic process's log at which to sample."""
        process = predictor.process
        request, others = without_results(reading_as(process, predictor.file_format), source)
        predictor.refuse_unfit(request.rows)
        known, place = np.unique(request.position, return_index=True)
        known, place = known[known >= 0], place[known >= 0]
        rows, notes = request.rows, request.notes
        if process.traits.has_memory:  # every row is needed, as history
            if len(rows) > MOST_JOINT_ROWS:
                raise SimshotError(
                    f"{name_of(source)} makes {len(rows):,} rows, and moments to sample are chosen among at "
                    f"most {MOST_JOINT_ROWS:,}. Give a shorter stretch."
                )
            samples = known[_at_most(np.arange(len(known)))]
            options = Options(rows, samples, np.arange(len(samples)), samples)
        else:
            test = rows.run[known] if process.traits.whole_runs else known
            kept = _at_most(test)
            samples, each = known[kept], np.arange(kept.sum())
            options = Options(rows[samples], each, pd.factorize(test[kept])[0], each, len(samples))
        if len(samples) < len(known):
            notes = [*notes, f"Considered {len(samples):,} of the {len(known):,} rows, drawn at random."]
        identity = pd.concat(
            [request.keys, others.drop(columns=request.keys.columns, errors="ignore")], axis=1
        )
        place = place[np.isin(known, samples)]
        is_frame = isinstance(source, pd.DataFrame) and len(source) == len(identity)
        return cls(options, identity.iloc[place], (source if is_frame else identity).index[place], notes)


def reading_as(process: Process, file_format: dict[str, Any]) -> Process:
    file = FileFormat.parse(process.file.model_dump() | file_format, "process.file")
    return process.model_copy(update={"file": file})


def without_results(process: Process, source: Source) -> tuple[Request, pd.DataFrame]:
    """The rows, read as if the outputs' columns were not there; and the text of the unused columns."""
    with naming(source):
        table = read_table(source, process.file, Expected.of(process))
        matched = match(table, process)
    results = [found[name].name for found in matched.values() for name in process.outputs if name in found]
    request = load_for_prediction(source, reading_as(process, {"ignore": [*process.file.ignore, *results]}))
    if not table.is_wide:
        return request, pd.DataFrame()
    block = table.blocks[0]
    unused = [
        column for column in (block.time, *block.columns) if column and column not in matched[block].values()
    ]
    return request, pd.DataFrame({column.name: column.cells() for column in unused})


def _at_most(test: Array) -> Array:
    """(samples,) which to consider: whole tests, drawn at random if there are too many."""
    _, which, sizes = np.unique(test, return_inverse=True, return_counts=True)
    order = np.random.default_rng(0).permutation(len(sizes))
    if not len(fitting := order[sizes[order].cumsum() <= MOST_SAMPLES]):
        raise SimshotError(f"A curve has over {MOST_SAMPLES:,} rows. List only the times at which to sample.")
    return np.isin(which, fitting)
