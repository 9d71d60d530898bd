"""Every simulator in conf/simulator keeps the contract."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import simshot
from simshot.checks.examples import BOUNDS, Lag
from simshot.config.project import TEMPLATE
from simshot.predictor import storage

NAMES = [
    path.stem for path in sorted(TEMPLATE.glob("conf/simulator/*.yaml")) if "_target_" in path.read_text()
]


@pytest.fixture(scope="module", params=NAMES)
def built_in(request, shipped):
    return shipped(request.param)


def test_it_keeps_the_contract(built_in):
    process, simulator = built_in
    ranges = {name: process.variables[name].limits for name in simulator.inputs}
    step_s, settling_s = (process.step_s, 1100 * process.step_s) if process.step_s else (30.0, 1e9)
    simshot.check_simulator(simulator, ranges, step_s, settling_s, process.traits.time_is_input)


def test_unknown_parameters_and_missing_inputs_are_named(built_in):
    _, simulator = built_in
    with pytest.raises(simshot.SimshotError, match="no_such"):
        simulator.settle(dict.fromkeys(simulator.inputs, 1.0), {"no_such": 1.0})
    with pytest.raises(simshot.SimshotError, match=simulator.inputs[0]):
        simulator.settle({})


def test_a_saved_copy_can_be_saved_again_and_owes_nothing_to_the_installed_one(built_in, tmp_path):
    process, simulator = built_in
    storage.save(simulator, tmp_path / "once")
    storage.save(storage.load(tmp_path / "once"), tmp_path / "twice")
    carried = storage.load(tmp_path / "twice")
    assert type(carried) is not type(simulator)
    middle = {name: np.mean(process.variables[name].limits) for name in simulator.inputs}
    for name, values in simulator.settle(middle).values.items():
        assert_array_equal(carried.settle(middle).values[name], values)


class Careless(Lag):
    def steady(self, inputs, parameters):
        return {"rise": inputs["heat"] / inputs["flow"].mean()}


def test_the_check_names_each_broken_promise():
    simshot.check_simulator(Lag(), BOUNDS, step_s=1, settling_s=100)
    with pytest.raises(simshot.SimshotError, match=r"(?s)one by one.*Later rows"):
        simshot.check_simulator(Careless(), BOUNDS, step_s=1)


def test_the_check_says_why_cases_failed():
    with pytest.raises(simshot.SimshotError, match=r"middle of the ranges.*ZeroDivisionError"):
        simshot.check_simulator(simshot.Function(lambda heat: heat / 0, ["heat"], ["rise"]), BOUNDS)
