"""What `mlflow.pyfunc.load_model` and `mlflow models serve` call. Each MLmodel file names this module."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from simshot.data.load import Source
from simshot.errors import SimshotError
from simshot.predictor import storage
from simshot.predictor.predictor import Predictor
from simshot.tracking.posted import pass_files_through


@dataclass(frozen=True)
class Served:
    predictor: Predictor

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            result = self.predictor.predict(_as_source(data), (params or {}).get("correct_bias", False))
        except SimshotError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None  # HTTP 400
        # The server would write NaN, which is not JSON. None becomes null.
        for name in result.columns[result.isna().any()]:
            result[name] = result[name].astype(object).where(result[name].notna(), None)
        return result


def _as_source(data: Any) -> Source:
    """MLflow hands on JSON's `inputs` and `instances` as columns or records, not as a DataFrame."""
    if isinstance(data, pd.DataFrame | Path):
        return data
    try:
        one_row = isinstance(data, dict) and not any(map(np.ndim, data.values()))
        return pd.DataFrame([data] if one_row else data)
    except (TypeError, ValueError) as error:
        raise SimshotError(f"The request is no table ({error}). Send named columns of one length.") from None


def _load_pyfunc(data_path: str) -> Served:
    if "mlflow.pyfunc.scoring_server.app" in sys.modules:  # this process is a model server
        pass_files_through()
    return Served(storage.load(Path(data_path)))
