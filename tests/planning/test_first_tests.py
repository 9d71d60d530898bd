"""Tests that are planned before any result."""

import time

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot import Parameter, SimshotError
from simshot.cli import main
from simshot.data.load import load_measured
from simshot.emulation.trial import SLOW_CASE_S


class Hinge(simshot.Simulator):
    """Its parameter shows only above a load of 8, and it cannot solve a speed below 1.2."""

    inputs, results = ("load", "speed"), ("wear",)
    parameters = {"steepness": Parameter(3, 1, 9)}  # noqa: RUF012

    def __init__(self, pause_s=0.0):
        self.pause_s, self._cases = pause_s, 0

    def steady(self, inputs, parameters):
        load, speed = inputs["load"], inputs["speed"]
        self._cases += len(load)
        time.sleep(self.pause_s * len(load))
        return {
            "wear": np.where(speed < 1.2, np.nan, speed + parameters["steepness"] * np.maximum(load - 8, 0))
        }


LIMITS = {"load": (0, 10), "speed": (1, 2)}


def test_the_first_tests_show_the_parameter_and_cover_the_range_and_can_be_fitted():
    tests = simshot.first_tests(Hinge(), LIMITS, 8)
    assert tests["load"][0] > 9 and "steepness" in tests["purpose"][0]
    assert tests["load"].min() < 3 and tests["speed"].min() >= 1.2
    tests["wear"] = Hinge().settle(tests, {"steepness": 5}).values["wear"]
    model = simshot.fit(tests, ["wear"], Hinge(), settings={"model": "calibrated", "workers.count": 1})
    assert model.parameters["value"]["steepness"] == pytest.approx(5, rel=0.02)


def test_a_slow_simulator_is_asked_for_200_cases():
    slow = Hinge(pause_s=1.2 * SLOW_CASE_S)
    tests = simshot.first_tests(slow, LIMITS, 4)
    assert slow._cases == 200 and tests["load"][0] > 9


def test_a_result_may_be_bounded():
    tests = simshot.first_tests(Hinge(), LIMITS | {"wear": (0, 5)}, 4)
    assert tests["load"][0] > 8 and (Hinge().settle(tests).values["wear"] <= 5).all()


def test_curves_get_sampling_times():
    def rates(t, x, u, p):
        return [p["k"] * u["heat"] / 80 * (1 - x[0])]

    batch = simshot.Ode(rates, ["heat"], {"made": 0.0}, {"k": Parameter(0.01, 0.005, 0.02)})
    tests = simshot.first_tests(batch, {"heat": (60, 90)}, 3, duration_s=600)
    assert tests.groupby("run")["time_s"].nunique().tolist() == [5, 5, 5]
    assert tests["time_s"].between(1, 600).all() and tests["heat"].nunique() == 3


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"load": (0, 10)}, "Add them for speed"),
        (LIMITS | {"load": (10, 0)}, "lower limit first"),
        (LIMITS | {"speed": (0, 1)}, "solved none"),
        ([(0, 10), (1, 2)], "as a dict"),
    ],
)
def test_unusable_limits_are_refused(limits, message):
    with pytest.raises(SimshotError, match=message):
        simshot.first_tests(Hinge(), limits, 4)


@pytest.mark.parametrize("name", ["glycerin", "chamomile"])
def test_a_project_without_results_gets_tests_that_it_can_read(name, shipped, tmp_path):
    (tmp_path / "params.yaml").write_text(f"process: {name}\n")
    assert main(["suggest", str(tmp_path), "--count", "3", "--output", str(tmp_path / "tests.csv")]) == 0
    process, tests = shipped(name)[0], pd.read_csv(tmp_path / "tests.csv")
    tests.loc[tests["purpose"].notna(), list(map(process.label, process.outputs))] = 0.5
    rows = load_measured([tests], process).rows
    assert len(np.unique(rows.x[rows.labelled], axis=0)) == 3
    for variable in process.with_role("manipulated"):
        assert tests[process.label(variable)].between(*process.variables[variable].limits).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [("query.train: log.csv", "has results"), ("simulator: none", "planned from a simulator")],
)
def test_a_project_with_results_or_no_simulator_is_told_what_to_do(settings, message, tmp_path, capsys):
    (tmp_path / "params.yaml").write_text(f"process: tanks\n{settings}\n")
    (tmp_path / "log.csv").touch()
    assert main(["suggest", str(tmp_path), "--count", "3", "--output", str(tmp_path / "tests.csv")]) == 1
    assert message in capsys.readouterr().err
