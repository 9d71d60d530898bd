import pytest

from simshot.models.base import Context
from simshot.models.neural.scratch import Scratch
from simshot.support.design import design, simulate


@pytest.fixture(scope="session")
def choice():
    return {"layers": 2, "nodes": 8, "learning_rate": 0.02, "l2": 1e-4, "optimiser": "adam"}


@pytest.fixture(scope="session")
def training():
    return {"space": {}, "iterations": 60, "batch_rows": 512, "check_every": 10, "patience": 100}


@pytest.fixture(scope="session")
def context(tank_log, choice, training):
    process, simulator, _ = tank_log
    bounds = {"pump_V": (0.5, 3.5)}
    support, _ = simulate(simulator, process, design(process, bounds, 2000, seed=0))
    pretrained = Scratch(Context(process), **training).fit(support, choice)
    return Context(process, 0, simulator, bounds, pretrained, calibration_starts=1)
