"""What `mlflow.pyfunc.load_model` and `mlflow models serve` call. Each MLmodel file names this module."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from simshot.errors import SimshotError
from simshot.predictor import storage
from simshot.predictor.predictor import Predictor


@dataclass(frozen=True)
class Served:
    predictor: Predictor

    def predict(self, data: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            if data.columns.empty:  # MLflow has dropped every column that the signature lacks
                raise SimshotError(f"No column is known. Send {', '.join(self.predictor.process.inputs)}.")
            result = self.predictor.predict(data, (params or {}).get("correct_bias", False))
        except SimshotError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None  # HTTP 400
        # The server would write NaN, which is not JSON. None becomes null.
        for name in result.columns[result.isna().any()]:
            result[name] = result[name].astype(object).where(result[name].notna(), None)
        return result


def _load_pyfunc(data_path: str) -> Served:
    return Served(storage.load(Path(data_path)))
