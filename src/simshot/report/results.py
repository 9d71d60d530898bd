"""What the report is made from."""

from dataclasses import dataclass
from typing import Any

from simshot.fitting import results
from simshot.predictor.predictor import Predictor


@dataclass(frozen=True, kw_only=True)
class Results(results.Results):
    """A fit's results, with the model that was shipped and its advice as JSON."""

    predictor: Predictor
    advice: dict[str, Any]
