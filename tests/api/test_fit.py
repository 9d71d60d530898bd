"""`simshot.fit`, as a notebook calls it."""

import sys

import numpy as np
import pandas as pd
import pytest
import yaml

import simshot
from simshot import SimshotError
from tests.pipeline.project import HERE, Project, plant_rows

QUICK = {"model": "residual", "workers.count": 1}
NOTEBOOK = """
import numpy as np
from math import exp as grow

import simshot
from simshot import Parameter

REFERENCE_C = 75
RATES = {"rate": Parameter(0.7, 0.1, 5.0)}
feed = object()  # has the name of a local variable below, and cannot be saved


def speed_up(temperature):
    return np.vectorize(grow)(0.04 * (temperature - REFERENCE_C))


class Reactor(simshot.Simulator):
    inputs, results, parameters = ("temperature", "feed"), ("conversion",), RATES

    def __init__(self, holdup_t):
        self.holdup_t = holdup_t

    def steady(self, inputs, parameters):
        feed = inputs["feed"]
        damkoehler = parameters["rate"] * speed_up(inputs["temperature"]) * self.holdup_t / feed
        return {"conversion": 100 * damkoehler / (1 + damkoehler)}
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def notebook(tmp_path_factory):
    """Runs a cell, and gives its names."""

    def run(text=NOTEBOOK):
        cell = tmp_path_factory.mktemp("kernel") / "cell.py"
        cell.write_text(text)
        names = {"__name__": "__main__"}
        exec(compile(text, cell, "exec"), names)
        return names

    return run


def test_it_writes_nothing_and_reads_no_project(here, notebook):
    (here / "conf").mkdir()
    (here / "params.yaml").write_text("model: no_such")
    model = simshot.fit(plant_rows(30), ["conversion"], notebook()["Reactor"](5.0), settings=QUICK)

    assert sorted(path.name for path in here.rglob("*")) == ["conf", "params.yaml"]
    assert isinstance(model, simshot.Predictor)
    new = plant_rows(40)[30:]
    assert (model.predict(new)["conversion"] - new["conversion"]).abs().max() < 1.5
    rmse = model.scores.loc[("test", "residual", "conversion"), "rmse"]
    assert f"RMSE {rmse:.3g} on 6 test rows" in repr(model) and len(repr(model).splitlines()) < 8
    assert model.parameters.loc["rate", "value"] == pytest.approx(0.9, rel=0.1)


def test_a_notebooks_simulator_is_saved_with_what_it_refers_to(here, notebook):
    model = simshot.fit(plant_rows(30), "conversion", notebook()["Reactor"](holdup_t=5.0), settings=QUICK)
    (here / "model").mkdir()
    (here / "model/notes.txt").write_text("mine")
    for _ in range(2):
        model.save("model")
    model.report("report.html")
    plant_rows(5).to_csv("new.csv", index=False)

    Project(here).call("simshot", "predict", "model", "new.csv", "--output", "predicted.csv")
    pd.testing.assert_frame_equal(pd.read_csv("predicted.csv"), model.predict("new.csv"), check_dtype=False)
    assert (here / "model/notes.txt").read_text() == "mine"
    loaded = simshot.load("model")
    pd.testing.assert_frame_equal(loaded.scores, model.scores)
    loaded.report("again.html")
    assert (here / "again.html").read_text() == (here / "report.html").read_text()


def test_save_says_what_to_do_with_a_simulator_that_cannot_be_carried(here, notebook):
    names = notebook(NOTEBOOK.replace("REFERENCE_C)", "REFERENCE_C + 0 * len(LOG))") + "LOG = {1, 2}")
    model = simshot.fit(plant_rows(30), "conversion", names["Reactor"](5.0), settings=QUICK)
    with pytest.raises(SimshotError, match=r"uses `LOG`, which is a set. Move it to a .py file"):
        model.save("model")

    changed = notebook()["Reactor"](5.0)
    changed.holdup_t = 6.0
    with pytest.raises(SimshotError, match=r"other results.*constructor's arguments"):
        simshot.fit(plant_rows(30), "conversion", changed, settings=QUICK).save("model")
    assert not list(here.iterdir())


def test_the_pipeline_and_fit_give_the_same_model(here, monkeypatch):
    project = Project(here / "plant").with_reactor()
    project.run_here("out=out", "model.contenders=[fsl_lstm,residual,ridge]", "model.average=true")
    piped = simshot.load(project / "out/model")

    monkeypatch.syspath_prepend(HERE / "reactor")
    described = yaml.safe_load((project / "conf/process/reactor.yaml").read_text())["process"]
    settings = yaml.safe_load((project / "params.yaml").read_text()) | {"process": described}
    settings |= {"model.contenders": ["fsl_lstm", "residual", "ridge"], "model.average": True}
    settings |= {"query": {"folds": 2}, "workers.count": 2}
    simulator = __import__("reactor").Reactor(5.0)
    fitted = simshot.fit(plant_rows(50), ["conversion"], simulator, settings=settings)
    del sys.modules["reactor"]

    assert fitted.results["metrics"] == project.read("out/metrics.json")
    new = plant_rows(70)[50:]
    pd.testing.assert_frame_equal(fitted.predict(new), piped.predict(new), check_exact=True)


def test_it_works_in_a_fresh_process(here):
    plant_rows(30).to_csv("plant.csv", index=False)
    script = "import simshot; print(simshot.fit('plant.csv', 'conversion', settings={'model': 'ridge'}))"
    assert "ridge, from 30 measured rows" in Project(here).call(sys.executable, "-c", script)


def test_settings_reach_variables_whatever_their_names():
    table = plant_rows(30).rename(columns={"temperature": "TI.101 top", "feed": "${feed}"})
    settings = {"model": "ridge", "process.variables.TI.101 top.role": "manipulated", "query.test": table[:9]}
    model = simshot.fit(table[9:], "conversion", settings=settings)
    assert model.process.with_role("manipulated") == ["TI.101 top"]
    assert model.scores.loc[("test", "ridge", "conversion"), "rows"] == 9 and model.parameters.empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": "convertion"}, "Did you mean 'conversion'"),
        ({"outputs": []}, "what to predict"),
        ({"data": {"a": [1]}}, "not a dict"),
        ({"simulator": simshot.Simulator}, "an instance"),
        ({"simulator": len}, "must subclass simshot.Simulator"),
        ({"settings": {"serch.trials": 3}}, "Did you mean 'search'"),
        ({"settings": {"model": "rige"}}, "Did you mean 'ridge'"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(SimshotError, match=message):
        simshot.fit(**{"data": plant_rows(30), "outputs": "conversion"} | arguments)


def test_held_out_labels_do_not_decide_which_columns_are_inputs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"feed": rng.uniform(0, 1, 50), "echo": rng.uniform(0, 1, 50)})
    table["purity"] = table["echo"]
    other = table.assign(purity=np.where(table.index < 40, table["purity"], rng.uniform(0, 1, 50)))
    for each in (table, other):
        assert simshot.fit(each, "purity", settings={"model": "ridge"}).process.inputs == ["feed"]
