"""The emulator of a dynamic simulator's runs."""

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot import Parameter
from simshot.emulation.state_space import StateSpace

QUICK = {"model": "calibrated", "workers.count": 1, "query.folds": 2, "process.memory_rows": 15}
DRAIN = {"drain": Parameter(0.2, 0.1, 0.6)}


@pytest.fixture
def system_and_runs():
    """The second of two results, with one input and two parameters. Its states often meet their limits."""
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.2, shape) for shape in ((3, 8, 3), (10, 4), (4, 3), (6, 2))]
    weights[0][0, :3] -= 0.5 * np.eye(3)
    system = StateSpace(1, np.arange(2), np.outer([-0.8, 0.8], np.ones(3)), *weights)
    return system, (rng.normal(size=(5, 14, 1)), rng.normal(0, 0.1, (5, 2)), rng.normal(size=(5, 1, 2)))


@pytest.mark.parametrize("stride", [1, 4])
def test_the_slopes_are_those_of_differences(system_and_runs, stride):
    system, runs = system_and_runs
    states = system.states(*runs)
    moved = np.stack([system.moved(step).states(*runs) for step in 1e-7 * np.eye(system.size)], axis=-1)
    differences = (moved - states[..., None])[:, stride::stride, 0] / 1e-7
    np.testing.assert_allclose(system.slopes(*runs, states, stride), differences, atol=1e-4)


def test_another_focus_changes_no_result(system_and_runs):
    (system, (u, offsets, first)), shift = system_and_runs, np.array([0.1, -0.3])
    np.testing.assert_allclose(
        system.about(shift).states(u, offsets - shift, first), system.states(u, offsets, first), atol=1e-12
    )


class Tanks(simshot.Simulator):
    """The upper one overflows unseen."""

    inputs, results, parameters = ("pump",), ("level",), DRAIN

    def transient(self, inputs, time, parameters, start):
        level = start["level"][:, 0] if "level" in start else np.ones(len(time))
        upper, levels = level, []
        for pump in inputs["pump"].T:
            levels.append(level)
            level = level + parameters["drain"] * (upper - level)
            upper = np.minimum(upper + 0.3 * (pump - upper), 1.5)
        return {"level": np.column_stack(levels)}


def test_a_hidden_state_with_a_hard_limit_is_followed():
    rng, time_s = np.random.default_rng(0), np.arange(300.0)
    pump = rng.uniform(0.2, 2.5, 60).repeat(5)
    level = Tanks().run({"pump": pump}, time_s, {"drain": 0.3}).values["level"][0]
    table = pd.DataFrame({"time_s": time_s, "pump": pump, "level": level + rng.normal(0, 0.01, 300)})
    model = simshot.fit(table[:150], "level", Tanks(), settings=QUICK | {"budget.calls": 50})
    assert model.parameters.loc["drain", "value"] == pytest.approx(0.3, rel=0.03)
    assert np.std((model.predict(table[150:])["level"] - level[150:])[15:]) < 0.03 * level.std()
