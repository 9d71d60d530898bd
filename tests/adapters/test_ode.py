import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

import simshot
from simshot import Ode, Parameter, SimshotError

TIME = np.arange(0, 120, 4.0)
NOISY = np.random.default_rng(0).uniform(1, 3, len(TIME))
STEPS = np.repeat([1.0, 3.0, 0.0], 10)


def tanks(t, x, u, p):
    upper, lower = (0.1 * math.sqrt(level) for level in x)
    return [p["k"] * u["u"] - upper, upper - lower]


def heater(t, x, u, p):
    return [(u["u"] - (x[0] - 20)) / 50, (x[0] - x[1]) / 10]


def batch(t, x, u, p):
    rate = p["k"] * u["u"] * x[0]
    return [-rate, rate]


def robertson(t, x, u, p):
    slow, fast = p["k"] * u["u"] * x[0] - 1e4 * x[1] * x[2], 3e7 * x[1] ** 2
    return [-slow, slow - fast, fast]


def dosed(t, x, u, p):
    return [(u["u"] if 50 < t < 55 else 0) - p["k"] * x[0]]


K = {"k": Parameter(0.1, 0.02, 0.5)}
TANKS = Ode(tanks, ["u"], {"upper": 4, "lower": 1}, K)


def by_scipy(ode, inputs, state):
    states = [state]
    for row in range(len(TIME) - 1):
        arguments = {"u": inputs[row]}, {"k": 0.1}
        options = {"args": arguments, "rtol": 1e-10, "atol": 1e-13, "max_step": 1}
        states.append(solve_ivp(ode.rates, TIME[row : row + 2], states[-1], "LSODA", **options).y[:, -1])
    return np.transpose(states)


def first_row(ode, u, **measured):
    run = ode.run({"u": u}, [0], start={name: [value] for name, value in measured.items()})
    return [values.item() for values in run.values.values()]


def test_it_keeps_the_contract(notebook):
    lag = notebook("def lag(t, x, u, p): return [p['k'] * (u['u'] - x[0]), x[0] - x[1]]")["lag"]
    simshot.check_simulator(Ode(lag, ["u"], {"a": 0, "b": 0}, K), {"u": (1, 3)}, 4, 1000)


@pytest.mark.parametrize("inputs", [NOISY, STEPS], ids=["noisy", "steps"])
@pytest.mark.parametrize(
    "ode",
    [TANKS, Ode(robertson, ["u"], {"a": 1, "b": 0, "c": 0}, K), Ode(dosed, ["u"], {"x": 0}, K)],
    ids=["plain", "stiff", "timed"],
)
def test_it_agrees_with_scipy(ode, inputs):
    expected = by_scipy(ode, inputs, list(ode.states.values()))
    for found, wanted in zip(ode.run({"u": inputs}, TIME).values.values(), expected, strict=True):
        assert_allclose(found[0], wanted, atol=1e-5 * wanted.max())


@pytest.mark.parametrize("inputs", [NOISY, STEPS], ids=["noisy", "steps"])
def test_slopes_by_a_parameter_are_smooth_and_owe_nothing_to_the_batch(inputs):
    k, start = 0.1 * 1.003 ** np.arange(12), {"lower": [3.0]}
    levels = TANKS.run({"u": inputs}, TIME, {"k": k}, start).values["lower"]
    assert abs(np.diff(levels, 3, axis=0)).max() < 0.005 * abs(np.diff(levels, axis=0)).max()
    TANKS.refresh()
    assert_array_equal(TANKS.run({"u": inputs}, TIME, {"k": k[5]}, start).values["lower"][0], levels[5])


def test_a_tank_may_run_dry():
    assert_allclose(TANKS.run({"u": 0}, 10 * TIME).values["lower"][0, -1], 0, atol=1e-6)
    assert_allclose(TANKS.settle({"u": [0, 2]}).values["lower"], [0, 4], atol=1e-6)


@pytest.mark.parametrize("inputs", [NOISY, STEPS + 1], ids=["noisy", "steps"])
def test_a_thermostat_holds_its_set_point_though_it_never_stops_switching(inputs):
    thermostat = Ode(lambda t, x, u, p: [u["u"] * (x[0] < 25) - 0.02 * x[0]], ["u"], {"T": 20})
    assert_allclose(thermostat.run({"u": inputs}, TIME).values["T"][0, 5:], 25, atol=0.3)


def test_a_run_keeps_the_rows_before_its_failure():
    run = Ode(lambda t, x, u, p: [math.log(50 - t)], ["u"], {"x": 0}).run({"u": 1}, TIME)
    assert run.failed[0].tolist() == (TIME > 50).tolist() and "math domain error" in run.reason


def test_it_settles_where_its_start_leads_and_not_at_the_nearest_root():
    bistable = Ode(lambda t, x, u, p: x - x**3, ["u"], {"x": "u"})
    assert_allclose(bistable.settle({"u": [-0.01, 0.01]}).values["x"], [-1, 1])


def test_hidden_states_of_a_plant_under_way_agree_with_its_outputs():
    assert first_row(TANKS, 1.0, lower=9) == pytest.approx([9, 9], rel=0.01)


