"""Gaussian processes that need no simulator."""

from dataclasses import dataclass
from functools import partial

from simshot.data.rows import Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.models.logarithmic import PlainCandidate
from simshot.regression.evidence import Expectations
from simshot.regression.gaussian import Regression, regress
from simshot.regression.scaling import Logarithms
from simshot.regression.terms import Record

LABELS_PER_INPUT = 10  # with fewer, a curved surface is hard to tell from chance


@dataclass(frozen=True)
class GaussianModel(BayesianModel):
    logs: Logarithms
    regressions: list[Regression]  # one for each output

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        record = Record(self.process, question.rows, self.logs(question.rows.x), settled=question.settled)
        return Belief(
            [
                question.answered(partial(each.estimate, record, joint=question.joint))
                for each in self.regressions
            ]
        )


@dataclass(frozen=True)
class Linear(PlainCandidate):
    """A slope for each input, or for a dynamic process an impulse response, with errors that may drift."""

    expected = Expectations(trend_spread=0.5, smooth=0.0)  # `few_inputs` is for inputs of very unequal weight

    @property
    def description(self) -> str:
        return self._of_logarithms("a linear model that allows for drifting errors")

    def learn(self, train: Rows) -> Model:
        process, logs = self.context.process, Logarithms.suiting(train.x)
        record = Record(process, train, logs(train.x))
        return GaussianModel(process, logs, [regress(record, y, self.expected) for y in train.targets.T])


@dataclass(frozen=True)
class GaussianProcess(Linear):
    """The same, plus a smooth function of the inputs and their lags."""

    expected = Expectations()

    @property
    def description(self) -> str:
        return self._of_logarithms("a Gaussian process")

    def plausibility(self, rows: Rows) -> float:
        return min(rows.labelled.sum() / (LABELS_PER_INPUT * rows.x.shape[1]), 1.0) ** 2
