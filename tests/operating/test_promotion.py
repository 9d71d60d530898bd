"""Who should be champion, on a made-up plant whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.fitting.contest import Contest
from simshot.operating.promotion import judge

SIMPLE, GOOD = "ridge", "gaussian_process"


def plant(count, seed=0, start="2024-01-01", bend=0.3):
    """More rows only add to the end."""
    flow, heat, noise = np.random.default_rng(seed).uniform(1, 9, (count, 3)).T
    purity = 40 + 2 * flow + heat + bend * (flow - 5) ** 2 + (noise - 5) / 10
    times = pd.date_range(start, periods=count, freq="D")
    return pd.DataFrame({"time": times, "flow": flow, "heat": heat, "purity": purity.round(2)})


def fit(table, model=SIMPLE, screened=True):
    settings = {"model": model, "model.baselines": [], "process.kind": "steady", "workers.count": 1}
    return simshot.fit(table, ["purity"], settings=settings | {"screening.enabled": screened})


def drifted(table, after):
    return table.assign(purity=table["purity"] + 6 * (table.index >= after))


@pytest.fixture(scope="module")
def simple():
    return fit(plant(60))


@pytest.fixture(scope="module")
def good():
    return fit(plant(60), GOOD)


@pytest.fixture(scope="module")
def undated():
    return fit(plant(60).drop(columns="time"))


@pytest.fixture(params=["format 2", "format 1"])
def stored(request):
    """A champion of format 1 has only hashes of its labels."""
    return lambda model: model if request.param == "format 2" else replace(model, rows=None, dated=False)


def test_the_better_of_two_models_of_the_same_rows_wins(simple, good, stored):
    assert judge(good, stored(simple)).promote
    assert not judge(simple, stored(good)).promote


def test_more_data_of_the_same_plant_promotes(simple, stored):
    decision = judge(fit(plant(90)), stored(simple))
    assert decision.promote and "30 of them newer" in decision.reason


def test_a_drift_promotes_though_the_champion_is_better_on_the_old_rows(simple, stored):
    decision = judge(fit(drifted(plant(110), after=60)), stored(simple))
    assert decision.promote and "the 50 labelled rows newer" in decision.reason


def test_a_file_of_only_later_rows_can_show_a_drift(simple):
    assert judge(fit(drifted(plant(40, seed=1, start="2025-01-01"), after=0)), simple).promote


def test_a_few_later_rows_that_show_nothing_new_do_not_replace_many(simple):
    assert not judge(fit(plant(85)[60:]), simple).promote


@pytest.mark.parametrize("added", [6, 14, 40])
def test_a_mistyped_sample_does_not_promote_the_model_that_it_spoils(simple, stored, added):
    table = plant(60 + added)
    table.loc[len(table) - 2, "purity"] *= 10
    spoilt = fit(table, screened=False)
    assert not judge(spoilt, stored(simple)).promote
    assert judge(fit(plant(60 + added)), stored(spoilt)).promote  # once it is corrected


def test_older_rows_of_another_line_are_no_evidence(simple, stored):
    other = drifted(plant(12, seed=1, start="2019-01-01", bend=0), after=0)
    assert "there are 0" in judge(fit(other), stored(simple)).reason
    assert "none of them newer" in judge(fit(pd.concat([other, plant(60)])), stored(simple)).reason
    # These are too few to show a step, so they spoil the fit.
    assert not judge(fit(pd.concat([other[:7], plant(60)])), stored(simple)).promote


def test_without_dates_newer_rows_must_follow_known_ones(undated):
    longer = drifted(plant(110), after=60).drop(columns="time")
    assert judge(fit(longer.round({"flow": 1})), undated).promote
    assert not judge(fit(longer[60:]), undated).promote


EXPORTS = {
    "an input rounded": lambda table: table.round({"flow": 2}),
    "the labels rounded": lambda table: table.round({"flow": 2, "purity": 1}),
    "another clock": lambda table: table.round({"heat": 2}).assign(time=table["time"] + pd.Timedelta("30D")),
    "no clock": lambda table: table.round({"heat": 2}).drop(columns="time"),
}


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_the_same_history_exported_again_is_not_newer(simple, export):
    decision = judge(fit(export(plant(60)), GOOD), simple)
    assert decision.promote and "60 labelled rows, none of them newer" in decision.reason


def test_a_champion_that_cannot_recognise_its_rows_stays(simple, good):
    champion = replace(good, rows=None, dated=False)
    assert "there are 0" in judge(fit(plant(60).round({"flow": 2})), champion).reason


def test_one_new_row_does_not_decide(good, stored):
    table = plant(61)
    table.loc[60, "purity"] = fit(table).predict(table)["purity"][60]  # just what the worse model says
    assert not judge(fit(table), stored(good)).promote


def test_a_model_from_before_a_drift_does_not_come_back(simple):
    decision = judge(simple, fit(drifted(plant(110), after=60)))
    assert not decision.promote and "lacks the latest 45%" in decision.reason


def test_a_champion_that_cannot_be_compared_stays(simple):
    assert not judge(fit(plant(60).drop(columns="heat"), GOOD), simple).promote
    renamed = simshot.fit(plant(60).rename(columns={"purity": "assay"}), "assay", settings={"model": SIMPLE})
    assert "does not predict purity" in judge(renamed, simple).reason


@pytest.mark.parametrize("memory", [0.0, 0.8])
def test_equal_models_seldom_look_different_even_if_their_errors_persist(memory):
    rng, clear = np.random.default_rng(0), 0
    for _ in range(200):
        errors = pd.DataFrame(rng.normal(size=(150, 2))).ewm(alpha=1 - memory).mean()[50:].abs().to_numpy()
        clear += Contest.between(errors[:, :1], errors[:, 1:], np.arange(100)).high < 1
    assert 2 <= clear <= 20  # one in twenty is expected
