"""Synthetic plants, each fitted and distilled once."""

import numpy as np
import pandas as pd
import pytest

from simshot.operating.export import student
from simshot.operating.export.portable import Portable
from tests.export.plants import FEED, GRADE, HEAT, PURITY, fitted, steady_table


@pytest.fixture(scope="session")
def steady():
    """Two outputs, a column of text, physical limits and awkward names."""
    variables = {
        HEAT: {"role": "manipulated", "unit": "°C", "physical": (-50, None)},
        **{
            f"grade {n}": {"role": "disturbance", "tag": GRADE, "equals": e}
            for n, e in enumerate(["A*", "=B"])
        },
        FEED: {"role": "manipulated", "unit": "kg/h"},
        PURITY: {"role": "output", "unit": "%", "physical": (0, 100)},
        "duty": {"role": "output", "unit": "kW"},
    }
    model = fitted(steady_table(40, 0), {"kind": "steady", "variables": variables}, "gaussian_process")
    return model, Portable.of(model), steady_table(300, 1)


@pytest.fixture(scope="session")
def dynamic(tank_log):
    """Tanks with a simulator, whose runs start from a measured level."""
    process, simulator, rows = tank_log
    table = pd.DataFrame({process.time: rows.time, "pump_V": rows.x[:, 0], "level_V": rows.y[:, 0]})
    described = process.model_dump() | {"start_rows": 1}
    model = fitted(table[:160], described, "residual", simulator)
    with pytest.MonkeyPatch.context() as patch:  # a student with feedback, in less time
        patch.setattr(student, "FEEDBACK_ROUNDS", 1)
        for name in ("LARGE", "WELL_READ", "LARGEST"):
            patch.setattr(student, name, student.SMALL)
        return model, Portable.of(model), table[160:].reset_index(drop=True)


@pytest.fixture(scope="session")
def curve():
    """Its time is in minutes."""
    run, minutes = np.arange(6).repeat(8), np.tile(np.arange(1.0, 9), 6)
    heat = np.array([40, 60, 45, 55, 50, 52.0])[run]
    grams = 10 * (1 - np.exp(-minutes * heat / 200)) + np.random.default_rng(0).normal(0, 0.2, 48)
    table = pd.DataFrame({"run": run, "minutes": minutes, "heat": heat, "extract": grams})
    variables = {"heat": {"role": "manipulated"}, "extract": {"role": "output", "physical": (0, None)}}
    described = {"kind": "curve", "run": "run", "time": "minutes", "time_unit": "min", "variables": variables}
    model = fitted(table[:40], described, "gaussian_process")
    return model, Portable.of(model), table[40:].reset_index(drop=True)
