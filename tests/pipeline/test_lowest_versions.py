"""The lower bounds in pyproject.toml are true."""

import os
import subprocess
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from tests.pipeline.project import REPOSITORY

# The tutorial, and what reaches the libraries that it does not: Lightning, Optuna, CoolProp and joblib.
TESTS = (
    "tests/pipeline/test_documented_use.py::test_the_tutorial_leads_from_a_messy_export_to_advice",
    "tests/faults/test_faults.py::test_when_every_trial_diverges_the_message_says_so",
    "tests/simulators/test_extraction.py",
    "tests/tracking/test_register.py::test_a_sweep_names_its_runs_and_moves_no_alias",
    "tests/tracking/test_register.py::test_every_kind_of_address_loads",
    "tests/data",
)
EXTRAS = ("extraction", "sweeps")  # that those need


def lowest_versions():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [each for name in EXTRAS for each in project["optional-dependencies"][name]]
    for requirement in map(Requirement, project["dependencies"] + extras):
        (lowest,) = (bound.version for bound in requirement.specifier if bound.operator == ">=")
        yield f"{requirement.name}=={lowest}"


@pytest.mark.slow
def test_the_tutorial_runs_on_the_lowest_allowed_versions(tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*words):
        command = [tmp_path / "venv/bin/python", "-m", *words]
        done = subprocess.run(command, cwd=REPOSITORY, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]

    run("pip", "install", "--no-compile", *lowest_versions(), "pytest", "hypothesis", REPOSITORY)
    run("pytest", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}", *TESTS)
