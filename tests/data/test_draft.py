import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

from simshot.data import draft as drafting
from simshot.data.draft import draft_process
from simshot.data.load import load_measured
from simshot.errors import SimshotError
from simshot.process import FileFormat, Process

VALUES = np.random.default_rng(0).uniform(1, 9, (100, 8)).round(2)
MINUTES = pd.date_range("2024-03-13", periods=100, freq="min")


@pytest.fixture
def draft(tmp_path):
    """The process drafted from some tables, the rows that it loads from them, and its text."""

    def run(tables, target="y", **settings):
        paths = [tmp_path / f"{place}.csv" for place in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            pd.DataFrame(table).to_csv(path, index=False)
        text = draft_process(paths, [target], "plant", FileFormat(**settings))
        process = Process.parse(
            OmegaConf.to_container(OmegaConf.create(text).process, resolve=True), "process"
        )
        return process, load_measured(paths, process).rows, text

    return run


def test_a_historian_and_a_laboratory_sheet(draft):
    historian = {
        "Time": MINUTES,
        "FIC101.SP": VALUES[:, 0],
        "Top (°C)": VALUES[:, 1],
        "shift": "B",
        "mode": 1,
    }
    historian["rare"] = np.where(np.arange(100) < 5, VALUES[:, 2], np.nan)
    laboratory = {"Sampled": MINUTES[5::20], "Purity (wt%)": VALUES[:5, 3]}
    process, rows, text = draft([historian, laboratory], "purity", timezone="Europe/Berlin")
    assert (process.kind, process.step_s, process.time) == ("dynamic", 60, "Time")
    assert {name: (v.role, v.unit) for name, v in process.variables.items()} == {
        "FIC101_SP": ("manipulated", ""),
        "Top": ("disturbance", "°C"),
        "Purity": ("output", "wt%"),
    }
    assert process.variables["Top"].limits == (VALUES[:, 1].min(), VALUES[:, 1].max())
    assert (len(rows), rows.labelled.sum(), process.file.timezone) == (100, 5, "Europe/Berlin")
    assert all(
        left in text for left in ("'shift' is constant", "'mode' is constant", "'rare' is mostly empty")
    )


def test_irregular_samples_are_steady(draft):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum(VALUES[:, 2].round()), "D")
    process, rows, _ = draft([{"Date": days, "ID": range(100), "u": VALUES[:, 0], "y": VALUES[:, 1]}])
    assert (process.kind, process.inputs, len(rows)) == ("steady", ["u"], 100)


def test_runs_at_fixed_conditions_are_curves(draft):
    table = {"Batch": list("aaaabbbb"), "Time (min)": [0, 5, 10, 15] * 2, "y": VALUES[:8, 0]}
    process, rows, _ = draft([table | {"P": [100, None, None, None, 200, None, None, None]}])
    assert (process.kind, process.run, rows.time[1], rows.x[-1, 0]) == ("curve", "Batch", 300, 200)


def test_any_header_stays_text(draft):
    headers = ["${oc.env:HOME}", "a: b # c", "a_b_c", "no", "\\${x}", "温度", "1e3"]
    table = dict(zip([*headers, "y"], VALUES.T, strict=True)) | {"two\nlines: x": "text"}
    process, rows, _ = draft([table])
    assert [process.variables[name].tag or name for name in process.inputs] == headers
    assert {"a_b_c", "no"} <= set(process.inputs)
    assert all(name.isascii() and name.isidentifier() for name in process.variables)
    np.testing.assert_array_equal(rows.x, VALUES[:, :7])


def test_an_unknown_target_gets_a_suggestion(draft):
    with pytest.raises(SimshotError, match="Did you mean 'purity'"):
        draft([{"u": [1, 2], "purity": [3, 4]}], "purty")


def test_time_as_a_factor_of_an_experiment_is_an_input(draft):
    process, rows, _ = draft([{"Time (h)": [1, 2, 4] * 4, "T": np.repeat([50, 60], 6), "y": VALUES[:12, 0]}])
    assert (process.time, process.inputs, len(rows)) == (None, ["Time", "T"], 12)


def test_patchy_columns_are_left_out_only_where_they_would_cost_rows(draft):
    patchy = {
        name: np.where(np.arange(100) % 4 == place, np.nan, VALUES[:, place])
        for place, name in enumerate("abcd")
    }
    table = {"u": VALUES[:, 4], **patchy, "y": VALUES[:, 5]}
    assert draft([table | {"Time": MINUTES}])[0].inputs == ["u", "a"]
    # A steady row counts even with a blank input.
    assert drafting.draft_from([pd.DataFrame(table)], ["y"], "plant", FileFormat()).process.inputs == [
        "u",
        *"abcd",
    ]


def test_a_frame_keeps_its_names_and_its_index_is_a_column():
    names = ["Feed (t/h)", "top  temp", "温度", "Quality"]
    frame = pd.DataFrame(VALUES[:, :4], MINUTES, names).assign(_own=VALUES[:, 4])
    process = drafting.draft_from([frame], ["Quality"], "plant", FileFormat()).process
    assert (process.kind, process.time) == ("dynamic", "time")
    assert (process.inputs, process.outputs) == ([*names[:3], "own"], ["Quality"])
    assert process.label("Feed (t/h)") == "Feed (t/h)"
    np.testing.assert_array_equal(load_measured([frame], process).rows.x, VALUES[:, [0, 1, 2, 4]])


def test_a_named_time_and_run_override_the_guess():
    table = {"Date": MINUTES[:8], "age": [0, 5, 10, 15] * 2, "P": np.repeat([1, 2], 4), "y": VALUES[:8, 0]}
    frame = pd.DataFrame(table, pd.Index(list("aaaabbbb"), name="vessel"))
    process = drafting.draft_from([frame], ["y"], "plant", FileFormat(), time="age", run="vessel").process
    assert (process.kind, process.time, process.run, process.inputs) == ("curve", "age", "vessel", ["P"])
    assert load_measured([frame], process).rows.run_name.tolist() == list("aaaabbbb")
    with pytest.raises(SimshotError, match=r"time column 'agee'\. Did you mean 'age'"):
        drafting.draft_from([frame], ["y"], "plant", FileFormat(), time="agee")


def test_limits_span_all_the_files_whatever_their_units(draft):
    process, _, _ = draft([{"u (t/h)": [1, 2], "y": [3, 4]}, {"u (kg/h)": [500, 4000], "y": [5, 6]}])
    assert process.variables["u"].limits == (0.5, 4)