def test_a_heater_that_starts_cold_is_cold_throughout_though_switched_on():
    cold = Ode(heater, ["u"], {"element": 23, "sensor": 23})
    assert first_row(cold, 60, sensor=15) == pytest.approx([15, 15], abs=0.3)


def test_a_batch_and_a_run_that_begins_as_declared_keep_their_declared_values():
    assert first_row(Ode(batch, ["u"], {"a": 2, "b": 0}, K), 1, b=0.05) == [2, 0.05]
    assert first_row(TANKS, 3, lower=1.01) == pytest.approx([4, 1.01], rel=0.01)
    assert first_row(TANKS, 3) == [4, 1]


def test_the_user_may_say_how_hidden_states_begin():
    def begun(upper, **options):
        return first_row(Ode(tanks, ["u"], {"upper": upper, "lower": 1}, K, **options), 2, lower=9)[0]

    assert begun(7, begin="declared") == 7 and begun(7, begin="settled") == pytest.approx(4)
    assert [begun(each) for each in ("u", "lower", lambda u, p: 3 * u["u"], Parameter(5, 1, 8))] == [
        2,
        9,
        6,
        5,
    ]
    assert "upper_start" in Ode(tanks, ["u"], {"upper": Parameter(5, 1, 8), "lower": 1}, K).parameters


def test_a_curve_begins_at_zero_and_a_batch_may_have_a_duration():
    options = {"derived": {"left": lambda t, x, u, p: 50 * x[0]}, "time_unit": "min", "duration_s": "hold_s"}
    ode = Ode(batch, ["u", "hold_s"], {"a": 2, "b": 0}, K, **options)
    expected = 100 * np.exp([-1, -2])
    assert_allclose(ode.run({"u": 1, "hold_s": 0}, [600, 1200]).values["left"][0], expected, rtol=1e-5)
    assert_allclose(ode.settle({"u": 1, "hold_s": [600, 1200]}).values["left"], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("rates", "reason"),
    [
        (lambda t, x, u, p: [0], "returned 1 rate; it must return a list with one for each of a, b"),
        (lambda t, x, u, p: [u["U"], 0], "KeyError: 'U' (line"),
        (lambda t, x, u, p: None, "not a list of numbers"),
        (lambda t, x, u, p: [1, 0], "no settled state"),
        (lambda t, x, u, p: [x[1], -x[0]], "no settled state"),
        (lambda t, x, u, p: [x[0] ** 2, 0], "no settled state"),
    ],
)
def test_a_failure_has_a_reason(rates, reason):
    assert reason in Ode(rates, ["u"], {"a": 1, "b": 1}).settle({"u": 1}).reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda t, x: 0, ["u"], {"x": 0}), r"Write it as \(t, x, u, p\)"),
        ((tanks, ["u"], ["x"]), "dict of starting values"),
        ((tanks, ["u"], {"x": None}), "Give a number"),
        ((tanks, ["u"], {"x": "y", "y": "x"}), "Unknown starting value of x"),
    ],
)
def test_a_mistake_is_refused_at_once(arguments, message):
    with pytest.raises(SimshotError, match=message):
        Ode(*arguments)


BATTERY = """
import numpy as np, simshot
PARAMETERS = {"capacity": simshot.Parameter(1000, 300, 3000)}

ode = simshot.Ode(lambda t, x, u, p: [-u["current"] / p["capacity"]], ["current"], {"charge": 1}, PARAMETERS)

class Battery(simshot.Simulator):
    inputs, results, parameters = ("current",), ("charge",), PARAMETERS

    def transient(self, inputs, time, parameters, start):
        drawn = np.cumsum(inputs["current"], axis=1) - inputs["current"]
        return {"charge": 1 - 4 * drawn / parameters["capacity"][:, None]}

plain = Battery()
"""


@pytest.mark.parametrize("name", ["ode", "plain"])
def test_a_process_that_never_settles_gets_its_model_report_and_advice(notebook, tmp_path, name):
    simulator, rng = notebook(BATTERY)[name], np.random.default_rng(0)
    simshot.check_simulator(simulator, {"current": (1, 3)}, 4)
    assert "no settled state" in simulator.settle({"current": 1}).reason
    current = rng.uniform(0.5, 3, 10).repeat(8)
    charge = 1 - 4 * (current.cumsum() - current) / 800 + rng.normal(0, 0.002, 80)
    table = pd.DataFrame({"time_s": 4 * np.arange(80), "current": current, "charge": charge})
    settings = {"model": "residual", "workers.count": 1, "budget.calls": "unlimited"}
    model = simshot.fit(table, "charge", simulator, settings=settings)
    assert model.parameters.loc["capacity", "value"] == pytest.approx(800, rel=0.03)
    model.save(tmp_path / "model")
    loaded = simshot.load(tmp_path / "model")
    assert_allclose(loaded.predict(table[["time_s", "current"]])["charge"], charge, atol=0.02)
    loaded.report(tmp_path / "report.html")
    assert "no settled state" in str(loaded.advise(table))
