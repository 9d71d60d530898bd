"""What every simulator must do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simshot import SimshotError
from simshot.predictor import storage

ROWS = 12


@pytest.fixture(scope="module", params=["glycerin", "tanks", "heater", "pepper", "rosemary", "chamomile"])
def case(request, shipped):
    """A simulator, five settled cases inside its limits, and their courses in time."""
    process, simulator = shipped(request.param)
    rng = np.random.default_rng(0)

    def drawn(shape):
        limits = {name: process.variables[name].limits for name in simulator.inputs}
        return {
            name: low + (high - low) * rng.uniform(0.3, 0.7, shape) for name, (low, high) in limits.items()
        }

    moving = drawn((5, ROWS if process.kind == "dynamic" else 1))
    courses = {name: np.broadcast_to(values, (5, ROWS)) for name, values in moving.items()}
    return simulator, drawn(5), courses, np.arange(ROWS) * (process.step_s or 30.0)


def assert_same(found, expected, rtol=1e-6):
    assert found.keys() == expected.keys()
    for name in expected:
        assert_allclose(found[name], expected[name], rtol=rtol, equal_nan=False, err_msg=name)


def test_a_batch_equals_its_cases_one_by_one(case):
    simulator, inputs, courses, time = case
    settled, run = simulator.settle(inputs), simulator.run(courses, time)
    assert set(settled.values) == set(run.values) == set(simulator.results)
    for index in (0, 3):
        alone = simulator.settle({name: values[index] for name, values in inputs.items()})
        assert_same(alone.values, {name: values[[index]] for name, values in settled.values.items()})
        alone = simulator.run({name: values[index] for name, values in courses.items()}, time)
        assert_same(alone.values, {name: values[[index]] for name, values in run.values.items()})


def test_holding_the_inputs_ends_in_the_settled_state(case):
    simulator, inputs, _, time = case
    long = time * 100 if time[1] != 30 else np.append(time, 1e9)
    run = simulator.run({name: values[:, None] for name, values in inputs.items()}, long)
    last = {name: values[:, -1] for name, values in run.values.items()}
    assert_same(last, simulator.settle(inputs).values, rtol=1e-3)


def test_later_rows_do_not_change_earlier_ones(case):
    simulator, _, courses, time = case
    whole = simulator.run(courses, time).values
    early = simulator.run({name: values[:, :6] for name, values in courses.items()}, time[:6]).values
    assert_same(early, {name: values[:, :6] for name, values in whole.items()})


def test_a_failed_case_is_flagged_and_gives_no_number(case):
    simulator, inputs, _, _ = case
    name = simulator.inputs[0]
    result = simulator.settle(inputs | {name: np.where(np.arange(5) == 2, np.nan, inputs[name])})
    assert result.failed.tolist() == [False, False, True, False, False]
    assert all(np.isnan(values[2]) and np.isfinite(values[0]) for values in result.values.values())


def test_each_case_may_have_its_own_parameters(case):
    simulator, _, courses, time = case
    first = {name: values[0] for name, values in courses.items()}
    nudged = {name: p.nominal + 0.1 * (p.high - p.nominal) for name, p in simulator.parameters.items()}
    both = simulator.run(first, time, {n: [p.nominal, nudged[n]] for n, p in simulator.parameters.items()})
    assert_same({n: values[:1] for n, values in both.values.items()}, simulator.run(first, time).values)
    assert any(not np.allclose(*values, rtol=1e-5, atol=0) for values in both.values.values())


def test_unknown_parameters_and_missing_inputs_are_named(case):
    simulator, inputs, _, _ = case
    with pytest.raises(SimshotError, match="no_such"):
        simulator.settle(inputs, {"no_such": 1.0})
    with pytest.raises(SimshotError, match=simulator.inputs[0]):
        simulator.settle({})


def test_the_copy_in_a_saved_model_gives_the_same_results(case, tmp_path):
    simulator, _, courses, time = case
    storage.save(simulator, tmp_path / "once")
    storage.save(storage.load(tmp_path / "once"), tmp_path / "twice")
    carried = storage.load(tmp_path / "twice")
    assert type(carried) is not type(simulator)
    assert_same(carried.run(courses, time).values, simulator.run(courses, time).values, rtol=0)
