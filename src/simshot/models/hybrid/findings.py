"""What the fit found and what the data leave open, as tables for the report."""

from typing import Any

import numpy as np

from simshot.calibration.posterior import UNDETERMINED, Z_90
from simshot.models.hybrid.estimation import Estimates
from simshot.simulators.semi_empirical import SemiEmpirical

LOOSE_FACTOR = 1.5  # a coefficient known less well than this, either way, is undetermined


def tables(simulator: SemiEmpirical, found: Estimates) -> list[dict[str, Any]]:
    return [_runs(simulator, found), _constants(simulator, found)]


def _runs(simulator: SemiEmpirical, found: Estimates) -> dict[str, Any]:
    runs, rows = found.runs, []
    for run, run_name in enumerate(runs.names):
        factors = {name: float(np.exp(Z_90 * spread[run])) for name, spread in found.uncertainty.items()}
        shown = found.coefficients if len(runs.point_run) else simulator.learnt
        loose = [f"{name} (×/÷ {factors[name]:.1f})" for name in shown if factors[name] > LOOSE_FACTOR]
        row: dict[str, Any] = {"run": run_name}
        row |= {name: float(values[run]) for name, values in runs.inputs.items()}
        row |= {name: float(found.coefficients[name][run]) for name in shown}
        if len(runs.point_run):
            own = (runs.point_run == run) & (runs.point_value > 0)
            deviation = np.abs(found.fitted_points[own] / runs.point_value[own] - 1)
            row["AAD of its own fit (%)"] = float(100 * deviation.mean()) if own.any() else None
        rows.append(row | {"undetermined": ", ".join(loose) or "none"})
    note = (
        "A value is undetermined if its 90% range, from the fit's curvature, exceeds a factor of "
        f"{LOOSE_FACTOR} either way. Such values trade off against each other: trust only the curve."
        if len(runs.point_run)
        else "No curve was measured: these coefficients are tabulated, and every curve rests on the "
        "simulator's settings, which are assumptions."
    )
    return {"title": "Coefficients of each run", "note": note, "rows": rows}


def _constants(simulator: SemiEmpirical, found: Estimates) -> dict[str, Any]:
    rows = [
        {
            "constant": name,
            "nominal": simulator.parameters[name].nominal,
            "fitted": found.parameters[name],
            "determined by the data": "yes" if share < UNDETERMINED else "no",
        }
        for name, share in found.narrowing.items()
    ]
    note = (
        "Fitted to the training runs only. A constant that they cannot determine rests on its declared range."
    )
    return {"title": "Constants of the correlations", "note": note, "rows": rows}
