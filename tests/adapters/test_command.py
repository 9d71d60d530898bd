import shutil
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import simshot
from simshot import Command, Parameter, SimshotError
from simshot.adapters.cases import Failure
from simshot.adapters.protocol import read_results
from simshot.predictor import storage
from simshot.predictor.fingerprint import simulator_fingerprint

PYTHON = [sys.executable, "-S"]  # which starts sooner
GAIN = {"gain": Parameter(2, 1, 3)}
DIODE = """A diode behind a resistor
V1 in 0 {supply}
R1 in out {ohms}
D1 out 0 diode
.model diode D(IS=1e-14)
.control
op
let drop = v(out)
set numdgt=10
print drop
quit 0
.endc
.end
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(text):
    Path("run.sh").write_text(f"#!/bin/sh\n{text}\n")
    Path("run.sh").chmod(0o755)
    return "./run.sh"


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
def test_ngspice_keeps_the_contract_and_solves_shockleys_equation():
    Path("diode.cir").write_text(DIODE)
    ohms = {"ohms": Parameter(1000, 500, 2000)}
    diode = Command(["ngspice", "-b", "diode.cir"], ["supply"], ["drop"], ohms, templates=["diode.cir"])
    Path("diode.cir").unlink()
    simshot.check_simulator(diode, {"supply": (2, 9)}, fixed_conditions=True)
    drop = diode.settle({"supply": [3, 6]}).values["drop"]
    assert_allclose(1e-14 * np.exp(drop / 0.025865), ([3, 6] - drop) / 1000, rtol=0.01)


def test_a_script_travels_with_its_modules_and_files(tmp_path):
    (tmp_path / "own/tables").mkdir(parents=True)
    (tmp_path / "own/tables/offset").write_text("10")
    (tmp_path / "own/helper.py").write_text("OFFSET = float(open('tables/offset').read())")
    (tmp_path / "own/model.py").write_text(
        "import json, sys, helper\ncase = json.load(sys.stdin)\n"
        "json.dump({'y': case['gain'] * case['x'] + helper.OFFSET}, open('results.json', 'w'))"
    )

    def command():
        return Command(
            [*PYTHON, tmp_path / "own/model.py"], ["x"], ["y"], GAIN, files=[tmp_path / "own/tables"]
        )

    before = simulator_fingerprint(command())
    (tmp_path / "own/tables/offset").write_text("20")
    assert simulator_fingerprint(command()) != before
    storage.save(command(), tmp_path / "saved")
    shutil.rmtree(tmp_path / "own")
    assert storage.load(tmp_path / "saved").settle({"x": 3}).values["y"] == 26
    assert str(tmp_path) not in (tmp_path / "saved/simshot.json").read_text()


def test_each_case_has_a_new_folder_and_no_shell_reads_its_arguments():
    Path("out.txt").write_text("y = 99")  # left by a run by hand
    program = script(
        'test "$2" = \'$(id); *\' && test ! -e "$3" && echo "y = $1" > "$3"; pwd >&2; exit ${4%.*}'
    )
    command = Command(
        [program, "{x}", "$(id); *", "out.txt", "{status}"], ["x", "status"], ["y"], output="out.txt"
    )
    result = command.settle({"x": [1, 2, 3], "status": [0, 0, 7]})
    assert_allclose(result.values["y"], [1, 2, np.nan])
    said, _, folder = result.reason.partition(", and its last words were: ")
    assert said == "it ended with status 7" and folder and not Path(folder).exists()


def test_the_time_limit_ends_all_that_the_program_started(tmp_path):
    program = script(f"sleep 60 & echo $! $PWD > {tmp_path}/child; wait")
    assert "stopped after 1 s" in Command([program], ["x"], ["y"], time_limit_s=1).settle({"x": 1}).reason
    child, folder = Path("child").read_text().split()
    time.sleep(0.2)
    assert not psutil.pid_exists(int(child)) or psutil.Process(int(child)).status() == psutil.STATUS_ZOMBIE
    assert not Path(folder).exists()


def test_a_dynamic_program_is_given_a_whole_run():
    code = (
        "import json; c = json.load(open('case.json'));"
        "print(json.dumps(dict(y=[c['start']['y'] + t * x for t, x in zip(c['time'], c['x'])])))"
    )
    command = Command([*PYTHON, "-c", code], ["x"], ["y"], dynamic=True)
    assert command.run({"x": [1, 2, 3]}, [0, 1, 2], start={"y": [5]}).values["y"].tolist() == [[5, 7, 11]]
    assert "no settled state" in command.settle({"x": 1}).reason


@pytest.mark.parametrize(
    "text",
    [
        '{\n "v(a)": 150\n}',
        'solving\n{"v(a)": 150}\ndone',
        "v(a) = 1\n  V(A)=9\nv(a) = 1.5D+02 V\r\n",
        "V(A) = 150;",
    ],
)
def test_results_are_read_as_programs_write_them(text):
    assert read_results(text, ["v(a)"])["v(a)"] == 150


@pytest.mark.parametrize(
    "text", ["y = 1,5", "y = 1\ny = failed", "y = 1.5k", "y = 1.0-100", "dy = 1", "y = ****"]
)
def test_a_doubtful_result_is_no_result(text):
    with pytest.raises(Failure):
        read_results(text, ["y"])


def test_mistakes_are_refused_at_once():
    Path("deck").write_text("feed {X}")
    for arguments, options, message in [
        ("cat deck", {}, "as a list"),
        (["no-such-program"], {}, "cannot be run"),
        (["./deck"], {}, "cannot be run"),
        (["cat"], {"files": ["none"]}, "Correct its path"),
        (["cat"], {"templates": ["deck"]}, r"holds none of \{x\}"),
        (["cat"], {"output": "../out"}, "inside the folder"),
        (["cat"], {"time_limit_s": -1}, "Give seconds"),
    ]:
        with pytest.raises(SimshotError, match=message):
            Command(arguments, ["x"], ["y"], **options)
