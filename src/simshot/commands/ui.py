"""`simshot ui`: MLflow's page for this project."""

from simshot.tracking.ui import serve_ui


def ui(port: int) -> None:
    serve_ui(port)
