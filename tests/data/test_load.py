"""From tables to rows. Every value here is made up."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from simshot.data.load import load_cases, load_for_prediction, load_measured
from simshot.errors import SimshotError
from simshot.process import Process

START = pd.Timestamp("2024-03-13")


def process(kind="dynamic", u=None, y=None, more=(), **settings):
    variables = {name: {"role": "disturbance"} for name in more}
    variables = {"u": {"role": "manipulated", **(u or {})}, **variables, "y": {"role": "output", **(y or {})}}
    settings = {"name": "p", "kind": kind, "time": "t", "step_s": 60, "variables": variables} | settings
    return Process.parse(settings, "process")


def frame(minutes, **columns):
    return pd.DataFrame({"t": START + pd.to_timedelta(list(minutes), "min"), **columns})


def labels(rows):
    """{minute: y}"""
    minutes = (rows.time - START.timestamp()) / 60
    return dict(zip(minutes[rows.labelled], rows.y[rows.labelled, 0], strict=True))


def test_a_frame_may_be_untidy():
    table = pd.DataFrame(
        {"note": ["a", "b", "c"], "Y": [None, 5, "Bad"], " FI 101 ": [3, 1, 2], "t": [120, 0, 60]},
        index=[7, 7, 2],
    )
    request = load_for_prediction(table, process(u={"tag": "FI-101"}))
    assert_array_equal(request.rows.x[:, 0], [1, 2, 3])
    assert_array_equal(request.rows.y[:, 0], [5, nan, nan])
    assert_array_equal(request.position, [2, 0, 1])
    assert {name: list(values) for name, values in request.keys.items()} == {"t": [120, 0, 60]}


def test_names_that_differ_only_in_case_stay_apart():
    table = pd.DataFrame({"U": [1], "u": [2]})
    assert_array_equal(load_for_prediction(table, process("steady", more=["U"])).rows.x, [[2, 1]])
    with pytest.raises(SimshotError, match="no column 'U'"):
        load_for_prediction(table[["u"]], process("steady", more=["U"]))


def test_units_and_physical_limits():
    described = process("steady", u={"unit": "K", "file_unit": "°C", "physical": (0, 400), "limits": (0, 1)})
    loaded = load_measured([pd.DataFrame({"u": [25, 500, -32767], "y": 1})], described)
    assert_allclose(loaded.rows.x, [[298.15]])
    assert "u: 2 of 3 missing (1 placeholder -32767, 1 outside the physical limits)." in loaded.notes
    assert_allclose(load_for_prediction(pd.DataFrame({"u (°F)": [212]}), described).rows.x, [[373.15]])
    with pytest.raises(SimshotError, match=r"'u \(bar\)' from 'bar' to 'K'"):
        load_for_prediction(pd.DataFrame({"u (bar)": [1]}), described)


def test_short_gaps_are_bridged_from_the_past_and_long_ones_split():
    table = frame([0, 1, 2, 4, 5, 6, 7, 8, 9], u=[nan, 1, nan, 4, nan, nan, nan, 8, nan], y=nan)
    request = load_for_prediction(table, process(max_gap_rows=2))
    assert_array_equal(request.rows.x[:, 0], [1, 1, 1, 4, 8, 8])
    assert_array_equal(request.rows.run, [0, 0, 0, 0, 1, 1])
    assert_array_equal(request.position, [-1, 0, 1, 3, -1, -1, -1, 4, 5])
    assert "4 of 9 rows cannot be computed, and are left blank." in request.notes
    assert request.keys["t"][1] == "2024-03-13T00:01:00"


def test_notes_speak_of_one_row_in_the_singular():
    table = frame([0, 1, 2, 3, 20, 21], u=[1, nan, 2, 3, 4, 5], y=[1, 2, 3, 4, 5, 6])
    notes = " ".join(load_measured([table], process()).notes)
    assert "bridged 1 row with" in notes and "at 1 gap of over 5 rows" in notes


def test_jittered_rows_keep_their_own_times():
    times = [0, 61, 119, 241, 300]
    rows = load_measured([pd.DataFrame({"t": times, "u": range(5), "y": range(5)})], process()).rows
    assert_array_equal(rows.time, [0, 61, 119, 180, 241, 300])
    assert_array_equal(rows.y[:, 0], [0, 1, 2, nan, 3, 4])


def test_files_at_different_rates_join_and_samples_go_back_by_their_dead_time():
    sources = [
        frame([12.2, 27], y=[7.0, 8.0]),
        frame(np.arange(0, 30, 0.25), fast=np.arange(0, 30, 0.25)),
        frame(range(30), u=range(30)),
        frame(range(0, 30, 5), slow=range(0, 30, 5)),
    ]
    loaded = load_measured(sources, process(y={"dead_time_s": 600}, more=["fast", "slow"], max_gap_rows=0))
    assert loaded.dated
    assert_array_equal(loaded.rows.x, [[minute, minute, minute // 5 * 5] for minute in range(30)])
    assert labels(loaded.rows) == {2: 7, 17: 8}


@given(st.lists(st.tuples(st.integers(1, 400), st.booleans()), min_size=2, max_size=30))
def test_no_input_comes_from_the_future(steps):
    time = np.cumsum([step for step, _ in steps]).astype(float)
    blank = [False, *(blank for _, blank in steps[1:])]
    request = load_for_prediction(pd.DataFrame({"t": time, "u": np.where(blank, nan, time)}), process())
    rows, served = request.rows, request.position >= 0
    assert (rows.x[:, 0] <= rows.time + 1e-5).all()
    assert (rows.time[request.position[served]] <= time[served] + 1e-5).all()
    assert all((np.abs(np.diff(rows.time[run]) - 60) <= 30).all() for run in rows.runs)


@pytest.mark.parametrize("kind", ["dynamic", "steady"])
def test_a_held_result_counts_once(kind):
    table = frame(range(20), u=range(20), y=np.repeat([95.1, 95.4, 94.2, 95.0], [3, 8, 4, 5]))
    assert labels(load_measured([table], process(kind)).rows) == {0: 95.1, 3: 95.4, 11: 94.2, 15: 95.0}
    assert load_measured([table], process(kind, y={"held": False})).rows.labelled.all()


SWING = 5 * np.sin(np.arange(600) / 70)
NOISE = np.random.default_rng(0).normal(size=600)


@pytest.mark.parametrize(
    "values",
    [
        np.round(SWING),
        np.round(SWING + 0.1 * NOISE),
        np.minimum(SWING + 0.1 * NOISE, -2),
        np.round(NOISE / 2),
    ],
    ids=["coarse", "coarse and noisy", "saturated", "equal by chance"],
)
def test_a_sensor_that_repeats_loses_nothing(values):
    assert load_measured([frame(range(600), u=NOISE, y=values)], process()).rows.labelled.all()


@given(st.lists(st.sampled_from([1.0, 2.0, 7.0, nan]), min_size=16, max_size=16), st.sampled_from([0, 120]))
def test_later_outputs_never_reach_the_starting_state(later, dead_time_s):
    described = process(start_rows=4, y={"dead_time_s": dead_time_s})
    tables = (frame(range(20), u=1, y=[5.0] * 4 + list(rest)) for rest in (later, np.repeat([9, 3, 4, 8], 4)))
    first, second = (load_for_prediction(table, described).rows.given for table in tables)
    assert_array_equal(first, second)
    assert first[0, 0] == 5


def test_a_steady_sample_takes_the_latest_inputs():
    historian, laboratory = frame(range(60), u=range(60)), frame([45.9, 20, 500], y=[2, 1, 3])
    described = process("steady", y={"dead_time_s": 300})
    loaded = load_measured([historian, laboratory], described)
    assert_array_equal(np.hstack([loaded.rows.x, loaded.rows.y]), [[15, 1], [40, 2]])
    assert any("1 of 3 rows" in note for note in loaded.notes)
    assert labels(load_for_prediction([historian, laboratory], described).rows) == {15: 1, 40: 2}
    assert_array_equal(load_for_prediction([laboratory, historian], described).position, [1, 0, -1])


def test_steady_rows_stand_alone():
    table = frame([2880, 0, 0, 1440, 0, 4000], u=[4, 1, 2, nan, 1, 5], y=[40, 10, 20, 30, 10, 50])
    rows = load_measured([table], process("steady", y={"dead_time_s": 3600})).rows
    assert_array_equal(np.hstack([rows.x, rows.y]), [[1, 10], [2, 20], [4, 40], [5, 50]])
    assert_array_equal(load_for_prediction(table[["u"]], process("steady")).position, [0, 1, 2, -1, 3, 4])


def test_a_steady_result_in_a_dense_table_goes_back_by_its_dead_time():
    table = frame(range(10), u=range(10), y=[nan] * 7 + [1, nan, nan])
    assert labels(load_measured([table], process("steady", y={"dead_time_s": 180})).rows) == {4: 1}


def test_curve_conditions_apply_to_the_whole_run():
    curves = pd.DataFrame({"run": ["b", None, None, "a", None], "t": [0, 1, 2, 0, 1], "y": [0, 3, 3, 0, 2]})
    described = process("curve", run="run", time_unit="min")
    conditions = pd.DataFrame({"run": ["a", "b"], "u": [9, 7]})
    for sources in ([curves.assign(u=[7, nan, nan, 9, nan])], [curves, conditions]):
        rows = load_measured(sources, described).rows
        assert_array_equal(rows.x[:, 0], [7, 7, 7, 9, 9])
        assert_array_equal(rows.time, [0, 60, 120, 0, 60])
        assert rows.run_name.tolist() == list("bbbaa") and rows.labelled.all()


def test_a_file_without_the_run_column_is_one_run(tmp_path):
    for name in ("monday", "friday"):
        (tmp_path / f"{name}.csv").write_text("u,y\n1,2\n3,4\n")
    rows = load_measured(
        [tmp_path / "monday.csv", tmp_path / "friday.csv"], process(run="run", time=None)
    ).rows
    assert rows.run_name.tolist() == ["monday"] * 2 + ["friday"] * 2
    assert_array_equal(rows.time, [0, 60, 0, 60])


def test_a_laboratory_sheet_finds_its_runs_by_time():
    historian = frame(range(6), run=list("aaabbb"), u=1)
    loaded = load_measured([historian, frame([1, 4], y=[5, 6])], process(run="run"))
    assert labels(loaded.rows) == {1: 5, 4: 6}
    assert any("u is constant" in note for note in loaded.notes)


def test_a_long_table_predicts_for_the_rows_of_its_wide_one():
    wide = frame(range(4), u=[1, 2, 3, 4], v=[5, 6, nan, 8])
    request = load_for_prediction(wide.melt("t", var_name="tag").dropna(), process("steady", more=["v"]))
    assert_array_equal(request.rows.x, [[1, 5], [2, 6], [3, nan], [4, 8]])
    assert (len(request.position), request.position[2]) == (4, 2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame([0], y=[1]), "If another file has it, name that file as well"),
        (frame([0], flwo=[1], u=[1]), r"no column 'flow' \(did you mean 'flwo'\?\)"),
        (frame([0, 1], flow=[nan, nan], u=[1, 2]), "'flow' has no usable value"),
        (pd.DataFrame({"flow": [1], "u": [1]}), "no time column 't'"),
        (pd.DataFrame({"t": ["soon"], "flow": [1], "u": [1]}), "'soon'"),
        (pd.DataFrame(), "no rows"),
        ("absent.csv", "no file 'absent.csv'"),
    ],
)
def test_prediction_names_what_is_wrong(table, message):
    with pytest.raises(SimshotError, match=message):
        load_for_prediction(table, process(more=["flow"]))


def test_training_needs_an_output():
    with pytest.raises(SimshotError, match="no column 'y'"):
        load_measured([frame([0], u=[1])], process())


@pytest.mark.parametrize(
    ("status", "good", "bad"),
    [("Status", "OK", "Not converged"), ("Converged", "1", "0"), ("Status", "0", "3")],
)
def test_failed_cases_are_counted_and_left_out(tmp_path, status, good, bad):
    cases = [f"1,5,{good}", f"2,-32767,{good}", f"3,6,{bad}", f"4,<empty>,{good}", f"0,5,{good}"]
    (tmp_path / "cases.csv").write_text("\n".join([f"u,y,{status}", *cases]))
    rows, notes = load_cases(tmp_path / "cases.csv", process(more=["v"]))
    assert_array_equal(rows.x, [[1, nan], [0, nan]])
    assert len(rows.runs) == 2 and notes[0] == "Left out 3 failed cases of 5."


def test_real_sensors_lose_no_measurement(measured):
    for file, u, y, settings in [
        ("tanks/train.csv", "pump_V", "level_V", {"step_s": 4}),
        ("heater/test.csv", "Q1_pct", "T1_C", {"step_s": 1, "run": "run"}),
    ]:
        rows = load_measured(
            [measured / file], process(u={"tag": u}, y={"tag": y}, time="time_s", **settings)
        ).rows
        assert_array_equal(rows.y[rows.labelled, 0], pd.read_csv(measured / file)[y])


def test_a_time_is_in_the_unit_that_its_header_states():
    table = pd.DataFrame({"t (weeks)": [0, 1], "u": 1, "y": 2})
    assert_array_equal(load_measured([table], process("curve")).rows.time, [0, 7 * 86_400])
