"""Distilling: ever larger students learn from the model, until one is close enough on runs that it never saw."""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array
from simshot.operating.export.columns import Reading
from simshot.operating.export.features import Views
from simshot.operating.export.feedback import Feedback, Signals
from simshot.operating.export.form import Value, apply, join
from simshot.operating.export.network import Network, standard_deviations
from simshot.operating.export.teacher import BEYOND_WEIGHT, Teacher

# Added errors, as shares of the model's own.
EXACT = 1e-4
CLOSE = 0.12  # a small student that is so close is not worth a larger one: the total error grows by under 1%
NEAR_REFUSAL = 0.25  # above this, the costly students are tried
WORTH_ITS_SIZE = 0.9  # a later student must cut the error to this share of the best so far

SMALL, LARGE, LARGEST = (12, 150, 5000), (32, 300, 6000), (48, 600, 15_000)  # units, iterations, rows
OF_VARIANCE = (10, 100, 4000)
FEEDBACK_ROUNDS, FEEDBACK_ITERATIONS = 4, 35
MOST_FEEDBACK_CELLS = 150_000  # rows × (inputs + outputs): above this, fitting feedback would take minutes


@dataclass(frozen=True)
class Attempt:
    value: Value
    view: Value
    share: float


class School:
    """Keeps the best student of each output, judged on runs of its own, which no student learns from."""

    def __init__(self, teacher: Teacher, reading: Reading) -> None:
        self.teacher, self.reading, self.views = teacher, reading, Views.of(teacher.predictor, reading)
        self.lessons, self.trial = teacher.lessons(), teacher.lessons(0.3)
        self.best: dict[int, Attempt] = {}

    def prediction(self) -> Value:
        for view in sorted(self.views.linear, key=lambda view: view.width):
            self._teach(view, EXACT, 0, 0, 6000)
        for view in self.views.curved:
            self._teach(view, CLOSE, *SMALL)
        self._teach_larger(CLOSE, *LARGE)
        if self._lacking(NEAR_REFUSAL):
            self._teach_feedback()
        if self._lacking(NEAR_REFUSAL):
            self.lessons = self.teacher.lessons(2.5)
            self._teach_larger(NEAR_REFUSAL, *LARGEST)
        return join(*(attempt.value for attempt in self.best.values())).called("prediction")

    def variance(self, prediction: Value) -> Value:
        """Learnt as a logarithm, within what the model has stated. It errs on the wide side by its own misfit."""
        (units, iterations, rows), view = OF_VARIANCE, join(self.views.curved[0], prediction)
        chosen, floors = self._chosen(rows), (self.lessons.own_errors[0] / 100) ** 2
        x, y = self.lessons.computed_at(view, chosen), np.log(np.fmax(self.lessons.variance[chosen], floors))
        weights = np.where(self.lessons.in_range[chosen], 1, BEYOND_WEIGHT)
        learnt = join(*(Network.fit(x, each, weights, units, iterations)(view) for each in y.T))
        logarithm = learnt.clipped(y.min(axis=0), y.max(axis=0))
        misfits = self.trial.computed(logarithm) - np.log(np.fmax(self.trial.variance, floors))
        return apply("exp", logarithm + misfits[self.trial.groups[0]].std(axis=0)).called("variance")

    def _lacking(self, share: float) -> list[int]:
        outputs = range(self.lessons.mean.shape[-1])
        return [output for output in outputs if output not in self.best or self.best[output].share > share]

    def _chosen(self, count: int) -> Array:
        """(runs, rows) about `count` of them. The first rows of a run are few and unlike the rest."""
        runs, length = self.lessons.answered.shape
        odds = 1 + length / 8 / np.arange(1, length + 1)
        drawn = np.random.default_rng(0).random((runs, length)) < count / runs * odds / odds.sum()
        return drawn & self.lessons.answered

    def _teach(self, view: Value, enough: float, units: int, iterations: int, rows: int) -> None:
        for output in self._lacking(enough):
            self._attempt(output, view, units, iterations, rows)

    def _teach_larger(self, enough: float, units: int, iterations: int, rows: int) -> None:
        for output in self._lacking(enough):
            view = self.best[output].view
            is_linear = view in self.views.linear and view not in self.views.curved
            self._attempt(output, self.views.curved[-1] if is_linear else view, units, iterations, rows)

    def _attempt(self, output: int, view: Value, units: int, iterations: int, rows: int) -> None:
        lessons, chosen = self.lessons, self._chosen(rows)
        x, y, weights = lessons.computed_at(view, chosen), lessons.mean[chosen], lessons.weights[chosen]
        value = Network.fit(x, y[:, output], weights[:, output], units, iterations)(view)
        share = (self.trial.added_errors(value, [output]) / self.trial.own_errors[:, [output]]).max()
        if output not in self.best or share < WORTH_ITS_SIZE * self.best[output].share:
            self.best[output] = Attempt(value, view, float(share))

    def _teach_feedback(self) -> None:
        """Learnt states become further features, for as long as more learning pays."""
        reading, lessons, process = self.reading, self.lessons, self.reading.process
        cells = lessons.answered.size * (len(process.inputs) + len(process.outputs))
        if not process.traits.has_memory or cells > MOST_FEEDBACK_CELLS:
            return
        inputs = self._standardised(reading.coordinates)
        x = opening = join(inputs, reading.usable)
        if process.start_rows:
            opening = join(x, join(x, self._standardised(reading.start)) * reading.measured)
        others = join(self._standardised(self.views.curved[0]), reading.usable)
        y = np.nan_to_num(lessons.mean - np.nanmean(lessons.mean, axis=(0, 1)))
        parts = (
            lessons.computed(x),
            lessons.computed(others),
            y / (y.std(axis=(0, 1)) + 1e-300),
            lessons.weights,
        )
        by_row = [np.ascontiguousarray(part.swapaxes(0, 1)) for part in parts]
        signals = Signals(by_row[0], lessons.computed(opening)[:, 0], *by_row[1:])
        feedback = Feedback.linear(signals)
        for _ in range(FEEDBACK_ROUNDS):
            before, feedback = dict(self.best), feedback.improved(signals, FEEDBACK_ITERATIONS)
            self._teach(join(self.views.curved[-1], feedback(x, opening, reading.begins)), CLOSE, *LARGE)
            if self.best == before or not self._lacking(NEAR_REFUSAL):
                break

    def _standardised(self, value: Value) -> Value:
        values = self.lessons.computed_at(value, self._chosen(5000))
        return (value - values.mean(axis=0)) * (1 / standard_deviations(values))
