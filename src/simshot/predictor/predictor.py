"""A fitted model with everything that makes its answers usable."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from simshot.data.load import Loaded, Request, Source, load_for_prediction, load_measured
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.models.base import Model
from simshot.models.belief import Belief, Question
from simshot.predictor.bias import running_bias
from simshot.predictor.domain import Domain
from simshot.predictor.ignorance import Ignorance
from simshot.predictor.intervals import Intervals
from simshot.predictor.news import contradictions
from simshot.predictor.prediction import Prediction
from simshot.process import Process
from simshot.regression.blanks import Filler
from simshot.regression.estimate import Estimate
from simshot.runtime import words
from simshot.simulators.base import Simulator
from simshot.simulators.replay import named_inputs

GUESSES = 4  # pairs of values for a row's blank inputs
MOST_JOINT_ROWS = 3000


@dataclass(frozen=True)
class Predictor:
    name: str  # the candidate that won
    model: Model
    intervals: Intervals
    domain: Domain
    bias_gains: Array
    seen: Array  # a hash of each label that it learnt from
    held_out: Array  # its out-of-fold predictions of those labels
    ignorance: Ignorance | None = None  # a model of format 1 has none, and no `filler` or `rows`
    filler: Filler | None = None
    table_signs: Array | None = None  # (inputs, outputs) the directions that an exported table shows
    simulator: Simulator | None = None
    synthetic: bool = False  # whether it learnt from synthetic data
    advice: dict[str, Any] = field(default_factory=dict)  # the project's `advice` settings
    rows: Rows | None = None  # what it learnt from, before screening
    dated: bool = False  # whether their time is seconds since the epoch
    file_format: dict[str, Any] = field(default_factory=dict)  # overrides `process.file`
    past_errors: Array | None = None  # of `held_out`, in the standard deviations that were stated for them
    recipe: dict[str, Any] | None = None  # the settings that an update needs, and what earlier ones noted

    @property
    def process(self) -> Process:
        return self.model.process

    @property
    def waiting(self) -> Array:
        """(rows, outputs) far-off results that an update kept in `rows`, but out of the fit."""
        return self._noted("waiting", len(self.process.outputs))

    @property
    def untimed(self) -> Array:
        """(rows,) those that came to an update with no time of their own."""
        return self._noted("untimed")

    def _noted(self, name: str, *columns: int) -> Array:
        marks = np.zeros((len(self.rows or ()), *columns), bool)
        marks.flat[(self.recipe or {}).get(name, [])] = True
        return marks

    def reading_files(self, **file_format: Any) -> Self:
        """The same model, for files written another way: `day_first`, `decimal`, `timezone` or `sheet`."""
        return replace(self, file_format=self.file_format | file_format)

    def request(self, data: Source | Sequence[Source]) -> Request:
        """Read and check the rows to predict."""
        request = load_for_prediction(data, self._reading)
        self.refuse_unfit(request.rows)
        return request

    def measured(self, data: Source | Sequence[Source]) -> Loaded:
        """Read rows with results, as for training: every file counts alike."""
        sources = [data] if isinstance(data, str | Path | pd.DataFrame) else data
        return load_measured(sources, self._reading, stand_alone=False)

    @property
    def _reading(self) -> Process:
        return self.process.reading(self.file_format) if self.file_format else self.process

    def predict(self, data: Source | Sequence[Source], correct_bias: bool = False) -> pd.DataFrame:
        """One row for each row of `data` (a DataFrame or a path): NAME, NAME_low, NAME_high and `domain`.

        A row that cannot be computed is blank. `result.attrs["notes"]` says what was repaired or left blank.
        With `correct_bias`, each measured output corrects the rows after it.
        """
        request = self.request(data)
        belief = self.belief(Question(request.rows))
        prediction = self.prediction(request.rows, belief, correct_bias)
        missing = request.position < 0
        columns = dict(request.keys)
        for name, values in prediction.columns(self.process).items():
            columns[name] = values[request.position]
            columns[name][missing] = np.nan
        result = pd.DataFrame(columns, index=_index_of(data, len(missing)), copy=False)
        warnings = contradictions(self, request.rows, belief)
        result.attrs["notes"] = warnings + self._notes(request, prediction) + request.notes
        return result

    def sample(self, data: Source | Sequence[Source], count: int = 1000, seed: int = 0) -> Array:
        """(count, rows, outputs) results that might be measured at the rows of `data`, drawn jointly."""
        request = self.request(data)
        if len(request.rows) > MOST_JOINT_ROWS:
            raise SimshotError(f"Joint samples are for at most {MOST_JOINT_ROWS:,} rows. Give fewer.")
        belief = self.belief(Question(request.rows, joint=True))
        samples = belief.samples(count, self.intervals.usable_degrees, np.random.default_rng(seed))
        samples = np.clip(samples, *self._possible)[:, request.position]
        return np.where(request.position[:, None] < 0, np.nan, samples)

    def _notes(self, request: Request, prediction: Prediction) -> list[str]:
        asked = request.position[request.position >= 0]
        lacking, failed = (np.isnan(each[asked]).any(axis=1) for each in (request.rows.x, prediction.mean))
        remedy = "which is estimated, so the interval is wider" if self.filler else "so nothing is predicted"
        counted = {
            f"an input is missing, {remedy}": lacking,
            "the simulator failed, so nothing is predicted": failed & ~lacking,
        }
        total = words.count(len(request.position), "row")
        notes = [f"In {rows.sum():,} of {total}, {why}." for why, rows in counted.items() if rows.any()]
        return prediction[asked].departures(self.process) + notes

    def refuse_unfit(self, rows: Rows) -> None:
        """Refuse rows that are impossible, or too few to tell the state of the process."""
        process = self.process
        if self.simulator:
            self.simulator.check(named_inputs(process, self.filled(rows).x))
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

    def filled(self, rows: Rows) -> Rows:
        """With an estimate for each blank input. Without a `filler`, with any possible value."""
        if not np.isnan(rows.x).any():
            return rows
        if self.filler:
            return replace(rows, x=self.filler.fill(rows.x)[0])
        return replace(rows, x=np.where(np.isnan(rows.x), self.domain.plant.centre, rows.x))

    def belief(self, question: Question) -> Belief:
        """The one account of what is known, on which intervals, samples and advice all rest."""
        asked = replace(question, rows=self.filled(question.rows).keeping_labels(False))
        return self._with_blanks(self.widened(self.model.belief(asked), asked), question.rows)

    def widened(self, belief: Belief, asked: Question) -> Belief:
        """The model's own `belief` about rows with no blank, with the doubts that it does not know of."""
        belief = self.intervals.widened(belief)
        return self.ignorance.added_to(belief, self.process, asked) if self.ignorance else belief

    def _with_blanks(self, belief: Belief, rows: Rows) -> Belief:
        """Add how far a row's prediction moves when its blank inputs take other likely values."""
        if not (lacking := np.isnan(rows.x).any(axis=1)).any():
            return belief
        mean, added = belief.mean, np.zeros(rows.y.shape)
        if self.filler:
            guessed = np.array([self.model.settle(x) for x in self.filler.guesses(rows.x[lacking], GUESSES)])
            added[lacking] = np.nan_to_num((guessed - mean[lacking]) ** 2).mean(axis=0)
        else:
            mean[lacking] = np.nan
        parts = zip(belief.outputs, mean.T, added.T, strict=True)
        return Belief([Estimate(y, each.lasting, each.passing + more) for each, y, more in parts])

    def predict_rows(self, rows: Rows, correct_bias: bool = False, wanted: Array | None = None) -> Prediction:
        """Rows that are not `wanted` may be left blank."""
        return self.prediction(rows, self.belief(Question(rows, wanted=wanted)), correct_bias)

    def prediction(self, rows: Rows, belief: Belief, correct_bias: bool = False) -> Prediction:
        """The intervals and the domain that go with its `belief` about `rows`."""
        mean, factor = belief.mean, np.where(self.intervals.measured, self.intervals.factor, np.nan)
        half_width = factor * np.sqrt(belief.variance)
        if correct_bias:
            variance = None if self.past_errors is None else belief.variance  # an older model keeps its gains
            mean = mean + running_bias(self.process, rows, mean, self.bias_gains, variance)
        mean, low, high = np.clip([mean, mean - half_width, mean + half_width], *self._possible)
        domain, at_fault = self.domain.judge(self.process, self.filled(rows))
        for levels in self.process.levels.values():  # a grade that is blank or new may be like no other
            column = self.process.inputs.index(next(iter(levels)))
            unknown = np.isnan(rows.x[:, column])
            domain[unknown], at_fault[unknown] = "outside", column
        return Prediction(mean, low, high, domain, at_fault)


def _index_of(data: object, length: int) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame) and len(data) == length else None
