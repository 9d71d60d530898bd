"""A fitted model with everything that makes its answers usable."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simshot.data.load import Request, Source, load_for_prediction
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.models.base import Model
from simshot.models.together import predict_together
from simshot.predictor.bias import best_gains, running_bias
from simshot.predictor.domain import Domain
from simshot.predictor.intervals import Intervals
from simshot.process import FileFormat, Process
from simshot.simulators.base import Simulator
from simshot.simulators.replay import named_inputs

SPREAD_MODELS = 3  # each costs one more pass at prediction time


@dataclass(frozen=True)
class Prediction:
    """Each array is (rows, outputs), except `domain`, which is (rows,)."""

    mean: Array
    low: Array
    high: Array
    domain: Array

    def __getitem__(self, index: Array) -> Self:
        return type(self)(self.mean[index], self.low[index], self.high[index], self.domain[index])

    def columns(self, process: Process) -> dict[str, Array]:
        parts = {"": self.mean, "_low": self.low, "_high": self.high}
        named = {
            name + suffix: values[:, output]
            for output, name in enumerate(process.outputs)
            for suffix, values in parts.items()
        }
        return named | {"domain": self.domain}


@dataclass(frozen=True)
class Predictor:
    name: str  # the candidate that won
    model: Model
    fold_models: list[Model]  # the same, each fitted without one fold: their disagreement is the spread
    intervals: Intervals
    domain: Domain
    bias_gains: Array
    seen: Array  # a hash of each label that it learnt from
    held_out: Array  # its out-of-fold predictions of those labels
    simulator: Simulator | None = None
    synthetic: bool = False  # whether it learnt from synthetic data
    advice: dict[str, Any] = field(default_factory=dict)  # the project's `advice` settings
    rows: Rows | None = None  # what it learnt from; a model of format 1 has not kept them
    dated: bool = False  # whether their time is seconds since the epoch
    file_format: dict[str, Any] = field(default_factory=dict)  # overrides `process.file`

    @classmethod
    def of(
        cls, name: str, models: Sequence[Model], rows: Rows, held_out: Array, domain: Domain, **rest: Any
    ) -> Self:
        """From the final model and then the folds' models, and their out-of-fold predictions for `rows`."""
        final, *folds = models
        intervals, gains = Intervals.fit(rows, held_out), best_gains(final.process, rows, held_out)
        seen = label_hashes(rows)
        return cls(
            name, final, folds, intervals, domain, gains, seen, held_out[rows.labelled], rows=rows, **rest
        )

    @property
    def process(self) -> Process:
        return self.model.process

    def reading_files(self, **file_format: Any) -> Self:
        """The same model, for files written another way: `day_first`, `decimal`, `timezone` or `sheet`."""
        return replace(self, file_format=self.file_format | file_format)

    def request(self, data: Source | Sequence[Source]) -> Request:
        """Read and check the rows to predict."""
        process = self.process
        if self.file_format:
            file = FileFormat.parse(process.file.model_dump() | self.file_format, "process.file")
            process = process.model_copy(update={"file": file})
        request = load_for_prediction(data, process)
        self.refuse_unfit(request.rows)
        return request

    def predict(self, data: Source | Sequence[Source], correct_bias: bool = False) -> pd.DataFrame:
        """One row for each row of `data` (a DataFrame or a path): NAME, NAME_low, NAME_high and `domain`.

        A row that cannot be computed is blank. `result.attrs["notes"]` says what was repaired or left blank.
        With `correct_bias`, each measured output corrects the rows after it.
        """
        request = self.request(data)
        prediction = self.predict_rows(request.rows, correct_bias)
        missing = request.position < 0
        columns = {name: values.to_numpy() for name, values in request.keys.items()}
        for name, values in prediction.columns(self.process).items():
            columns[name] = values[request.position]
            columns[name][missing] = np.nan
        result = pd.DataFrame(columns, index=_index_of(data, len(missing)), copy=False)
        failed = np.count_nonzero(~missing & np.isnan(prediction.mean[request.position]).any(axis=1))
        note = f"{failed:,} of {len(missing):,} rows are blank because the simulator failed on them."
        result.attrs["notes"] = request.notes + [note] * bool(failed)
        return result

    def refuse_unfit(self, rows: Rows) -> None:
        """Refuse rows that are impossible, or too few to tell the state of the process."""
        process = self.process
        if self.simulator:
            self.simulator.check(named_inputs(process, rows.x))
        longest = max(run.stop - run.start for run in rows.runs)
        if longest < process.history_rows and np.isnan(rows.given).all():
            remedy = (
                f", or the measured {', '.join(process.outputs)} in the first" if process.start_rows else ""
            )
            raise SimshotError(
                f"Too few rows: {process.name} depends on its history, and the longest unbroken run has "
                f"{longest}. Give at least {process.memory_rows} consecutive rows{remedy}."
            )

    @cached_property
    def _possible(self) -> tuple[Array, Array]:
        least, most = np.array(
            [self.process.variables[name].physical for name in self.process.outputs], float
        ).T
        return np.nan_to_num(least, nan=-np.inf), np.nan_to_num(most, nan=np.inf)

    def predict_rows(self, rows: Rows, correct_bias: bool = False) -> Prediction:
        folds = self.fold_models[:: -(-len(self.fold_models) // SPREAD_MODELS)]
        mean, *others = predict_together([self.model, *folds], rows.keeping_labels(False))
        spread = np.sqrt(np.fmax((np.array(others) - mean) ** 2, 0).mean(axis=0))  # fmax skips a blank
        half_width = self.intervals.half_width(mean, spread)
        if correct_bias:
            mean = mean + running_bias(self.process, rows, mean, self.bias_gains)
        mean, low, high = np.clip([mean, mean - half_width, mean + half_width], *self._possible)
        return Prediction(mean, low, high, self.domain.label(rows.coordinates(self.process)))


def label_hashes(rows: Rows) -> Array:
    """(labelled rows, outputs) recognises a measurement in a later, longer file."""
    rows = rows[rows.labelled]
    tables = (pd.DataFrame(np.column_stack([rows.x, labels])) for labels in rows.y.T)
    return np.column_stack([pd.util.hash_pandas_object(t, index=False) for t in tables]).view(np.int64)


def _index_of(data: object, length: int) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame) and len(data) == length else None
