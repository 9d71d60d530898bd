"""Process models from an imperfect simulator and very few plant measurements."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Plant data is confidential. These libraries call home by default, and read the switches on import.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")

_PUBLIC = {
    "load": "simshot.api",
    "advise": "simshot.operating.advice.advise",
    "Predictor": "simshot.predictor.predictor",
    "Simulator": "simshot.simulators.base",
    "Parameter": "simshot.simulators.base",
    "SimshotError": "simshot.errors",
}
__all__ = ["Parameter", "Predictor", "SimshotError", "Simulator", "advise", "load"]

if TYPE_CHECKING:
    from simshot.api import load
    from simshot.errors import SimshotError
    from simshot.operating.advice.advise import advise
    from simshot.predictor.predictor import Predictor
    from simshot.simulators.base import Parameter, Simulator


def __getattr__(name: str) -> Any:
    """Import on first use, so that `simshot --help` need not wait for NumPy."""
    if name not in _PUBLIC:
        raise AttributeError(f"module 'simshot' has no attribute '{name}'")
    return getattr(import_module(_PUBLIC[name]), name)
