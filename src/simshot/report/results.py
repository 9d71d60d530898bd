"""What the report is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting import results
from simshot.predictor.predictor import Predictor
from simshot.report.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Results(results.Results):
    """A fit's results, with the model that was shipped and its advice as JSON."""

    predictor: Predictor
    advice: dict[str, Any]

    @property
    def drift(self) -> list[str]:
        """In sentences. An earlier release did not look for any."""
        return self.evaluation.get("drift", [])

    @property
    def known_drift(self) -> list[str]:
        """What an updated model had found before its latest update."""
        return self.evaluation.get("known_drift", [])

    def in_words(self, model: str) -> str:
        """What a model is, and then the name that the tables and the settings use."""
        description = self.selection["models"][model]["description"]
        return f"{description} ({model})" if description else model

    def left_out(self, output: str) -> tuple[Rows, Array, Array] | None:
        """The model's labelled rows, their measurements, and what it predicted when each was left out.

        A measurement that was set aside is blank.
        """
        predictor, column = self.predictor, self.process.outputs.index(output)
        if not predictor.rows:
            return None
        rows = predictor.rows[predictor.rows.labelled]
        judged = predictor.held_out if predictor.past_errors is None else predictor.past_errors
        measured = np.where(np.isfinite(judged[:, column]), rows.targets[:, column], np.nan)
        return rows, measured, predictor.held_out[:, column]

    @cached_property
    def next_tests(self) -> Plan:
        return Plan.of(self.predictor)
