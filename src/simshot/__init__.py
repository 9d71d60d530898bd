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
    "fit": "simshot.api.fit",
    "load": "simshot.api.load",
    "Predictor": "simshot.api.predictor",
    "advise": "simshot.operating.advice.advise",
    "Simulator": "simshot.simulators.base",
    "Parameter": "simshot.simulators.base",
    "Function": "simshot.adapters.function",
    "Ode": "simshot.adapters.ode",
    "Fmu": "simshot.adapters.fmu",
    "Command": "simshot.adapters.command",
    "first_tests": "simshot.api.first_tests",
    "Candidate": "simshot.models.base",
    "Model": "simshot.models.base",
    "BayesianModel": "simshot.models.base",
    "Belief": "simshot.models.belief",
    "Estimate": "simshot.regression.estimate",
    "check_simulator": "simshot.checks.simulator",
    "check_candidate": "simshot.checks.candidate",
    "SimshotError": "simshot.errors",
}
__all__ = [
    "BayesianModel",
    "Belief",
    "Candidate",
    "Command",
    "Estimate",
    "Fmu",
    "Function",
    "Model",
    "Ode",
    "Parameter",
    "Predictor",
    "SimshotError",
    "Simulator",
    "advise",
    "check_candidate",
    "check_simulator",
    "first_tests",
    "fit",
    "load",
]

if TYPE_CHECKING:
    from simshot.adapters.command import Command
    from simshot.adapters.fmu import Fmu
    from simshot.adapters.function import Function
    from simshot.adapters.ode import Ode
    from simshot.api.first_tests import first_tests
    from simshot.api.fit import fit
    from simshot.api.load import load
    from simshot.api.predictor import Predictor
    from simshot.checks.candidate import check_candidate
    from simshot.checks.simulator import check_simulator
    from simshot.errors import SimshotError
    from simshot.models.base import BayesianModel, Candidate, Model
    from simshot.models.belief import Belief
    from simshot.operating.advice.advise import advise
    from simshot.regression.estimate import Estimate
    from simshot.simulators.base import Parameter, Simulator


def __getattr__(name: str) -> Any:
    """Import on first use, so that `simshot --help` need not wait for NumPy."""
    if name not in _PUBLIC:
        raise AttributeError(f"module 'simshot' has no attribute '{name}'")
    return getattr(import_module(_PUBLIC[name]), name)
