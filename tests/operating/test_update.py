import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot import SimshotError
from simshot.cli import main
from tests.operating.reactor import NOISE, Reactor, fit, history, judged

OLD, WEAKER, LATER = history(0, 60), history(60, 20, 0.75), history(80, 200, 0.75)
QUICK = {"workers.count": 1, "learning_curve.seeds": 0, "query.folds": 2}


def assert_knows_the_weaker_plant(model):
    error, coverage, width = judged(model, LATER)
    assert error < 1.5 * NOISE and coverage > 0.8 and width < 5 * NOISE
    assert model.parameters.value["rate"] == pytest.approx(0.825, rel=0.08)


def test_an_update_follows_a_step_and_leaves_the_old_model_alone(reactor_model, tmp_path):
    before = reactor_model.predict(LATER)
    updated = reactor_model.update(WEAKER)
    assert_knows_the_weaker_plant(updated)
    assert reactor_model.predict(LATER).equals(before) and not updated.check(LATER[:30]).drifted
    assert "stepped down by about 6." in updated.results["evaluation"]["drift"][0]
    assert updated.scores.loc[("test", "residual", "conversion"), "rows"] == 20

    updated.save(tmp_path / "model")
    again = simshot.load(tmp_path / "model").update(LATER[:2])
    assert_knows_the_weaker_plant(again)
    again.report(tmp_path / "report.html")
    assert "too few results to test it" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("table", "found"),
    [
        (pd.concat([OLD, WEAKER]), "stepped down"),
        (history(0, 80, np.linspace(1, 0.75, 80)), "has drifted down"),
    ],
)
def test_an_ordinary_fit_learns_the_present_too(table, found):
    model = fit(table, Reactor(), "residual")
    assert_knows_the_weaker_plant(model)
    assert found in model.results["evaluation"]["drift"][0]


def test_an_ordinary_fit_finds_a_step_of_three_times_the_noise():
    model = fit(pd.concat([history(0, 50), history(50, 25, 0.93)]), Reactor(), "residual")
    assert "stepped down by about 1." in model.results["evaluation"]["drift"][0]
    assert judged(model, history(75, 100, 0.93))[0] < 1.3 * NOISE


def test_a_small_step_outlives_the_next_update(tmp_path):
    found = fit(history(200, 60), Reactor(), "residual").update(history(260, 8, 0.92))
    found.save(tmp_path / "model")
    again = simshot.load(tmp_path / "model").update(history(268, 3, 0.92))
    assert "stepped down" in again.results["evaluation"]["known_drift"][0]
    assert judged(again, history(300, 100, 0.92))[0] < 1.2 * NOISE


@pytest.mark.parametrize("kind", ["steady", "dynamic"])
def test_a_step_in_a_shutdown_is_found(kind):
    table = pd.concat([history(0, 50), history(400, 25, 0.88)])
    settings = QUICK | {"model": "residual", "process.kind": kind, "query.test": history(500, 20, 0.88)}
    settings |= {"process.memory_rows": 2, "process.step_s": 86400} if kind == "dynamic" else {}
    model = simshot.fit(table, ["conversion"], Reactor(), settings=settings)
    assert "down by about 3." in model.results["evaluation"]["drift"][0]
    assert judged(model, history(425, 100, 0.88))[0] < 1.3 * NOISE


def test_a_table_without_times_has_no_history():
    table = pd.concat([OLD, WEAKER]).drop(columns="date")
    assert fit(table).results["evaluation"]["drift"] == []


def test_a_typo_is_set_aside_and_is_no_drift(reactor_model):
    new = history(60, 10)
    new.loc[9, "conversion"] *= 10
    updated = reactor_model.update(new)
    assert len(updated.set_aside) == 1 and updated.results["evaluation"]["drift"] == []
    assert judged(updated, history(80, 100))[0] < 1.3 * NOISE


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_repeats_count_once_and_a_correction_replaces(dropped):
    old, new = (table.drop(columns=dropped) for table in (OLD, history(60, 5)))
    model, whole = fit(old), pd.concat([old[30:], new], ignore_index=True)
    assert model.update(old) is model
    whole.loc[3, "conversion"] += 1
    whole.loc[6, "feed"] += 0.5
    rows, expected = model.update(whole).rows, pd.concat([old[:30], whole])
    np.testing.assert_allclose(np.hstack([rows.x, rows.y]), expected[["temperature", "feed", "conversion"]])


