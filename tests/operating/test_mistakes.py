"""Mistyped, repeated and corrected results, on the synthetic reactor."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.operating.advice.settings import Problem
from simshot.operating.planning.operating_range import OperatingRange
from simshot.operating.promotion import judge
from tests.operating.reactor import NOISE, fit, history, judged

OLD, LATER = history(0, 60), history(200, 200)
TESTS = history(300, 5).drop(columns="date")


def mistyped(rows, times=1, plus=0):
    table = history(60, 10)
    table.loc[rows, "conversion"] = table.conversion[rows] * times + plus
    return table


def page(model, folder):
    model.report(folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("rows", "times", "plus"), [([8, 9], 10, 0), ([8, 9], 1, 9), ([4], 1, 9)])
def test_one_or_two_far_off_results_are_named_and_not_learnt(reactor_model, rows, times, plus, capsys):
    table = mistyped(rows, times, plus)
    found = reactor_model.check(table)
    assert found.suspect == (9 in rows) and not found.drifted and found.outputs["conversion"].rmse < 1
    updated = reactor_model.update(table)
    assert "".join(capsys.readouterr()).count("Not learnt yet") == len(rows) and len(updated.rows) == 70
    for model in (updated, updated.update(history(70, 25)).update(history(95, 5))):
        error, _, width = judged(model, LATER)
        assert error < 1.3 * NOISE and width < 4.5 * NOISE and len(model.set_aside) == len(rows)
    assert not updated.update(history(60, 10)).waiting.any()


def test_a_third_result_bears_out_two_that_waited(reactor_model, tmp_path):
    weaker = history(60, 3, 0.75)
    reactor_model.update(weaker[:1]).update(weaker[1:2]).save(tmp_path / "model")
    waiting = simshot.load(tmp_path / "model")
    assert waiting.waiting.sum() == 2 and judged(waiting, LATER)[0] < 1.3 * NOISE
    moved, later = waiting.update(weaker[2:]), history(200, 200, 0.75)
    assert not moved.waiting.any() and judged(moved, later)[0] < judged(waiting, later)[0] / 3


def test_a_test_outside_the_domain_is_learnt(reactor_model):
    test = pd.DataFrame({"temperature": [45.0], "feed": [1.5]})
    stated = reactor_model.predict(test)
    test["conversion"] = stated.conversion - 4 * (stated.conversion_high - stated.conversion)
    assert "mistyped" in str(reactor_model.check(test)) and not reactor_model.update(test).waiting.any()


def test_more_noise_is_noticed_and_learnt(reactor_model):
    for seed in range(5):
        table = history(60, 20)
        table["conversion"] += np.random.default_rng(seed).normal(0, 5 * NOISE, 20)
        found = reactor_model.check(table)
        assert found.drifted or found.suspect
    assert reactor_model.update(table).waiting.sum() <= 1
    table["conversion"] += np.random.default_rng(2).normal(0, 20 * NOISE, 20)
    found = reactor_model.check(table)
    assert found.drifted and "scatter" in str(found) and found.outputs["conversion"].results >= 19


def test_a_spoilt_update_is_not_promoted():
    champion = fit(OLD)
    unscreened = replace(champion, recipe=champion.recipe | {"screening": {"enabled": False}})
    assert not judge(unscreened.update(mistyped([8, 9], times=10)), champion).promote
    decision = judge(champion.update(history(60, 10)), champion)
    assert decision.promote and "100% to 100%" not in decision.reason and "60 earlier rows" in decision.reason


def test_an_undated_test_is_not_the_present(reactor_model):
    updated, now = reactor_model.update(TESTS), reactor_model.rows.x[-1]
    np.testing.assert_array_equal(updated.results["latest"].x[-1], now)
    problem = Problem.model_construct(largest_move=0.1)
    present = OperatingRange.of(updated, ["temperature", "feed"]).around_present(problem).present
    np.testing.assert_array_equal(present, now)


def test_undated_tests_that_come_again_count_once(reactor_model):
    updated, log = reactor_model.update(TESTS), TESTS.assign(date=pd.date_range("2025-03-05", periods=5))
    assert updated.update(log) is updated and updated.check(log).outputs["conversion"].results == 0
    assert len(updated.update(TESTS.assign(feed=TESTS.feed + 0.05)).rows) == 65
    longer = updated.update(pd.concat([log, history(70, 3)]))
    assert len(longer.rows) == 68 and not longer.untimed.any()


def test_only_a_correction_replaces_a_result_and_it_is_named(capsys):
    model, last = fit(OLD), OLD[-1:]
    assert len(model.update(last.assign(temperature=last.temperature + 3, feed=last.feed + 1)).rows) == 61
    for table in (
        last.assign(conversion=last.conversion + 20),
        OLD[-2:].assign(conversion=OLD.conversion[-2:] + np.array([0, 0.4])),
    ):
        assert len(model.update(table).rows) == 60
        assert "Taken as a correction: conversion at 2025-03-01 was" in "".join(capsys.readouterr())
    assert len(model.update(last.round({"conversion": 0})).rows) == 61
    assert len(model.update(OLD[-20:].round({"conversion": 1})).rows) == 60


@pytest.mark.parametrize("count", [6, 60])
def test_a_recalibrated_file_replaces_its_results(reactor_model, count):
    corrected = OLD[-count:].assign(conversion=OLD.conversion[-count:] + 0.4)
    rows = reactor_model.update(corrected).rows
    np.testing.assert_allclose(rows.y[:, 0], pd.concat([OLD[:-count], corrected]).conversion)


@pytest.mark.parametrize("count", [1, 3])
def test_a_replicate_on_the_same_day_stands_beside_the_old_result(reactor_model, count, capsys):
    again = OLD[-count:].assign(conversion=OLD.conversion[-count:] + 0.4)
    updated, both = reactor_model.update(again), pd.concat([OLD, again])
    assert "Taken as a replicate" in "".join(capsys.readouterr())
    for model in (updated, reactor_model.update(both)):
        np.testing.assert_allclose(np.sort(model.rows.y[:, 0]), np.sort(both.conversion))
    assert all(updated.update(table) is updated for table in (again, both, OLD))


def test_coarse_results_that_agree_by_chance_are_new():
    old, new = (each.drop(columns="date").round({"conversion": -1}) for each in (OLD, history(60, 30)))
    model = fit(old)
    assert model.check(new).outputs["conversion"].results == 30 and len(model.update(new).rows) == 90
    assert model.check(old.round({"feed": 2})).outputs["conversion"].results == 0


def test_corrections_of_old_results_are_no_drift(reactor_model):
    corrected = OLD.copy()
    corrected.loc[5:12, "conversion"] += 8
    assert reactor_model.check(corrected).outputs["conversion"].results == 0


def test_a_step_is_announced_once_and_the_report_says_what_was_tested(reactor_model, tmp_path):
    stepped = reactor_model.update(history(60, 20, 0.75))
    assert "with a correction for the drift" in page(stepped, tmp_path)
    steady = stepped.update(history(80, 20, 0.75))
    text = page(steady, tmp_path)
    assert "The plant has drifted" not in text and "followed an earlier change" in text
    assert "predicted before it learnt them" in text and "kept back to test it" not in text
    (again,) = steady.update(history(100, 10)).results["evaluation"]["drift"]
    assert "stepped up" in again
