"""A small program stands in for DVC here, so that it can die at a chosen moment of its stage's life."""

import subprocess
import sys

import pytest

DVC = """
import os, subprocess, sys
stage = subprocess.Popen(sys.argv[2:], env=os.environ | {"DVC_STAGE": "train", "DVC_PID": str(os.getpid())},
                         stdout=subprocess.PIPE, text=True)
if sys.argv[1] != "before":
    print(stage.stdout.readline(), end="", flush=True)
if sys.argv[1] == "never":
    stage.wait()
"""
STAGE = """
import os, sys, time
dvc = int(os.environ["DVC_PID"])
while sys.argv[1] == "before" and os.path.exists(f"/proc/{dvc}/cwd"):
    time.sleep(0.01)
from simshot.runtime.under_dvc import dvc_pid, stop_with_dvc
stop_with_dvc()
print(dvc_pid() == dvc, flush=True) if sys.argv[1] != "before" else None
time.sleep(0.3 if sys.argv[1] == "never" else 5)
print("went on", file=sys.stderr)
"""
LAUNCHERS = {"directly": [], "through a shell": ["sh", "-c", '"$@"; true', "sh"]}


def run(dies, launcher):
    command = [sys.executable, "-c", DVC, dies, *launcher, sys.executable, "-c", STAGE, dies]
    done = subprocess.run(command, capture_output=True, text=True, start_new_session=True, check=True)
    return done.stdout, done.stderr


@pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=LAUNCHERS)
@pytest.mark.parametrize(("dies", "said"), [("before", ""), ("meanwhile", "True\n")])
def test_a_stage_ends_if_dvc_dies_before_it_has_started_or_later(launcher, dies, said):
    assert run(dies, launcher) == (said, "")


@pytest.mark.parametrize("launcher", [*LAUNCHERS.values(), ["timeout", "60"], ["setsid", "--wait"]])
def test_it_finds_a_living_dvc_behind_any_launcher_and_goes_on(launcher):
    assert run("never", launcher) == ("True\n", "went on\n")
