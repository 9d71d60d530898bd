from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simshot import Parameter, Simulator
from simshot.data.rows import Rows
from simshot.models.base import Context
from simshot.models.physics import Calibrated
from simshot.models.residual import Residual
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


def estimates(simulator, rows, candidate=Residual, process=PROCESS):
    return (
        candidate(Context(process, 0, simulator, calibration_starts=2)).fit(rows, {}).calibrated().estimates
    )


@pytest.mark.parametrize("candidate", [Calibrated, Residual])
def test_it_finds_what_the_data_determines_and_names_what_it_does_not(candidate):
    found = estimates(Decay(), measured(0), candidate)
    assert_allclose([found["rate"]["value"], found["a"]["value"] * found["b"]["value"]], [2, 3], rtol=0.05)
    assert {name for name, estimate in found.items() if estimate["determined"]} == {"rate"}
    assert found["idle"]["value"] == pytest.approx(1.0, rel=0.3)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_the_range_holds_the_true_value_even_if_the_simulator_lacks_something(missing):
    logs = [measured(seed) for seed in range(15)]
    logs = [replace(rows, y=rows.y + missing * np.sin(5 * rows.x)) for rows in logs]
    rates = [estimates(Decay(), rows)["rate"] for rows in logs]
    assert np.mean([rate["low"] <= 2 <= rate["high"] for rate in rates]) >= 0.8
    assert np.median([rate["high"] - rate["low"] for rate in rates]) < 2


@pytest.mark.parametrize("offset", [0, 3, 8, 15])
def test_an_offset_that_a_parameter_takes_up_does_not_make_it_sure_and_wrong(offset):
    class Line(Simulator):
        inputs, results, parameters = ("u",), ("y",), {"slope": Parameter(0.25, 0.1, 1.0)}

        def steady(self, inputs, parameters):
            return {"y": 50 + parameters["slope"] * inputs["u"]}

    rng = np.random.default_rng(0)
    u = rng.uniform(85, 115, (40, 1))
    found = estimates(Line(), Rows.of(PROCESS, u, 50 + offset + 0.3 * u + rng.normal(0, 0.2, u.shape)))[
        "slope"
    ]
    assert found["low"] < 0.3 < found["high"]
    assert offset or found["high"] - found["low"] < 0.05


def test_the_stages_of_a_calibration_simulate_no_case_twice():
    asked = []

    class Counting(Decay):
        def steady(self, inputs, parameters):
            asked.extend(zip(inputs["u"], *parameters.values(), strict=True))
            return super().steady(inputs, parameters)

    estimates(Counting(), measured(0), Calibrated)
    assert len(asked) == len(set(asked)) > 1000


def test_a_parameter_never_leaves_its_range():
    rows = measured(0)
    found = estimates(Decay(), replace(rows, y=rows.y * 1000))
    assert all(0.1 - 1e-9 <= estimate["value"] <= 10 + 1e-9 for estimate in found.values())


def test_a_reading_determines_what_no_output_shows():
    class Gauged(Decay):
        results = ("y", "drop")

        def steady(self, inputs, parameters):
            return super().steady(inputs, parameters) | {"drop": parameters["idle"] * inputs["u"] ** 2}

    variables = VARIABLES | {"drop": {"role": "reading"}}
    process = Process.parse({"name": "made_up", "kind": "steady", "variables": variables}, "process")
    plain = measured(0)
    drop = 3 * plain.x**2 + np.random.default_rng(1).normal(0, 0.02, plain.x.shape)
    found = estimates(Gauged(), Rows.of(process, np.hstack([plain.x, drop]), plain.y), process=process)[
        "idle"
    ]
    assert found["determined"] and found["value"] == pytest.approx(3, rel=0.05)


def test_a_bent_sensor_is_learnt(tank_log):
    process, simulator, straight = tank_log
    bent = Rows.of(process, straight.x, straight.y + 0.3 * np.sin(2 * straight.y), straight.time)
    context, train = Context(process, 0, simulator), bent.keeping_labels(np.arange(240) < 180)
    plain, corrected = (
        np.nanstd((candidate(context).fit(train, {}).predict(bent) - bent.y)[180:])
        for candidate in (Calibrated, Residual)
    )
    assert corrected < 0.5 * plain


def test_a_row_that_the_simulator_cannot_solve_does_not_spoil_the_rest():
    class Patchy(Decay):
        def steady(self, inputs, parameters):
            return super().steady({"u": np.where(inputs["u"] > 5, np.nan, inputs["u"])}, parameters)

    rows = measured(0, count=12)
    with_it = rows.followed_by(Rows.of(PROCESS, np.array([[9.0]]), np.array([[1.0]])))
    clean, found = (estimates(Patchy(), each)["rate"]["value"] for each in (rows, with_it))
    assert found == pytest.approx(clean, rel=0.01)