def test_the_table_from_suggest_goes_back_in(reactor_model):
    table = reactor_model.suggest(4)
    with pytest.raises(SimshotError, match="Fill in conversion"):
        reactor_model.update(table)
    table.loc[:2, "conversion"] = reactor_model.predict(table).conversion[:3] + 0.3
    updated = reactor_model.update(table)
    assert len(updated.held_out) == 63 and updated.update(table) is updated
    repeated = updated.update(table.assign(conversion=table.conversion + 0.2)[:1])  # a second test there
    assert len(repeated.update(history(60, 3)).held_out) == 67


def test_a_dynamic_log_is_continued_or_begun_again(tank_log):
    rows = tank_log[2]
    table = pd.DataFrame({"time_s": rows.time, "pump_V": rows.x[:, 0], "level_V": rows.y[:, 0]})
    settings = {"process": "tanks", "process.memory_rows": 16, "process.start_rows": 4, "model": "residual"}
    model = simshot.fit(table[:150], settings=QUICK | settings | {"query.test": table[:150]})
    for later in (table[150:], table[100:]):
        learnt = model.update(later).rows
        assert len(learnt.runs) == 1
        np.testing.assert_array_equal(learnt.targets, rows.targets)
    apart = model.update(table[150:].assign(time_s=table.time_s[150:] - 600)).rows
    assert [run.stop for run in apart.runs] == [150, 240]


def test_a_member_that_is_not_fitted_again_is_corrected():
    model = fit(OLD, Reactor(), "simulator")
    assert judged(model.update(WEAKER), LATER)[0] < 2 * NOISE < judged(model, LATER)[0]


def test_curves_are_added_whole(tmp_path):
    def curves(rates):
        time = np.linspace(1, 10, 6)
        runs = [{"run": f"r{k}", "time_s": time, "k": k, "y": 1 - np.exp(-k * time / 20)} for k in rates]
        return pd.concat(map(pd.DataFrame, runs), ignore_index=True)

    settings = QUICK | {"process.kind": "curve", "model": "gaussian_process"}
    model = simshot.fit(curves([1, 2, 3, 4, 5]), ["y"], time="time_s", run="run", settings=settings)
    updated, wanted = model.update(curves([5, 8, 10])), curves([9])
    assert len(updated.rows.runs) == 7
    errors = [(each.predict(wanted).y - wanted.y).abs().max() for each in (model, updated)]
    assert errors[1] < errors[0] / 2
    updated.report(tmp_path / "report.html")


def test_older_models_are_updated_or_refused_with_the_remedy(reactor_model, tmp_path):
    assert_knows_the_weaker_plant(replace(reactor_model, recipe=None, past_errors=None).update(WEAKER))
    shutil.unpack_archive(Path(__file__).parents[1] / "predictor" / "format_1.zip", tmp_path)
    oldest, rows = simshot.load(tmp_path / "tanks"), tmp_path / "tanks" / "rows.csv"
    assert oldest.check(rows).notes
    with pytest.raises(SimshotError, match="Fit it again"):
        oldest.update(rows)


def test_the_command_replaces_no_model(reactor_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    reactor_model.save("old")
    WEAKER.to_csv("new.csv", index=False)
    assert main(["update", "old", "new.csv"]) == main(["update", "old", "new.csv", "--output", "old"]) == 1
    assert "already holds a model" in capsys.readouterr().err
    assert main(["update", "old", "new.csv", "--output", "new"]) == 0
    assert_knows_the_weaker_plant(simshot.load("new"))
