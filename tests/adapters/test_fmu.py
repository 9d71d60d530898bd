"""Real FMUs, built from C, against the tank's exact solution."""

import pickle
import shutil
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import simshot
from simshot import Parameter, SimshotError
from simshot.predictor import storage
from simshot.predictor.needs import needed_libraries

pytest.importorskip("fmpy")
if not shutil.which("gcc"):
    pytest.skip("needs a C compiler", allow_module_level=True)

from tests.adapters.fmu.building import build

KINDS = [(version, interface) for version in (2, 3) for interface in ("CoSimulation", "ModelExchange")]
LOSS = {"loss": Parameter(2, 0, 5)}


@pytest.fixture(scope="module", params=KINDS, ids=str)
def path(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("fmu"), *request.param)


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return build(tmp_path_factory.mktemp("fmu"))


def test_it_keeps_the_contract(path):
    simshot.check_simulator(simshot.Fmu(path, ["heat"], ["T"], LOSS), {"heat": (0, 100)}, 10, 2000)


def test_it_follows_held_inputs_from_the_measured_start_and_settles(path):
    tank = simshot.Fmu(
        path, ["Q"], ["out"], LOSS, names={"Q": "heat", "out": "T"}, values={"tank.capacity": 50}
    )
    run = tank.run({"Q": [40, 0, 0]}, [0, 25, 50], start={"out": [30]})
    warmed = 40 - 10 / np.e
    assert_allclose(run.values["out"][0], [30, warmed, 20 + (warmed - 20) / np.e], rtol=1e-6)
    assert_allclose(tank.settle({"Q": [0, 40]}, {"loss": 4}).values["out"], [20, 30], rtol=1e-6)


def test_an_event_is_met(path):
    tank = simshot.Fmu(path, ["heat"], ["T"], values={"trip": 30}, step_s=0.5)
    cooled = 20 + 10 * np.exp(-(100 - 50 * np.log(2)) / 50)
    assert tank.run({"heat": 40}, [0, 100]).values["T"][0, 1] == pytest.approx(cooled, abs=0.05)


def test_an_error_keeps_the_fmus_words_and_the_rows_before_it(path):
    run = simshot.Fmu(path, ["heat"], ["T"]).run({"heat": [1, 1, -1, 1]}, [0, 1, 2, 3])
    assert run.failed.tolist() == [[False, False, True, True]] and "a heater cannot cool" in run.reason


def test_a_crash_or_a_hang_in_c_fails_one_case(one):
    tank = simshot.Fmu(one, ["heat"], ["T"], time_limit_s=1.5)
    result = tank.settle({"heat": [666, 999, 10]})
    assert result.failed.tolist() == [True, True, False] and "crashed" in result.reason
    assert "stopped after 1.5 s" in tank.settle({"heat": 999}).reason


def test_a_tank_that_loses_nothing_never_settles_but_has_a_state_after_a_time(one):
    assert (
        "no settled state" in simshot.Fmu(one, ["heat"], ["T"], LOSS).settle({"heat": 1}, {"loss": 0}).reason
    )
    batch = simshot.Fmu(one, ["heat", "hold_s"], ["T"], values={"loss": 0}, duration_s="hold_s")
    assert_allclose(batch.settle({"heat": 10, "hold_s": [100, 200]}).values["T"], [30, 40])


def test_a_fixed_parameter_serves_as_an_input_until_it_changes_in_a_run(one):
    tank = simshot.Fmu(one, ["heat", "ambient"], ["T"])
    assert tank.settle({"heat": 2, "ambient": 5}).values["T"] == pytest.approx(6)
    assert "'ambient' changes during a run" in tank.run({"heat": 2, "ambient": [5, 6]}, [0, 1]).reason


def test_copies_need_the_file_no_more(one, tmp_path):
    tank = simshot.Fmu(shutil.copy(one, tmp_path), ["heat"], ["T"])
    (tmp_path / one.name).unlink()
    storage.save(tank, tmp_path / "saved")
    assert "fmpy" in needed_libraries(tmp_path / "saved")
    for copy in (pickle.loads(pickle.dumps(tank)), storage.load(tmp_path / "saved")):
        assert copy.settle({"heat": 10}).values["T"] == pytest.approx(25)


def test_mistakes_are_refused_at_once(one, tmp_path, monkeypatch):
    (tmp_path / "text.fmu").write_text("no archive")
    for arguments, message in [
        ((one, ["heats"], ["T"]), "Did you mean 'heat'"),
        ((one, ["heat"], ["level"]), "Unknown variable of tank.fmu 'level'"),
        ((one, ["der(T)"], ["T"]), "Unknown input or parameter"),
        ((tmp_path / "none.fmu", ["heat"], ["T"]), "Correct its path"),
        ((tmp_path / "text.fmu", ["heat"], ["T"]), "is no FMU"),
    ]:
        with pytest.raises(SimshotError, match=message):
            simshot.Fmu(*arguments)
    monkeypatch.setitem(sys.modules, "fmpy", None)
    with pytest.raises(SimshotError, match=r"pip install .simshot\[fmu\]"):
        simshot.Fmu(one, ["heat"], ["T"])
