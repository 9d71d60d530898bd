"""A slow simulator is called within a budget, once for each case, and an emulator does the rest."""

import importlib
import math
import sys
import time

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot import Parameter, SimshotError
from simshot.emulation.base import Emulator
from simshot.fitting.kept_cases import in_folder
from simshot.models.belief import Question

QUICK = {"model": "residual", "workers.count": 1, "query.folds": 2}
RATE = {"rate": Parameter(0.7, 0.1, 5.0)}


def converted(temperature, feed, rate):
    damkoehler = rate * np.exp(0.04 * (temperature - 75)) * 5 / feed
    return 100 * damkoehler / (1 + damkoehler)


def plant(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"temperature": rng.uniform(60, 90, count), "feed": rng.uniform(2, 6, count)})
    return table.assign(conversion=converted(**table, rate=1.1) + rng.normal(0, 0.2, count))


class Logged(simshot.Simulator):
    """Writes each case that it solves to a file."""

    inputs, results, parameters = ("temperature", "feed"), ("conversion",), RATE

    def __init__(self, log, seconds=0.0, scale=1.0):
        self.log, self.seconds, self.scale = str(log), seconds, scale

    def steady(self, inputs, parameters):
        with open(self.log, "a") as log:  # noqa: PTH123
            for case in zip(*inputs.values(), parameters["rate"], strict=True):
                time.sleep(self.seconds)
                print(case, file=log)
        return {"conversion": self.scale * converted(**inputs, **parameters)}


def test_the_budget_holds_no_case_repeats_and_the_model_needs_no_simulator(tmp_path):
    log, new = tmp_path / "log", plant(50, seed=1)
    settings = QUICK | {"budget.calls": 60, "budget.folder": tmp_path / "cases"}
    model = simshot.fit(plant(25), "conversion", Logged(log), settings=settings | {"workers.count": 2})
    again = simshot.fit(plant(25), "conversion", Logged(log), settings=settings)
    model.save(tmp_path / "model")
    predicted = simshot.load(tmp_path / "model").predict(new)

    cases = log.read_text().splitlines()
    assert len(cases) == len(set(cases)) == 60
    pd.testing.assert_frame_equal(predicted, again.predict(new), check_exact=True)
    assert (predicted["conversion"] - new["conversion"]).std() < 0.3
    assert model.parameters.loc["rate", "value"] == pytest.approx(1.1, rel=0.05)
    assert not (tmp_path / "model/data/simulator").exists()


def test_a_fit_that_was_stopped_keeps_its_cases(tmp_path, monkeypatch):
    log, sleep = tmp_path / "log", time.sleep
    settings = QUICK | {"budget.calls": 40, "budget.folder": tmp_path / "cases"}

    def interrupt(seconds):
        if len(log.read_text().splitlines()) == 25:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", interrupt)
    with pytest.raises(KeyboardInterrupt):
        simshot.fit(plant(25), "conversion", Logged(log), settings=settings)
    monkeypatch.setattr(time, "sleep", sleep)
    simshot.fit(plant(25), "conversion", Logged(log), settings=settings)
    assert len(log.read_text().splitlines()) == 40


def test_a_slow_simulator_is_emulated_unasked_and_says_what_it_will_take(tmp_path, capsys):
    model = simshot.fit(plant(25), "conversion", Logged(tmp_path / "log", 0.008), settings=QUICK)
    assert isinstance(model.simulator, Emulator)
    assert "It will be asked for 200 cases, which takes about" in capsys.readouterr().err


@pytest.mark.parametrize("folder", [None, "cases"])
def test_a_changed_simulator_is_asked_again(tmp_path, folder):
    simulator = Logged(tmp_path / "log")
    settings = QUICK | {"budget.calls": 20, "budget.folder": folder and tmp_path / folder}
    for scale, asked in ((1.0, 20), (1.0, 20), (0.9, 40)):
        simulator.scale = scale
        simshot.fit(plant(25), "conversion", simulator, settings=settings)
        assert len((tmp_path / "log").read_text().splitlines()) == asked


def test_the_emulators_error_widens_the_interval_far_from_its_cases(tmp_path):
    far = pd.DataFrame({"temperature": [75.0, 140.0], "feed": [4.0, 40.0]})
    settings = QUICK | {"model": "calibrated", "budget.calls": 20}
    model = simshot.fit(plant(25), "conversion", Logged(tmp_path / "log"), settings=settings)
    question = Question(model.request(far).rows)
    near, beyond = model.model.calibrated().belief(question).variance[:, 0]
    assert beyond > 100 * near > 0


def test_a_wrong_unit_is_refused_after_a_few_cases(tmp_path):
    with pytest.raises(SimshotError, match=r"more than 20 times apart.*plant's units"):
        simshot.fit(plant(25), "conversion", Logged(tmp_path / "log", 0.1, scale=0.01), settings=QUICK)
    assert len((tmp_path / "log").read_text().splitlines()) == 6


def test_failed_cases_are_counted_with_the_first_reason(capsys):
    def boiling(temperature, feed, rate):
        return {"conversion": converted(temperature, feed, rate) + 0 * math.sqrt(92 - temperature)}

    simulator = simshot.Function(boiling, ["temperature", "feed"], ["conversion"], RATE)
    model = simshot.fit(plant(25), "conversion", simulator, settings=QUICK | {"budget.calls": 60})
    assert 0 < model.results["support_about"]["emulator"]["failed"] < 15
    assert "failed, the first because" in (said := capsys.readouterr().err) and "math domain error" in said


def test_a_simulator_that_never_works_is_refused_with_its_reason():
    simulator = simshot.Function(lambda feed: {"conversion": 1 / 0}, ["feed"], ["conversion"])
    with pytest.raises(SimshotError, match=r"solved none of \d+ cases.*division by zero"):
        simshot.fit(plant(25), "conversion", simulator, settings=QUICK)


