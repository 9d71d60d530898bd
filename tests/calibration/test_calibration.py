from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simshot import Parameter, Simulator
from simshot.calibration.calibrate import calibrate
from simshot.data.rows import Rows
from simshot.models.base import Context
from simshot.models.physics import calibrated_simulator
from simshot.process import Process

VARIABLES = {"u": {"role": "manipulated"}, "y": {"role": "output"}}
PROCESS = Process.parse({"name": "made_up", "kind": "steady", "variables": VARIABLES}, "process")


class Decay(Simulator):
    """Only the product of `a` and `b` shows, and `idle` does nothing."""

    inputs, results = ("u",), ("y",)
    parameters = {name: Parameter(1.0, 0.1, 10.0) for name in ("rate", "a", "b", "idle")}  # noqa: RUF012

    def steady(self, inputs, parameters):
        y = parameters["a"] * parameters["b"] * np.exp(-parameters["rate"] * inputs["u"])
        return {"y": np.where(parameters["rate"] > 6, np.nan, y)}


def measured(seed, count=40):
    rng = np.random.default_rng(seed)
    u = rng.uniform(0, 1, (count, 1))
    return Rows.of(PROCESS, u, 3 * np.exp(-2 * u) + rng.normal(0, 0.05, u.shape))


def test_it_finds_what_the_data_determines_and_names_what_it_does_not():
    found = calibrate(Decay(), PROCESS, measured(0), starts=3, seed=0).estimates
    assert_allclose([found["rate"].value, found["a"].value * found["b"].value], [2, 3], rtol=0.03)
    assert {name for name, estimate in found.items() if estimate.determined} == {"rate"}
    assert found["idle"].value == pytest.approx(1.0, rel=0.3)


def test_the_stated_range_holds_the_true_value_about_nine_times_in_ten():
    rates = [calibrate(Decay(), PROCESS, measured(seed), 1, seed).estimates["rate"] for seed in range(60)]
    assert 0.8 <= np.mean([rate.low <= 2 <= rate.high for rate in rates]) <= 0.99


def test_a_parameter_never_leaves_its_range():
    rows = measured(0)
    found = calibrate(Decay(), PROCESS, replace(rows, y=rows.y * 1000), starts=2, seed=0).estimates
    assert all(0.1 - 1e-9 <= estimate.value <= 10 + 1e-9 for estimate in found.values())


def test_a_bent_sensor_is_learnt_and_a_straight_one_left_alone(tank_log):
    process, simulator, straight = tank_log
    assert not calibrated_simulator(Context(process, 0, simulator), straight, sensors=True).sensor_curves
    bent = Rows.of(process, straight.x, straight.y + 0.3 * np.sin(2 * straight.y), straight.time)
    context, train = Context(process, 0, simulator), bent.keeping_labels(np.arange(240) < 180)
    plain, curved = (
        np.nanstd((calibrated_simulator(context, train, sensors).predict(bent) - bent.y)[180:])
        for sensors in (False, True)
    )
    assert curved < 0.5 * plain


def test_a_row_that_the_simulator_cannot_solve_does_not_spoil_the_rest():
    class Patchy(Decay):
        def steady(self, inputs, parameters):
            return super().steady({"u": np.where(inputs["u"] > 5, np.nan, inputs["u"])}, parameters)

    rows = measured(0, count=12)
    with_it = rows.followed_by(Rows.of(PROCESS, np.array([[9.0]]), np.array([[1.0]])))
    clean, found = (calibrate(Patchy(), PROCESS, each, 2, 0).estimates["rate"] for each in (rows, with_it))
    assert found.value == pytest.approx(clean.value)
