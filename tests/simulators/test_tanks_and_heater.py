import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from simshot.simulators.heater import Heater
from simshot.simulators.tanks import Tanks


def integrate(rates, state, inputs, time):
    states = [state]
    for held, start, stop in zip(inputs, time, time[1:], strict=False):
        states.append(solve_ivp(rates, (start, stop), states[-1], args=(held,), rtol=1e-9).y[:, -1])
    return np.array(states)


def test_tanks_follow_their_balances():
    pump, time = np.repeat([2.0, 2.8, 1.2], 20), np.arange(60) * 4.0

    def rates(_, x, u):
        return [0.05 * (u - x[0] ** 0.5), 0.05 * (x[0] ** 0.5 - x[1] ** 0.5)]

    level = Tanks().run({"pump_V": pump}, time).values["level_V"][0]
    assert_allclose(level, integrate(rates, [4.0, 4.0], pump, time)[:, 1], atol=2e-3)


@given(st.lists(st.floats(0, 10), min_size=2, max_size=12), st.floats(0, 1))
def test_a_level_stays_between_empty_and_full(pump, spill):
    level = Tanks().run({"pump_V": pump}, np.arange(len(pump)) * 40.0, {"spill": spill}).values["level_V"]
    assert ((level >= 0) & (level <= 10)).all()


def test_measured_first_levels_reveal_the_upper_tank():
    pump, time = np.repeat([3.0, 0.5, 2.0], [30, 20, 100]), np.arange(150) * 4.0
    true = Tanks().run({"pump_V": pump}, time).values["level_V"][0, 50:]
    later = {"pump_V": pump[50:]}, time[50:]
    one, many = (
        Tanks().run(*later, start={"level_V": true[:count]}).values["level_V"][0] for count in (1, 30)
    )
    assert np.abs(many - true)[30:].max() < 0.02 < 0.5 < np.abs(one - true)[30:].max()


def test_the_heater_follows_its_balances_over_uneven_steps():
    rng = np.random.default_rng(0)
    power, time = rng.uniform(0, 100, 40), np.cumsum(rng.uniform(0.5, 30, 40))

    def rates(_, t, q):
        return [
            (0.0535 * (25 - t[0]) + 0.0148 * (t[1] - t[0]) + 0.032 * q) / 6.911,
            0.0148 * (t[0] - t[1]) / 0.318,
        ]

    found = Heater().run({"Q1_pct": power}, time, start={"T1_C": [25.0]}).values["T1_C"][0]
    assert_allclose(found, integrate(rates, [25.0, 25.0], power, time)[:, 1], atol=1e-4)