def test_a_dynamic_simulator_is_emulated_through_time(tmp_path):
    lag = simshot.Ode(
        lambda t, x, u, p: [(p["gain"] * u["heat"] ** 2 - x[0]) / p["lag_s"]],
        ["heat"],
        {"rise": 0.0},
        {"gain": Parameter(1, 0.5, 3), "lag_s": Parameter(5, 1, 10)},
    )
    rng, time_s = np.random.default_rng(0), np.arange(240.0)
    heat = rng.uniform(1, 2, 40).repeat(6)
    rise = lag.run({"heat": heat}, time_s, {"gain": 1.6, "lag_s": 3}).values["rise"][0]
    table = pd.DataFrame({"time_s": time_s, "heat": heat, "rise": rise + rng.normal(0, 0.02, 240)})
    settings = QUICK | {"model": "calibrated", "budget.calls": 40, "process.memory_rows": 12}
    simshot.fit(table[:120], "rise", lag, settings=settings).save(tmp_path)
    model = simshot.load(tmp_path)

    assert model.parameters["value"].tolist() == pytest.approx([1.6, 3], rel=0.05)
    assert np.std(model.predict(table[120:])["rise"] - rise[120:]) < 0.02


@pytest.mark.parametrize("declared", [["rate"], {"rate": {"nominal": 0.7, "low": 0.1, "high": 5}}])
def test_a_table_is_corrected_and_its_parameters_are_calibrated(declared):
    rng = np.random.default_rng(2)
    cases = plant(120, seed=3).assign(rate=np.exp(rng.uniform(-1.5, 1.2, 120)))
    cases["conversion"] = converted(cases["temperature"], cases["feed"], cases["rate"])
    settings = QUICK | {"simulator.parameters": declared}
    model = simshot.fit(plant(25), "conversion", cases, settings=settings)
    errors = model.scores["rmse"].xs("test").droplevel("output")
    assert model.parameters.loc["rate", "value"] == pytest.approx(1.1, rel=0.05)
    assert errors["residual"] < 0.5 < errors["simulator"]


def test_a_column_can_hold_the_simulators_prediction(tmp_path):
    table = plant(40)
    table["flowsheet"] = converted(table["temperature"], table["feed"], 0.9)
    settings = QUICK | {"process.variables.flowsheet.predicts": "conversion"}
    simshot.fit(table, "conversion", settings=settings).save(tmp_path)
    errors = simshot.load(tmp_path).scores["rmse"].xs("test").droplevel("output")
    untouched = np.sqrt(((table["flowsheet"] - table["conversion"])[32:] ** 2).mean())
    assert errors["residual"] < 0.4 and errors["simulator"] == pytest.approx(untouched)


def test_a_function_on_a_dynamic_process_keeps_to_the_budget_and_to_whole_numbers(tmp_path):
    table = plant(30).assign(feed=lambda rows: rows["feed"].round()).loc[np.arange(120) // 4]
    table = table.assign(
        time_s=np.arange(120), conversion=converted(table["temperature"], table["feed"], 1.1)
    )
    model = simshot.fit(table, "conversion", Logged(tmp_path / "log"), settings=QUICK | {"budget.calls": 20})
    feeds = [line.split(",")[1] for line in (tmp_path / "log").read_text().splitlines()]
    assert model.process.kind == "dynamic" and len(feeds) == 20
    assert all(feed.endswith(".0)") for feed in feeds)


def test_an_emulated_battery_has_no_settled_state():
    battery = simshot.Ode(lambda t, x, u, p: [0.1 * u["current"]], ["current"], {"charge": 5.0})
    current = np.random.default_rng(0).uniform(-1, 1.2, 20).repeat(5)
    table = pd.DataFrame({"time_s": np.arange(100), "current": current, "charge": 5 + 0.1 * current.cumsum()})
    model = simshot.fit(
        table, "charge", battery, settings=QUICK | {"budget.calls": 20, "process.memory_rows": 8}
    )
    assert model.simulator.settle({"current": 1.0}).failed.all()


@pytest.mark.parametrize("effect", [-3, 3])
def test_an_emulators_wobble_backs_no_move(effect):
    def ignoring(temperature, feed, stirring, rate):
        return converted(temperature, feed, rate)

    table = plant(40).assign(stirring=np.random.default_rng(5).uniform(0, 1, 40))
    table["conversion"] += effect * table["stirring"]
    simulator = simshot.Function(ignoring, ["temperature", "feed", "stirring"], ["conversion"], RATE)
    problem = {"most": {"objective": "conversion", "direction": "maximise"}}
    settings = {
        "budget.calls": 60,
        "process.variables.stirring.role": "manipulated",
        "advice.problems": problem,
    }
    model = simshot.fit(table, "conversion", simulator, settings=QUICK | settings)
    assert (
        model.advise(table.assign(stirring=0.5)[["temperature", "feed", "stirring"]]).proposals[0].status
        == "trial"
    )


def test_cases_are_known_by_the_code_that_ran_and_not_by_the_time_limit(tmp_path, monkeypatch):
    def folders_after(limit=5):
        function = simshot.Function(
            sys.modules["edited_law"].law, ["feed"], ["conversion"], time_limit_s=limit
        )
        with in_folder(tmp_path / "cases", function):
            return len(list((tmp_path / "cases").iterdir()))

    (file := tmp_path / "edited_law.py").write_text("def law(feed):\n    return 1.0 * feed\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_law")
    assert folders_after() == folders_after(limit=50) == 1
    file.write_text("def law(feed):\n    return 0.85 * feed\n")
    assert folders_after() == 2
    importlib.reload(module)
    assert folders_after() == 3
