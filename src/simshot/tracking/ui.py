"""MLflow's page for this project, on loopback."""

import os
import sys

from simshot.config.project import project_root
from simshot.tracking.store import Store


def serve_ui(port: int) -> None:
    store = Store.of(project_root())
    os.execv(
        sys.executable,
        [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", store.uri, "--port", str(port)],
    )
