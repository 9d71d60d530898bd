"""Distilling: ever larger students learn from the model, until one is close on runs that it never saw."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simshot.data.rows import Array
from simshot.operating.export.columns import Reading
from simshot.operating.export.features import Views
from simshot.operating.export.feedback import BOUND, Feedback, Signals
from simshot.operating.export.form import Value, apply, join
from simshot.operating.export.network import Network, standard_deviations
from simshot.operating.export.teacher import BEYOND_WEIGHT, Answers, Teacher

# Added errors, as shares of the model's own.
EXACT = 1e-4
CLOSE = 0.12  # a small student that is so close is not worth a larger one: the total error grows by under 1%
NEAR_REFUSAL = 0.25  # above this, the costly students are tried
WORTH_ITS_SIZE = 0.9  # below that, a later student must cut the error to this share of the best so far
FAR = 1.0  # above this a student lacks something to see, and more lessons will not mend it
MORE_LESSONS = 2.5


class Size(NamedTuple):
    units: int
    iterations: int
    rows: int


LINEAR, SMALL, LARGE = Size(0, 0, 6000), Size(12, 150, 5000), Size(32, 300, 6000)
WELL_READ, LARGEST, OF_VARIANCE = Size(16, 250, 15_000), Size(48, 600, 15_000), Size(10, 100, 4000)
MOST_WEIGHTS = 2600  # units × features: a larger student learns its lessons by heart
FEEDBACK_ROUNDS, FEEDBACK_ITERATIONS = 4, 30
STALLED = 0.85  # a round that leaves this share of the squared error is the last
MOST_FEEDBACK_CELLS = 150_000  # rows × (inputs + outputs): above this, fitting feedback would take minutes


@dataclass(frozen=True)
class Attempt:
    value: Value
    view: Value  # for a larger student to see
    shares: Array  # (groups,) its added error over the model's own

    @property
    def share(self) -> float:
        return float(self.shares.max())

    def beats(self, other: "Attempt") -> bool:
        """By both groups together: one odd run in a short trial must not decide."""
        margin = 1 if other.share > NEAR_REFUSAL else WORTH_ITS_SIZE
        return bool(self.shares.sum() < margin * other.shares.sum())


class School:
    """Keeps the best student of each output, judged on `trial` runs, which no student learns from."""

    def __init__(self, teacher: Teacher, reading: Reading) -> None:
        self.teacher, self.reading, self.views = teacher, reading, Views.of(teacher.predictor, reading)
        self.first_lessons = self.lessons = teacher.lessons()
        self.trial = teacher.lessons(0.3)
        self.best: dict[int, Attempt] = {}

    def prediction(self) -> Value:
        for view in sorted(self.views.linear, key=lambda view: view.width):
            self._teach(self._lacking(EXACT), LINEAR, view)
        for view in self.views.curved:
            self._teach(self._lacking(CLOSE), SMALL, view)
        self._teach(self._lacking(CLOSE), LARGE)
        if not self._lacking(FAR):
            self._teach_at_length(self._lacking(NEAR_REFUSAL), WELL_READ)
        if self._lacking(NEAR_REFUSAL) and (with_feedback := self._teach_feedback()):
            self._teach_at_length(self._lacking(NEAR_REFUSAL), WELL_READ, with_feedback)
        self._teach_at_length(self._lacking(NEAR_REFUSAL), LARGEST)
        return join(*(attempt.value for attempt in self.best.values())).called("prediction")

    def variance(self, prediction: Value) -> Value:
        """Learnt as a logarithm, within what the model has stated, and raised by its own misfit."""
        (units, iterations, rows), view = OF_VARIANCE, join(self.views.curved[0], prediction)
        chosen, floors = self._chosen(rows), (self.lessons.own_errors[0] / 100) ** 2
        x, y = self.lessons.computed_at(view, chosen), np.log(np.fmax(self.lessons.variance[chosen], floors))
        weights = np.where(self.lessons.in_range[chosen], 1, BEYOND_WEIGHT)
        learnt = join(*(Network.fit(x, each, weights, units, iterations)(view) for each in y.T))
        logarithm = learnt.clipped(y.min(axis=0), y.max(axis=0))
        misfits = self.trial.computed(logarithm) - np.log(np.fmax(self.trial.variance, floors))
        margin = np.max([misfits[rows].std(axis=0) for rows in self.trial.groups], axis=0)
        return apply("exp", logarithm + margin).called("variance")

    def _lacking(self, share: float) -> list[int]:
        outputs = range(self.lessons.mean.shape[-1])
        return [output for output in outputs if output not in self.best or self.best[output].share > share]

    def _chosen(self, count: int) -> Array:
        """(runs, rows) about `count` of them. The first rows of a run are few and unlike the rest."""
        runs, length = self.lessons.answered.shape
        odds = 1 + length / 8 / np.arange(1, length + 1)
        drawn = np.random.default_rng(0).random((runs, length)) < count / runs * odds / odds.sum()
        return drawn & self.lessons.answered

    def _teach_at_length(self, outputs: list[int], size: Size, view: Value | None = None) -> None:
        if outputs:
            self._ask_for_more()
            self._teach(outputs, size, view)

    def _ask_for_more(self) -> Answers:
        if self.lessons is self.first_lessons:
            self.lessons = self.teacher.lessons(MORE_LESSONS)
        return self.lessons

    def _teach(self, outputs: list[int], size: Size, view: Value | None = None) -> None:
        """Without a `view`, each student sees what the best so far saw."""
        lessons, chosen = self.lessons, self._chosen(size.rows)
        for output in outputs:
            seen = view or self.best[output].view
            y, weights = lessons.mean[chosen][:, output], lessons.weights[chosen][:, output]
            units = min(size.units, max(MOST_WEIGHTS // seen.width, SMALL.units))
            value = Network.fit(lessons.computed_at(seen, chosen), y, weights, units, size.iterations)(seen)
            onward = seen if size.units else self.views.curved[-1]
            attempt = Attempt(value, onward, self.trial.added_shares(value, output))
            if output not in self.best or attempt.beats(self.best[output]):
                self.best[output] = attempt

    def _teach_feedback(self) -> Value | None:
        """Learns states for as long as that pays, and gives the view that has them."""
        process, lessons = self.reading.process, self.first_lessons
        cells = lessons.answered.size * (len(process.inputs) + len(process.outputs))
        if not process.traits.has_memory or cells > MOST_FEEDBACK_CELLS:
            return None
        if MORE_LESSONS * cells < MOST_FEEDBACK_CELLS:  # few runs show few ways to start
            lessons = self._ask_for_more()
        x, opening, signals = _signals(lessons, self.reading, self.views.curved[0])
        feedback = Feedback.linear(signals)
        for _ in range(FEEDBACK_ROUNDS):
            before, feedback = feedback.cost(signals), feedback.improved(signals, FEEDBACK_ITERATIONS)
            view = join(self.views.curved[-1], feedback(x, opening, self.reading.begins))
            self._teach(self._lacking(NEAR_REFUSAL), LARGE, view)
            if feedback.cost(signals) > STALLED * before or not self._lacking(NEAR_REFUSAL):
                break
        return view


def _signals(lessons: Answers, reading: Reading, view: Value) -> tuple[Value, Value, Signals]:
    """What drives the learnt states and what starts them, and the lessons in those terms."""

    def standardised(value: Value) -> Value:
        values = lessons.computed_at(value, lessons.answered)
        return (value - values.mean(axis=0)) * (1 / standard_deviations(values))

    def bent(value: Value) -> Value:
        """A settled state is seldom linear in its inputs."""
        standard = standardised(value).clipped(-BOUND, BOUND)
        return join(standard, standard * standard * 0.5)

    def by_row(values: Array) -> Array:
        return np.ascontiguousarray(values.swapaxes(0, 1))

    one = reading.usable
    x, opening = join(standardised(reading.coordinates), one), join(bent(reading.coordinates), one)
    if reading.process.start_rows:
        opening = join(opening, join(opening, bent(reading.start)) * reading.measured)
    answers = lessons.mean[lessons.answered]
    y = np.nan_to_num((lessons.mean - answers.mean(axis=0)) / standard_deviations(answers))
    inputs, others = lessons.computed(x), lessons.computed(join(standardised(view), one))
    first = lessons.computed(opening)[:, 0]
    return x, opening, Signals(by_row(inputs), first, by_row(others), by_row(y), by_row(lessons.weights))
