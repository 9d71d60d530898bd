"""Everything that one run of the pipeline found, as the report needs it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.process import Process

if TYPE_CHECKING:
    from simshot.predictor.predictor import Predictor


@dataclass(frozen=True, kw_only=True)
class Results:
    """The dictionaries are the stages' JSON files, in which a score that could not be computed is None."""

    process: Process
    train: Rows
    test: Rows  # only the rows that were scored
    support: Rows | None
    predictions: pd.DataFrame  # for each test row: MODEL/OUTPUT, and the champion's OUTPUT, _low and _high
    query_about: dict[str, Any]
    support_about: dict[str, Any]
    pretraining: dict[str, Any] | None
    studies: dict[str, Any]
    selection: dict[str, Any]
    evaluation: dict[str, Any]
    metrics: dict[str, Any]
    advice: dict[str, Any]
    final: "tuple[Predictor, Rows] | None" = None  # for curves: the final predictor and what it learnt from

    @property
    def champion(self) -> str:
        return self.selection["champion"]

    @property
    def synthetic(self) -> bool:
        return self.query_about["synthetic"]

    @property
    def ranking(self) -> list[str]:
        """The models, best on validation first."""
        models = self.selection["models"]
        return sorted(models, key=lambda name: (models[name]["loss"] is None, models[name]["loss"]))

    @property
    def test_scores(self) -> dict[str, dict[str, Any]]:
        """The champion's scores, for each output that has test measurements."""
        return self.metrics["test"][self.champion]

    def measured(self, output: str) -> Array:
        """(test rows,) NaN where there is nothing to score."""
        return self.test.targets[:, self.process.outputs.index(output)]

    def predicted(self, column: str) -> Array:
        return self.predictions[column].to_numpy(float)
