"""Everything that a fit found, for its report and its scores."""

from dataclasses import dataclass
from typing import Any

from simshot.data.rows import Array, Rows
from simshot.process import Process


@dataclass(frozen=True, kw_only=True)
class Results:
    """The dictionaries are plain JSON, in which a score that could not be computed is None."""

    process: Process
    train: Rows
    test: Rows  # only the rows that were scored
    latest: Rows  # the end of the record, from which advice starts
    support: Rows | None  # a sample of it
    predictions: dict[str, Array]  # the champion's for the test rows, in the columns that `predict` gives
    rivals: dict[str, Array]  # (test rows, outputs) by every model
    query_about: dict[str, Any]
    support_about: dict[str, Any]
    pretraining: dict[str, Any] | None
    studies: dict[str, Any]
    selection: dict[str, Any]
    evaluation: dict[str, Any]
    metrics: dict[str, Any]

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
        return self.predictions[column]
