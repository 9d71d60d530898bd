"""Learning an output's logarithm: many of a plant's quantities multiply."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Candidate, Choice, Model
from simshot.models.belief import Belief, Question
from simshot.regression.estimate import Estimate

WIDE_RATIO = 1.5  # over a narrower range, adding and multiplying are the same
LARGEST_VARIANCE = 0.2  # that may lift the mean above the median: where little is known, so is the skew


@dataclass(frozen=True)
class Exponential(BayesianModel):
    inner: Model
    highest: Array  # (outputs,) the highest label's logarithm; NaN for an output that is learnt as it is

    def parts(self) -> list[Model]:
        return [self.inner]

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        pairs = zip(parts[0].outputs, self.highest, strict=True)
        return Belief([each if np.isnan(top) else _exponential(each, top) for each, top in pairs])

    def findings(self) -> list[dict[str, Any]]:
        return self.inner.findings()


def _exponential(logarithm: Estimate, highest: float) -> Estimate:
    """Above the highest label it goes on as a straight line, so that it cannot explode."""
    median = np.exp(np.minimum(logarithm.mean, highest)) * (1 + np.maximum(logarithm.mean - highest, 0))
    mean = median * np.exp(np.minimum(logarithm.variance, LARGEST_VARIANCE) / 2)
    return replace(logarithm.scaled(mean), mean=mean)


@dataclass(frozen=True)
class PlainCandidate(Candidate):
    """One that needs no simulator, and can learn the outputs as they are or as logarithms."""

    needs_every_output = True
    logarithmic: bool = False

    @abstractmethod
    def learn(self, train: Rows) -> Model: ...

    def obstacle_in(self, rows: Rows) -> str | None:
        low, high = np.fmin.reduce(rows.y), np.fmax.reduce(rows.y)
        if self.logarithmic and not ((low > 0) & (high > WIDE_RATIO * low)).any():
            return "no output is positive and wide enough in range for its logarithm to differ"
        return super().obstacle_in(rows)

    def fit(self, train: Rows, choice: Choice) -> Model:
        if not self.logarithmic:
            return self.learn(train)
        positive = np.fmin.reduce(train.y) > 0
        y = np.log(train.y, out=train.y.copy(), where=positive)
        highest = np.where(positive, np.fmax.reduce(y), np.nan)
        return Exponential(self.context.process, self.learn(replace(train, y=y)), highest)

    def _of_logarithms(self, description: str) -> str:
        return description + ", of the outputs' logarithms" * self.logarithmic
