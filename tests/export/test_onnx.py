"""The ONNX file in onnxruntime, against the model that it was made from."""

import numpy as np
import onnx
import pandas as pd
import pytest

from simshot.operating.export import graph
from simshot.operating.export.ranges import Check
from tests.export.plants import FEED, GRADE, HEAT, PURITY, metadata, run_onnx


@pytest.fixture
def written(request, tmp_path):
    def write(kind):
        model, portable, table = request.getfixturevalue(kind)
        graph.write(portable, tmp_path / "model.onnx")
        return model, tmp_path / "model.onnx", table

    return write


def predicted(model, table, suffix=""):
    return model.predict(table)[[name + suffix for name in model.process.outputs]].to_numpy()


@pytest.mark.parametrize("kind", ["steady", "dynamic", "curve"])
def test_it_follows_the_model_and_its_interval_on_new_rows(written, kind):
    model, path, table = written(kind)
    onnx.checker.check_model(path, full_check=True)
    results = run_onnx(path, table)
    in_range = results["range_check"] == Check.IN_RANGE
    assert in_range.mean() > 0.7
    mean, low, high = (predicted(model, table, end)[in_range] for end in ("", "_low", "_high"))
    added = np.sqrt(((results["prediction"][in_range] - mean) ** 2).mean(axis=0))
    assert (added < [each["own_error"] / 3 for each in metadata(path)["outputs"]]).all()
    widths = (results["high"] - results["low"])[in_range].sum(axis=0) / (high - low).sum(axis=0)
    assert (widths > 0.99).all() and (widths < 1.3).all()


def test_the_stated_added_error_is_what_new_rows_show(written):
    model, path, table = written("steady")
    results = run_onnx(path, table)
    gaps = (results["prediction"] - predicted(model, table))[results["range_check"] == 0]
    stated = [each["added_error"] for each in metadata(path)["outputs"]]
    np.testing.assert_allclose(np.sqrt((gaps**2).mean(axis=0)), stated, rtol=0.5)


def test_it_carries_names_units_and_levels_as_they_are(written):
    about = metadata(written("steady")[1])
    assert [(each["name"], each["unit"]) for each in about["inputs"]] == [
        (HEAT, "°C"),
        (GRADE, ""),
        (FEED, "kg/h"),
    ]
    assert about["inputs"][1]["levels"] == ["A*", "=B"]
    assert [(each["name"], each["unit"]) for each in about["outputs"]] == [(PURITY, "%"), ("duty", "kW")]


def test_the_check_names_the_input_and_the_interval_grows_out_of_range(written):
    model, path, _ = written("steady")
    table = pd.DataFrame(
        {HEAT: [75, 75, 140, 75, -60, 75], GRADE: ["A*"] * 5 + ["C"], FEED: [3, 9, 3, np.nan, 3, 3]}
    )
    results = run_onnx(path, table)
    assert results["range_check"].tolist() == [
        Check.IN_RANGE,
        *[Check.OUT_OF_RANGE] * 2,
        *[Check.UNUSABLE] * 3,
    ]
    assert results["at_fault"].tolist() == [-1, 2, 0, 2, 0, 1]
    assert np.isnan([results[name][3:] for name in ("prediction", "low", "high")]).all()
    assert (results["low"][1:3] < predicted(model, table[1:3])).all()
    assert (results["high"][1:3] >= predicted(model, table[1:3])).all()


def test_physical_limits_hold(written):
    _, path, table = written("steady")
    assert run_onnx(path, table)["high"][:, 0].max() == 100


def test_a_run_starts_from_its_measurement_and_again_after_a_blank(written):
    model, path, table = written("dynamic")
    unmeasured = table.assign(level_V=np.nan)
    checks = run_onnx(path, unmeasured)["range_check"]
    assert np.flatnonzero(checks == Check.STARTING).max() == model.process.memory_rows - 2
    higher = run_onnx(path, table.assign(level_V=table["level_V"] + 0.3))["prediction"]
    assert higher[0, 0] - run_onnx(path, table)["prediction"][0, 0] == pytest.approx(0.3, abs=0.05)

    broken = table.assign(pump_V=table["pump_V"].mask(table.index == 29))
    after, anew = run_onnx(path, broken)["prediction"], run_onnx(path, table[30:])["prediction"]
    assert np.isnan(after[29]).all() and np.isfinite(anew).all()
    np.testing.assert_array_equal(after[30:], anew)


def test_an_input_that_was_out_of_range_of_late_is_named(written):
    _, path, _ = written("dynamic")
    results = run_onnx(path, pd.DataFrame({"pump_V": [2.0] * 20 + [9] * 5 + [2] * 30, "level_V": np.nan}))
    assert results["range_check"][[19, 24, 25, -1]].tolist() == [0, Check.OUT_OF_RANGE, Check.HISTORY, 0]
    assert results["at_fault"][25] == 0
