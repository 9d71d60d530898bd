"""Which columns become inputs: categories do, counters and copies of a target do not. All is made up."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import simshot
from simshot.commands.design import design
from simshot.data.draft import draft_from, draft_process
from simshot.data.load import load_cases, load_measured
from simshot.data.write import write_table
from simshot.errors import SimshotError
from simshot.process import FileFormat, Variable

RANDOM = np.random.default_rng(0)
ROW = np.arange(60)
U, V, NOISE = RANDOM.uniform(80, 120, 60), RANDOM.uniform(1, 5, 60), RANDOM.normal(0, 0.2, 60)
Y = 90 + 0.2 * (U - 100) + V + NOISE
GRADE = np.array(["A", "B", "C"])[ROW % 3]
DAYS = pd.date_range("2024-01-01", periods=60)
TOTAL = 5000 + np.cumsum(U)
LEVELS = ["Grade_A", "Grade_B", "Grade_C"]


def plant(**columns):
    return pd.DataFrame({"u": U, "v": V, "y": Y} | columns)


def drafted(*tables):
    return draft_from(tables, ["y"], "plant", FileFormat())


@pytest.mark.parametrize("form", ["text", "category", "plant.csv", "plant.xlsx"])
def test_a_grade_is_a_variable_for_each_level(form, tmp_path):
    source = plant(Grade=np.where(ROW == 4, " b ", GRADE))
    if form == "category":
        source = source.astype({"Grade": "category"})
    elif "." in form:
        write_table(source, tmp_path / form)
        source = tmp_path / form
    process = drafted(source).process
    assert process.inputs == ["u", "v", *LEVELS]
    assert_array_equal(load_measured([source], process).rows.x[:, 2:], np.eye(3)[ROW % 3])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (pd.Categorical([10, 20, 35] * 20), ["10", "20", "35"]),
        (["None", "Na", "Pt"] * 19 + ["#N/A", "-", None], ["Na", "None", "Pt"]),
        (["A+", "A-"] * 30, ["A+", "A-"]),
        (["#1", "#2"] * 30, ["#1", "#2"]),
        (["Yes", "No"] * 30, ["No", "Yes"]),
    ],
)
def test_what_counts_as_a_level(cells, levels):
    process = drafted(table := plant(Kind=cells)).process
    assert list(process.levels["Kind"].values()) == levels
    assert load_measured([table], process).rows.x[0, 2:].tolist() == [
        each == str(cells[0]) for each in levels
    ]


def test_true_and_false_are_one_input():
    table = plant(Bypass=ROW % 2 == 0)
    assert_array_equal(load_measured([table], drafted(table).process).rows.x[:, 2], ROW % 2 == 0)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Ticket", [f"S-{row}" for row in ROW], "60 different values"),
        ("Comment", ["checked", "retested"] * 30, "remarks"),
        ("Sample", ["first", "second"] * 30, "identifies"),
        ("Release", ["Pass", "Fail"] * 30, "status"),
        ("Pump status", ["Running", "Standby"] * 30, "status"),
    ],
)
def test_other_text_is_no_input(name, cells, reason):
    found = drafted(plant(**{name: cells}))
    assert found.process.inputs == ["u", "v"] and reason in found.left_out[name]


def test_text_on_a_laboratory_sheet_is_no_input():
    table = plant(Date=DAYS, Method=GRADE)
    assert drafted(table[["Date", "u", "v"]], table[["Date", "Method", "y"]]).process.inputs == ["u", "v"]


def test_a_catalyst_is_a_condition_of_a_curve_but_a_phase_is_not():
    table = pd.DataFrame({"Run": ROW // 10, "Time": ROW % 10, "P": U[ROW // 10], "y": Y})
    table["Catalyst"] = np.where(ROW % 10, None, GRADE[ROW // 10])
    table["Phase"] = np.where(ROW % 10 < 3, "heat", "hold")
    found = drafted(table)
    assert (found.process.kind, found.left_out) == ("curve", {"Phase": "changes within a run"})
    assert_array_equal(load_measured([table], found.process).rows.x[:, 1:], np.eye(3)[ROW // 10 % 3])


def test_a_blank_or_new_level_is_missing_and_named():
    minutes = pd.date_range("2024-01-01", periods=60, freq="min")
    process = drafted(plant(Time=minutes, Grade=GRADE)).process
    loaded = load_measured([plant(Time=minutes, GRADE=["B", "Z", None, *GRADE[3:]])], process)
    assert_array_equal(loaded.rows.x[:3, 2:], [[0, 1, 0]] * 3)  # bridged, as any short gap is
    assert "GRADE: 2 of 60 missing (1 'Z', 1 blank). The known levels are A, B, C." in loaded.notes


def test_a_level_cannot_be_moved_by_advice():
    with pytest.raises(SimshotError, match="make the role 'disturbance'"):
        Variable.parse({"role": "manipulated", "tag": "Grade", "equals": "A"}, "Grade_A")


def test_a_design_names_the_levels_and_is_read_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file, cases = tmp_path / "plant.csv", tmp_path / "cases.csv"
    plant(Grade=np.array(["no", "007x", "1.5 B"])[ROW % 3]).to_csv(file, index=False)
    (tmp_path / "conf" / "process").mkdir(parents=True)
    (tmp_path / "conf" / "process" / "p.yaml").write_text(draft_process([file], ["y"], "p", FileFormat()))
    design(["process=p", "query.train=plant.csv"], cases, 12)
    table = pd.read_csv(cases)
    assert list(table) == ["u", "v", "Grade", "y"]
    assert table["Grade"].value_counts().to_dict() == {"no": 4, "007x": 4, "1.5 B": 4}
    rows, _ = load_cases(table.assign(y=1.0), draft_from([file], ["y"], "p", FileFormat()).process)
    assert_array_equal(rows.x[:, 4], table["Grade"] == "no")


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("k", ROW + 1),
        ("Charge", 4100 + ROW // 4),
        ("Z17", TOTAL),
        ("Steam (t)", TOTAL),
        ("Feed total", TOTAL),
        ("Hours run", 8.5 * ROW),
        ("StdOrder", RANDOM.permutation(60)),
    ],
)
def test_a_counter_is_no_input_under_any_name(name, values, dated):
    drifting = {"Date": DAYS, "y": Y + 0.03 * ROW} if dated else {}
    found = drafted(plant(**{name: values}, **drifting))
    assert found.process.inputs == ["u", "v"] and "only counts" in found.left_out[name]


@pytest.mark.parametrize(
    ("name", "values", "effect"),
    [
        ("Temperature", 50 + ROW, 0),
        ("Jacket (°C)", 50 + ROW, 0),
        ("TI101", TOTAL, 0),
        ("x", np.linspace(0, 1, 60), np.sin(ROW / 10)),
        ("x", ROW, ROW),
        ("x", ROW // 20, 0),
        ("x", 25 * (ROW // 6), 0),
        ("Bed_K", 600 + ROW, 0),
    ],
)
def test_a_swept_variable_stays_and_the_row_number_beside_it_goes(name, values, effect):
    table = plant(k=ROW + 1, **{name: values, "y": Y + effect})
    table = table.drop(columns="k") if values is ROW else table  # the two would be the same
    assert drafted(table).process.inputs == ["u", "v", name]


@pytest.mark.parametrize(
    "values",
    [
        Y,
        Y / 100,
        100 - Y,
        Y.round(),
        (1.8 * Y + 32).round(1),
        Y.astype("float32"),
        np.where(ROW % 4, Y, nan),
        np.where(ROW == 7, 10 * Y, Y),
    ],
)
def test_a_copy_of_the_target_is_no_input(values):
    assert drafted(plant(other=values)).left_out == {"other": "is a copy of 'y'"}


def test_a_copy_in_another_file_is_found():
    table = plant(Date=DAYS, LIMS=Y.round(1))
    assert list(drafted(table.drop(columns="y"), table[["Date", "y"]][::2]).left_out) == ["LIMS"]


def test_an_input_that_follows_the_target_closely_is_no_copy():
    assert not drafted(plant(analyser=Y + NOISE / 10)).left_out
    assert not drafted(plant(u=U.round(), y=2 * U.round() + NOISE / 10)).left_out
    for x in (U, ROW / 10):
        assert drafted(pd.DataFrame({"ID": ROW, "x": x, "y": 2 * x})).process.inputs == ["x"]


def test_fit_learns_a_grade_and_says_what_it_left_out(capsys):
    y = Y + 5 * (GRADE == "B")
    model = simshot.fit(plant(Grade=GRADE, k=ROW, y=y, twin=y), "y", settings={"model": "ridge"})
    told = capsys.readouterr().err
    assert "'k' only counts" in told and "'twin' is a copy of 'y'" in told and "NAME.role" in told
    asked = pd.DataFrame({"u": 100, "v": 3, "Grade": ["a", "B"]})
    assert_allclose(model.predict(asked)["y"], [93, 98], atol=0.3)


class Ageing(simshot.Simulator):
    inputs, results = ("u", "k"), ("y",)

    def steady(self, inputs, parameters):
        return {"y": 0.2 * inputs["u"] - 0.001 * inputs["k"]}


def test_a_counter_that_the_simulator_needs_stays():
    model = simshot.fit(plant(k=ROW), "y", Ageing(), settings={"model": "ridge"})
    assert model.process.inputs == ["u", "v", "k"]


def test_the_user_may_insist(tmp_path):
    table = plant(**{"Batch no": ROW, "Twin (%)": Y, "Pump status": ["Running", "Standby"] * 30})
    table.to_csv(tmp_path / "plant.csv", index=False)
    settings = {
        "model": "ridge",
        "process.variables.Batch no.role": "disturbance",
        "process": {"variables": {"Twin": {"role": "reading"}, "Pump_status": {"role": "disturbance"}}},
    }
    process = simshot.fit(tmp_path / "plant.csv", "y", settings=settings).process
    assert process.inputs == ["u", "v", "Batch no", "Twin", "Pump_status_Running", "Pump_status_Standby"]
    assert (process.variables["Twin"].role, process.variables["Twin"].unit) == ("reading", "%")
