"""The tutorial and the page on simulators, run from their own text, and the three kinds of simulator."""

import re
import shlex
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import simshot
from tests.manual.pages import blocks
from tests.pipeline.project import REPOSITORY, Project, plant_rows


def test_the_tutorial_leads_from_a_messy_export_to_advice(project):
    shutil.copy(REPOSITORY / "docs/tutorial_files.py", project.root)
    printed = ""
    for language, text in blocks("docs/tutorial.md"):
        lines = text.splitlines()
        if language == "diff":
            old, new = ("\n".join(line[1:] for line in lines[1:] if line[0] != sign) for sign in "+-")
            project.edit(lines[0].removeprefix("--- "), old, new)
        elif language in ("python", "yaml"):
            (project / lines[0].removeprefix("# ")).write_text(text, encoding="utf-8")
        elif language == "text":
            assert [line for line in lines if line not in printed] == [], printed
        else:
            printed = ""
            for words in map(shlex.split, lines):
                if words[0] == "cd":
                    project = Project(project / words[1])
                else:
                    printed += project.call(*words)

    metrics = project.read("first/metrics.json")
    assert metrics["test"][metrics["champion"]]["Moisture"]["r2"] > 0.9
    assert pd.read_csv(project / "moisture.csv")["Moisture"].isna().sum() == 30
    # The made-up dryer takes more feed at the same moisture only with hotter air.
    assert re.search(r"set +TIC101_SP .* \+\d.*\n +set +FIC102_SP .* \+\d", printed), printed


def log_of_the_reactor(project, rows=150):
    """Turn the project's reactor into a dynamic process with a synthetic log."""
    project.edit(
        "conf/process/reactor.yaml", "kind: steady", "kind: dynamic\n  step_s: 1800\n  memory_rows: 6"
    )
    log = plant_rows(rows // 5).loc[np.arange(rows) // 5].reset_index(drop=True)
    log["conversion"] = log["conversion"].ewm(alpha=0.35).mean().shift().where(log.index % 2 == 1)
    log.to_csv(project / "plant.csv", index=False)
    return log


def test_the_classes_on_the_page_model_a_dynamic_plant(project):
    log = log_of_the_reactor(project.with_reactor())
    shutil.rmtree(project / "conf/simulator")
    (project / "conf/simulator").mkdir()
    (project / "reactor.py").unlink()
    for language, text in blocks("docs/simulators.md"):
        if named := re.match(r"# (\S+)\n", text):
            (project / named[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            project.call(sys.executable, "-c", text)

    project.run_here("out=out", "simulator._target_=lagged.LaggedReactor", "model.baselines=[simulator]")
    test = project.read("out/metrics.json")["test"]
    assert test["calibrated"]["conversion"]["rmse"] < test["simulator"]["conversion"]["rmse"] / 2

    model = simshot.load(project / "out/model")
    later = log.assign(conversion=log["conversion"] + 20)
    pd.testing.assert_frame_equal(model.predict(log), model.predict(later))
    log[:3].to_csv(project / "short.csv", index=False)
    message = project.refusal("simshot", "predict", "out/model", "short.csv", "--output", "result.csv")
    assert "Too few rows" in message
    assert not (project / "result.csv").exists()


@pytest.mark.parametrize("kind", [pytest.param("steady", marks=pytest.mark.slow), "dynamic"])
def test_designed_cases_come_back_as_an_exported_table(project, kind):
    project.with_reactor()
    if kind == "dynamic":
        log_of_the_reactor(project)
    # The plant's file is in kg/h, and the cases must not be taken to be.
    plant = pd.read_csv(project / "plant.csv")
    plant.assign(feed=plant["feed"] * 1000).to_csv(project / "plant.csv", index=False)
    project.edit("conf/process/reactor.yaml", "unit: t/h", "unit: t/h, file_unit: kg/h")
    design, run = (shlex.split(text) for language, text in blocks("docs/simulators.md") if language == "sh")
    project.call(*design)

    cases = pd.read_csv(project / "cases.csv")
    temperature, feed, conversion = (cases[name] for name in cases)
    assert len(cases) == 200 and conversion.isna().all()
    assert temperature.min() < plant["temperature"].min() and feed.max() > plant["feed"].max()
    cases[conversion.name] = 100 / (1 + feed / (3.5 * np.exp(0.04 * (temperature - 75))))
    cases["Status"] = "OK"
    cases.loc[:4, conversion.name] = -32767
    cases.loc[5:7, "Status"] = "Not converged"
    cases.sort_values(temperature.name).to_csv(project / "cases.csv", index=False)
    project.run_here(*run[2:], "out=out", "model=auto", "model.contenders=[fsl_lstm,residual]")

    assert "8 failed cases of 200" in project.read("out/stages/support/about.json")["notes"][0]
    support = pd.read_parquet(project / "out/stages/support/rows.parquet").groupby("_run")
    assert (support["feed"].nunique() == 1).all()  # no run goes from one case to the next
    np.testing.assert_allclose(np.sort(support["feed"].first()), np.sort(feed[8:]), rtol=1e-5)
    assert {"fsl_lstm", "residual", "simulator"} <= set(project.read("out/metrics.json")["test"])


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("class Reactor(Simulator):", "class Reactor(Simulator)", "line 6"),
        ("class Reactor(Simulator):", "class Tank(Simulator):", "reactor.Reactor"),
        ("class Reactor(Simulator):", "class Reactor:", "must subclass"),
        ("self, holdup_t=5.0", "self, holdup=5.0", "holdup_t"),
        ('results = ("conversion",)', 'results = ("yield",)', "lack the output conversion"),
        ('results = ("conversion",)', 'results = ("conversion")', "tuples of names"),
        ('("temperature", "feed")', '("temperature", "flow")', "flow"),
        ("< 95", "< 0", "solved none"),
    ],
)
def test_a_slip_in_a_users_class_is_named(project, old, new, named):
    project.with_reactor().edit("reactor.py", old, new)
    with pytest.raises(simshot.SimshotError, match=named):
        project.run_here()
