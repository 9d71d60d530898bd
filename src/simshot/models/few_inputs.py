"""A linear model of the few inputs that matter."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from simshot.data.rows import Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.models.logarithmic import PlainCandidate
from simshot.regression.history import feature_names, with_history
from simshot.regression.scaling import Logarithms
from simshot.regression.subsets import Subsets

WORTH_SHOWING = 0.2  # an input's probability


@dataclass(frozen=True)
class FewInputsModel(BayesianModel):
    logs: Logarithms
    regressions: list[Subsets]  # one for each output

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        features = with_history(self.process, question.rows, self.logs(question.rows.x))
        return Belief(
            [
                question.answered(partial(each.estimate, features, joint=question.joint))
                for each in self.regressions
            ]
        )

    def findings(self) -> list[dict[str, Any]]:
        chances = zip(*(each.inclusion.tolist() for each in self.regressions), strict=True)
        rows = [
            {
                "input": name,
                **{output: round(100 * p) for output, p in zip(self.process.outputs, each, strict=True)},
            }
            for name, each in zip(feature_names(self.process), chances, strict=True)
            if max(each) >= WORTH_SHOWING
        ]
        note = "The probability (%) that each belongs in the model. Inputs that move together share theirs."
        return [{"title": "Inputs used", "note": note, "rows": rows}] if rows else []


@dataclass(frozen=True)
class FewInputs(PlainCandidate):
    most_inputs: int = 10

    @property
    def description(self) -> str:
        return self._of_logarithms("a regression on a few selected inputs")

    def learn(self, train: Rows) -> Model:
        process, logs = self.context.process, Logarithms.suiting(train.x)
        features = with_history(process, train, logs(train.x))
        regressions = [Subsets.fit(features, y, self.most_inputs, self.context.seed) for y in train.targets.T]
        return FewInputsModel(process, logs, regressions)
