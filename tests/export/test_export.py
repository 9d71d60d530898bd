"""Exporting as a user does: what is exact, what is distilled, and what is refused."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import simshot
from simshot import SimshotError
from simshot.cli import main
from simshot.operating.export import portable, student
from simshot.operating.export.columns import Reading
from simshot.operating.export.ranges import Check, Ranges
from simshot.operating.export.teacher import Teacher
from tests.export.plants import fitted, run_onnx

ROLES = {"a": {"role": "manipulated"}, "b": {"role": "disturbance"}, "y": {"role": "output", "unit": "kg"}}
DYNAMIC = {"kind": "dynamic", "step_s": 1, "memory_rows": 12, "variables": ROLES}


def linear_table(count, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(10, 20, count), np.exp(rng.uniform(0, 3, count))
    return pd.DataFrame({"a": a, "b": b, "y": 2 * a + np.log(b) + rng.normal(0, 0.2, count)})


@pytest.fixture(scope="module")
def linear():
    return fitted(linear_table(40), {"kind": "steady", "variables": ROLES}, "linear")


@pytest.fixture
def hasty(monkeypatch):
    """Students that take little time."""
    for name in ("SMALL", "LARGE", "WELL_READ", "LARGEST"):
        monkeypatch.setattr(student, name, student.Size(6, 20, 3000))


@pytest.mark.parametrize(
    ("name", "described"),
    [
        ("linear", {"kind": "steady", "variables": ROLES}),
        ("mean", {"kind": "steady", "variables": ROLES}),
        ("ridge", DYNAMIC),
    ],
)
def test_a_linear_model_is_written_exactly_even_out_of_range(tmp_path, name, described):
    model, table = fitted(linear_table(80), described, name), linear_table(50, 1) * [1.5, 1, 1]
    exported = model.export(tmp_path / "model.onnx")
    assert "y: the prediction is written exactly." in str(exported)
    results = run_onnx(exported.path, table)
    np.testing.assert_allclose(results["prediction"][:, 0], model.predict(table)["y"], rtol=1e-6)


def test_inputs_that_always_moved_together_are_out_of_range_apart(tmp_path):
    table = linear_table(60).eval("b = a + b / 30")
    model = fitted(table, {"kind": "steady", "variables": ROLES}, "ridge")
    rows = pd.DataFrame({"a": [12, 12.0], "b": [12.2, 18]})
    results = run_onnx(model.export(tmp_path / "model.onnx").path, rows)
    assert results["range_check"].tolist() == [Check.IN_RANGE, Check.COMBINATION]
    assert model.predict(rows)["domain"].tolist() == ["plant", "outside"]


class Ringing(simshot.Simulator):
    inputs, results = ("a",), ("y",)

    def steady(self, inputs, parameters):
        return {"y": inputs["a"]}

    def transient(self, inputs, time, parameters, start):
        first = inputs["a"][:, :1]
        return {"y": first + lfilter([0, 0.4], [1, -1.5, 0.9], inputs["a"] - first)}


def test_a_resonance_is_followed_by_feedback(tmp_path, hasty, monkeypatch):
    monkeypatch.setattr(student, "FEEDBACK_ITERATIONS", 8)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(0, 1, 400)})
    table["y"] = Ringing().run({"a": table["a"]}, np.arange(400.0)).values["y"][0] + rng.normal(0, 0.2, 400)
    described = DYNAMIC | {"memory_rows": 30, "variables": {name: ROLES[name] for name in "ay"}}
    model = fitted(table[:200], described, "simulator", Ringing())
    results = run_onnx(model.export(tmp_path / "model.onnx").path, table[200:])
    assert np.std(results["prediction"][30:, 0] - model.predict(table[200:])["y"][30:]) < 0.2 / 3

    monkeypatch.setattr(student, "MOST_FEEDBACK_CELLS", 0)
    with pytest.raises(SimshotError, match="more than a third"):
        model.export(tmp_path / "without.onnx")


def test_a_copy_is_examined_on_start_ups_and_on_livelier_runs_than_the_record():
    rng = np.random.default_rng(0)
    a, b = (np.append([0, 0], rng.uniform(0, 10, 99).repeat(2)) for _ in "ab")
    table = pd.DataFrame({"a": a, "b": b, "y": lfilter([0.3], [1, -0.7], a + b) + rng.normal(0, 0.2, 200)})
    model = fitted(table, DYNAMIC | {"start_rows": 1}, "linear")
    examination = Teacher(model, Ranges(model, Reading(model.process))).examination()
    (running, opening, _), x = examination.groups, examination.inputs["inputs"]
    assert (x[opening] == 0).all(axis=1).mean() > 0.1 and not opening[:, 12:].any()
    assert x[running].std() > 1.05 * a.std()


class Rough(simshot.Simulator):
    inputs, results = ("a", "b"), ("y",)

    def steady(self, inputs, parameters):
        return {"y": inputs["a"] + np.sin(40 * inputs["a"] * inputs["b"])}


def test_a_model_that_cannot_be_copied_is_refused_and_the_old_file_stays(tmp_path, hasty):
    table = linear_table(40)
    table["y"] = Rough().settle(table).values["y"] + np.random.default_rng(0).normal(0, 0.1, 40)
    model = fitted(table, {"kind": "steady", "variables": ROLES}, "simulator", Rough())
    (tmp_path / "model.xlsx").write_text("earlier")
    with pytest.raises(SimshotError, match=r"more than a third.*adds an error of 0\.7\d* kg"):
        model.export(tmp_path / "model.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_command_writes_the_same_file_as_the_method(tmp_path, linear, capsys):
    linear.save(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--output", str(tmp_path / "new" / "a.ONNX")]) == 0
    assert capsys.readouterr().out.startswith(f"Wrote {tmp_path / 'new' / 'a.ONNX'}.\n  y: ")
    assert linear.export(tmp_path / "b.onnx").path.read_bytes() == (tmp_path / "new" / "a.ONNX").read_bytes()


def test_what_cannot_be_written_is_refused_with_its_remedy(tmp_path, linear, monkeypatch):
    with pytest.raises(SimshotError, match=r"ends with \.onnx or \.xlsx"):
        linear.export(tmp_path / "model.csv")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(SimshotError, match=r"pip install .simshot\[onnx\]"):
        linear.export(tmp_path / "model.onnx")
    monkeypatch.setattr(portable, "MOST_INPUTS", 1)
    with pytest.raises(SimshotError, match="2 inputs, and at most 1"):
        linear.export(tmp_path / "model.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_model_of_format_1_is_refused(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "predictor" / "format_1.zip", tmp_path)
    with pytest.raises(SimshotError, match="Fit it again"):
        simshot.load(tmp_path / "tanks").export(tmp_path / "model.onnx")


def test_an_input_that_never_moved_is_in_range_only_where_it_stood(tmp_path):
    variables = ROLES | {"c": {"role": "disturbance"}, "d": {"role": "disturbance"}}
    model = fitted(linear_table(40).assign(c=5.0, d=0.0), {"kind": "steady", "variables": variables}, "ridge")
    rows = pd.DataFrame({"a": 15.0, "b": 5.0, "c": [5.0, 6, 5], "d": [0.0, 0, 1]})
    results = run_onnx(model.export(tmp_path / "model.onnx").path, rows)
    assert results["at_fault"].tolist() == [-1, 2, 3]
    np.testing.assert_allclose(results["prediction"][:, 0], model.predict(rows)["y"], rtol=1e-6)
    model.export(tmp_path / "model.xlsx")


class Batch(simshot.Simulator):
    inputs, results = ("a",), ("y", "hidden")

    def steady(self, inputs, parameters):
        return {"y": inputs["a"], "hidden": inputs["a"]}

    def transient(self, inputs, time, parameters, start):
        return {"y": inputs["a"] * time / 10, "hidden": inputs["a"] + time}


def test_an_output_that_was_never_measured_has_no_interval(tmp_path):
    table = pd.DataFrame({"run": np.arange(6).repeat(5), "t": np.tile(np.arange(1.0, 6), 6)})
    table = table.eval("a = 10 + run * 5 % 6").eval("y = a * t / 10").assign(hidden=np.nan)
    table["y"] += np.random.default_rng(0).normal(0, 0.2, 30)
    variables = {"a": ROLES["a"], "y": ROLES["y"], "hidden": {"role": "output"}}
    described = {"kind": "curve", "run": "run", "time": "t", "variables": variables}
    exported = fitted(table, described, "simulator", Batch()).export(tmp_path / "model.onnx")
    assert "It was never measured, so it has no interval." in str(exported)
    results = run_onnx(exported.path, table)
    np.testing.assert_allclose(results["prediction"][:, 1], table["a"] + table["t"])
    assert np.isfinite(results["low"][:, 0]).all() and np.isnan(results["low"][:, 1]).all()
