"""Giving a file that is posted to MLflow's server to simshot's reader, byte for byte.

The server would first parse CSV with pandas, which shifts the columns of a row that ends in a comma and
knows no title, unit row or decimal comma. A model has no hook ahead of that, so the handler is wrapped.
"""

import io
import tempfile
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException


def pass_files_through() -> None:
    from mlflow.pyfunc import scoring_server

    own_handler = scoring_server.invocations

    def invocations(data: bytes, content_type: str | None, model: Any, *rest: Any) -> Any:
        kind = (content_type or "").partition(";")[0].strip().lower()
        if kind not in (scoring_server.CONTENT_TYPE_CSV, scoring_server.CONTENT_TYPE_PARQUET):
            return own_handler(data, content_type, model, *rest)
        answer = io.StringIO()
        scoring_server.predictions_to_json(_predicted(model, data), answer)
        return scoring_server.InvocationsResponse(answer.getvalue(), 200, "application/json")

    scoring_server.invocations = invocations


def _predicted(model: Any, content: bytes) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "request")
        file.write_bytes(content)
        try:
            return model.predict(file)
        except MlflowException as error:
            message = error.message.replace(str(file), file.name)
            raise MlflowException.invalid_parameter_value(f"Error: {message}") from None
