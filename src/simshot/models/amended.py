"""What an update adds to a model: a correction of one that is not fitted again, and the present level."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from simshot.calibration.discrepancy import EXPECTED, error_record
from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.process import Process
from simshot.regression.gaussian import Regression, regress
from simshot.regression.scaling import Logarithms


@dataclass(frozen=True)
class Correction:
    """A Gaussian process of a model's errors."""

    logs: Logarithms
    regressions: list[Regression | None]  # None for an output without labels

    @classmethod
    def fit(cls, process: Process, rows: Rows, predicted: Array) -> "Correction":
        logs = Logarithms.suiting(rows.x)
        regressions = [
            regress(error_record(process, rows, logs(rows.x), predicted, output), errors, EXPECTED)
            if np.isfinite(errors).any()
            else None
            for output, errors in enumerate((rows.targets - predicted).T)
        ]
        return cls(logs, regressions)

    def added_to(self, belief: Belief, process: Process, question: Question) -> Belief:
        """The model has its own account of the noise."""
        rows, outputs = question.rows, list(belief.outputs)
        for output, regression in enumerate(self.regressions):
            if regression:
                record = error_record(process, rows, self.logs(rows.x), belief.mean, output, question.settled)
                error = question.answered(partial(regression.estimate, record, joint=question.joint))
                outputs[output] += replace(error, passing=np.zeros(len(rows)))
        return Belief(outputs)


@dataclass(frozen=True)
class _Wrapper(BayesianModel):
    inner: Model

    @property
    def knows_its_error(self) -> bool:  # type: ignore[override]
        return self.inner.knows_its_error

    def parts(self) -> list[Model]:
        return [self.inner]

    def findings(self) -> list[dict[str, Any]]:
        return self.inner.findings()


@dataclass(frozen=True)
class Amended(_Wrapper):
    """A model that would take too long to fit again, as it was, plus a correction."""

    correction: Correction

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        # The correction reads the model's earlier predictions too, so none may be left blank.
        is_partial = question.wanted is not None and self.inner.knows_its_error
        own = self.inner.belief(replace(question, wanted=None)) if is_partial else parts[0]
        return self.correction.added_to(own, self.process, question)


@dataclass(frozen=True)
class Shifted(_Wrapper):
    offset: Array  # (outputs,) the part of the latest errors that is expected to last a while

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        pairs = zip(parts[0].outputs, self.offset, strict=True)
        return Belief([replace(each, mean=each.mean + offset) for each, offset in pairs])
