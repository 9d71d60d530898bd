"""Adapters that conf/simulator names, and what their models need."""

import io
import shutil
import sys

import pandas as pd
import pytest
import yaml

import simshot
from simshot.config.compose import compose
from simshot.predictor import storage
from simshot.predictor.needs import OPTIONAL, needed_libraries
from simshot.stages import configure, layout
from simshot.stages.job import Job
from tests.pipeline.project import Project, plant_rows

KINETICS = """
import math

import sklearn

from constants import HOLDUP


def conversion(temperature, feed, rate):
    damkoehler = rate * math.exp(0.04 * (temperature - 75)) * HOLDUP / feed
    return 100 * damkoehler / (1 + damkoehler)
"""
COMMON = {"inputs": ["temperature", "feed"], "parameters": {"rate": {"nominal": 0.7, "low": 0.1, "high": 5}}}
ADAPTERS = {
    "Function": {"function": "kinetics.conversion", "results": ["conversion"]},
    "Ode": {"rates": "kinetics:rates", "states": {"conversion": 0}},
    "Fmu": {"path": "models/reactor.fmu", "results": ["conversion"]},
    "Command": {"arguments": ["python", "kinetics.py"], "templates": ["deck"], "files": ["tables"]},
}
WITHOUT = f"""
import sys

class Refuse:
    def find_spec(self, name, *_):
        if name.partition(".")[0] in {OPTIONAL | {"dvc", "hydra", "optuna"}}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Refuse())
import simshot
print(simshot.load("model").predict("new.csv").to_csv(index=False))
"""


def project_with(folder, adapter, **settings):
    project = Project(folder).with_reactor(20)
    files = {"kinetics.py": KINETICS, "constants.py": "HOLDUP = 5"}
    for name, text in (
        files | dict.fromkeys(["models/reactor.fmu", "deck", "tables/a", "notes"], "")
    ).items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    settings = {"_target_": f"simshot.{adapter}", **COMMON, **ADAPTERS[adapter], **settings}
    (project / "conf/simulator/reactor.yaml").write_text(yaml.safe_dump(settings))
    return project


@pytest.mark.parametrize(
    ("adapter", "watched"),
    [
        ("Function", ["kinetics.py", "constants.py"]),
        ("Ode", ["kinetics.py"]),
        ("Fmu", ["models/reactor.fmu"]),
        ("Command", ["kinetics.py", "constants.py", "deck", "tables/a"]),
    ],
)
def test_an_edit_to_its_files_reruns_the_stages_that_use_it(tmp_path, monkeypatch, adapter, watched):
    project = project_with(tmp_path, adapter)
    monkeypatch.chdir(tmp_path)
    job = Job(compose([]), tmp_path, tmp_path / "out")

    def fingerprints():
        configure.run(job)
        return job.read(layout.CONFIG)["fingerprint"]

    after = fingerprints()
    for name in ["notes", *watched]:
        project.append(name, " # edited")
        before, after = after, fingerprints()
        changed = {stage for stage in after if after[stage] != before[stage]}
        assert changed >= {"support", "select"} and "query" not in changed if name in watched else not changed


def test_its_model_lists_its_libraries_and_predicts_with_the_project_gone(tmp_path):
    project = project_with(tmp_path / "project", "Function")
    project.run_here("out=out", "model=calibrated", "budget.calls=unlimited")
    shutil.move(project / "out/model", tmp_path / "model")
    shutil.rmtree(project.root)
    listed = {line.partition("==")[0] for line in (tmp_path / "model/requirements.txt").read_text().split()}
    assert "scikit-learn" in listed and not listed & {"torch", "pytorch-lightning", "CoolProp", "FMPy"}

    new = plant_rows(30)[20:]
    new.drop(columns="conversion").to_csv(tmp_path / "new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(Project(tmp_path).call(sys.executable, "-c", WITHOUT)))
    assert abs(predicted["conversion"] - new["conversion"].to_numpy()).max() < 2.5


def test_a_model_needs_only_the_libraries_of_its_own_parts(tmp_path, shipped):
    linear = simshot.fit(plant_rows(20), "conversion", settings={"model": "ridge", "workers.count": 1})
    linear.save(tmp_path / "linear")
    storage.save(shipped("chamomile")[1], tmp_path / "extraction")
    assert not needed_libraries(tmp_path / "linear/data")
    assert needed_libraries(tmp_path / "extraction") & OPTIONAL == {"torch", "CoolProp"}
