"""Faults in a log are found, named and set aside, and real events are not."""

import numpy as np
import pandas as pd
import pytest

import simshot
from benchmarks.dirty import FAULTS, FIRST, LABELS, error, plant

LOG = plant(LABELS, seed=7)  # not one of the benchmark's


def fit(table, **settings):
    return simshot.fit(table, "quality", settings={"workers.count": 1, **settings})


@pytest.fixture(scope="module")
def clean():
    return fit(LOG)


def test_nothing_is_set_aside_from_a_clean_log(clean):
    assert clean.set_aside.empty


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_and_costs_little(clean, fault, capfd):
    model = fit(fault.put_into(LOG))
    assert fault.is_named(model, LOG)
    assert error(model, 7) < 1.2 * error(clean, 7)
    assert model.set_aside["name"][0] in "".join(capfd.readouterr())


def test_what_is_set_aside_can_be_put_back(clean):
    dirty = FAULTS["A result ten times too large"].put_into(LOG)
    (name,) = fit(dirty, model="linear").set_aside["name"]
    for settings in ({"screening.keep": [name]}, {"screening.enabled": False}):
        model = fit(dirty, model="linear", **settings)
        assert model.set_aside.empty
        assert error(model, 7) > 5 * error(clean, 7)


@pytest.mark.parametrize(("column", "value"), [("quality", 1000.0), ("heat", 9999.0)])
def test_a_fault_among_the_test_rows_spoils_neither_the_score_nor_the_limits(column, value):
    dirty = LOG.copy()
    dirty.loc[55, column] = value
    model = fit(dirty, model="linear")
    assert model.scores.loc[("test", "linear", "quality"), ["rows", "rmse"]].round().tolist() == [11, 0]
    assert model.process.variables["heat"].limits[1] < 161


def test_a_name_that_puts_nothing_back_is_reported(capfd):
    fit(LOG, model="ridge", **{"screening.keep": ["quality@7"]})
    assert "'quality@7' names nothing" in "".join(capfd.readouterr())


def test_a_blank_or_new_grade_is_one_blank_input_and_outside():
    table = LOG[["feed", "quality"]].assign(grade=list("ABC") * 20)
    table.loc[4, "grade"] = None
    model = fit(table, model="linear")
    found = model.predict(pd.DataFrame({"feed": 100.0, "grade": ["A", "D"]}))
    assert len(model.held_out) == LABELS and found["quality"].notna().all()
    assert found["domain"].tolist() == ["plant", "outside"]


def test_an_upset_of_several_days_is_no_typo():
    upset = LOG.assign(quality=LOG["quality"] - 6 * LOG.index.isin(range(FIRST, FIRST + 3)))
    assert fit(upset, model="linear").set_aside.empty


def test_rows_with_a_blank_input_still_teach_and_get_wider_intervals():
    holed = LOG.copy()
    for start, name in enumerate(["feed", "heat", "reflux", "ambient"]):
        holed.loc[start::8, name] = np.nan
    model, rows = fit(holed), plant(100, seed=8)
    assert len(model.held_out) == LABELS
    whole, blank = model.predict(rows), model.predict(rows.assign(heat=rows["heat"].where(rows.index == 0)))
    widths = [(each["quality_high"] - each["quality_low"])[1:] for each in (whole, blank)]
    assert (widths[1] > 2 * widths[0]).all()
    assert rows["quality"].between(blank["quality_low"], blank["quality_high"]).mean() > 0.8
    assert "In 99 of 100 rows, an input is missing" in " ".join(blank.attrs["notes"])
    assert pd.notna(blank["quality"]).all()
