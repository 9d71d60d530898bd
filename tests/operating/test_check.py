import json

import numpy as np
import pandas as pd
import pytest

from simshot.cli import main
from simshot.operating.drift.level import present_offset
from simshot.predictor.shift import find_shift, lasting_part
from tests.operating.reactor import fit, history

STABLE, WEAKER = history(60, 10), history(70, 20, activity=0.75)
BOTH = pd.concat([STABLE, WEAKER], ignore_index=True)


def test_a_weaker_catalyst_is_found_dated_and_explained(reactor_model):
    found = reactor_model.check(BOTH)
    conversion, (cause,) = found.outputs["conversion"], found.causes
    assert found.confirmed and conversion.confirmed and "that is confirmed" in found.notes[0]
    assert found.drifted and conversion.since == "2025-03-12" and conversion.results == 30
    assert conversion.offset == pytest.approx(-6.6, abs=0.6) and conversion.coverage < 0.4
    assert cause.parameter == "rate" and cause.value / cause.calibrated == pytest.approx(0.75, abs=0.03)
    assert present_offset(reactor_model, reactor_model.request(BOTH).rows)[0] == conversion.offset
    assert reactor_model.check([STABLE, WEAKER]).outputs == found.outputs


def test_a_stable_plant_with_one_typo_is_still_good(reactor_model):
    for row in (0, 5, 9):
        table = STABLE.copy()
        table.loc[row, "conversion"] *= 10
        found = reactor_model.check(table)
        assert found.conclusive and not found.drifted and "mistyped" in str(found)
        assert found.outputs["conversion"].rmse < 1
        assert not np.any(present_offset(reactor_model, reactor_model.request(table).rows))


@pytest.mark.parametrize(
    ("table", "count"), [(history(0, 60), 0), (pd.concat([history(0, 60), STABLE[:2]]), 2)]
)
def test_results_that_were_learnt_are_not_new(reactor_model, table, count):
    found = reactor_model.check(table)
    assert found.outputs["conversion"].results == count and not found.conclusive
    assert found.notes[0].startswith("Too few new results to tell")


def test_a_file_without_results_asks_for_the_other_file(reactor_model):
    unmeasured = reactor_model.check(history(60, 9).drop(columns="conversion"))
    assert "If the results are in another file" in unmeasured.notes[0]


def test_wider_scatter_is_drift_too(reactor_model):
    table = history(60, 20)
    table["conversion"] += 1.6 * (-1) ** np.arange(20)
    found = reactor_model.check(table)
    assert found.drifted and "scatter" in str(found) and found.outputs["conversion"].offset == 0
    assert found.confirmed


def test_it_names_the_input_that_left_the_domain(reactor_model):
    found = reactor_model.check(STABLE.assign(feed=20.0).drop(columns="conversion"))
    assert found.left_domain == {"feed": 10} and not found.drifted


def test_predict_says_so_and_can_follow_the_laboratory(reactor_model):
    assert not reactor_model.bias_gains.any()
    assert "contradicts" not in str(reactor_model.predict(STABLE).attrs["notes"])
    result = reactor_model.predict(BOTH, correct_bias=True)
    assert "contradicts the model: since 2025-03-12" in result.attrs["notes"][0]
    assert abs((result.conversion - BOTH.conversion)[13:].mean()) < 0.5
    assert result.conversion[:10].equals(reactor_model.predict(BOTH).conversion[:10])


def test_the_command_gives_its_verdict_as_a_status(reactor_model, tmp_path, capsys):
    reactor_model.save(tmp_path / "model")
    for table, status in ((STABLE, 0), (BOTH, 3)):
        table.to_csv(tmp_path / "new.csv", index=False)
        assert main(["check", str(tmp_path / "model"), str(tmp_path / "new.csv"), "--json"]) == status
        assert json.loads(capsys.readouterr().out)["drifted"] is bool(status)


def wandering(rng, count, kept):
    errors = rng.normal(size=count)
    for row in range(1, count):
        errors[row] = kept * errors[row - 1] + np.sqrt(1 - kept**2) * errors[row]
    return errors


def test_errors_that_follow_each_other_seldom_pass_for_a_shift():
    rng = np.random.default_rng(0)
    series = [wandering(rng, 160, 0.8) for _ in range(200)]
    assert np.mean([bool(find_shift(each[:60], each[60:])) for each in series]) <= 0.05


def test_a_step_of_two_deviations_soon_shows():
    series = np.random.default_rng(0).normal(size=(100, 90)) + 2 * (np.arange(90) >= 80)
    assert np.mean([bool(find_shift(each[:60], each[60:85], is_warning=True)) for each in series]) >= 0.85
    assert np.mean([bool(find_shift(each[:60], each[60:])) for each in series]) >= 0.9


@pytest.mark.parametrize("age", [7, 15, 29])
def test_a_step_of_any_age_shows_in_errors_that_follow_each_other(age):
    rng = np.random.default_rng(0)
    series = [wandering(rng, 100, 0.6) + 4 * (np.arange(100) >= 100 - age) for _ in range(40)]
    shifts = [find_shift(each[:60], each[60:]) for each in series]
    assert np.mean([bool(shift and abs(shift.start - (40 - age)) <= 1) for shift in shifts]) >= 0.9


def test_a_disturbance_that_is_over_is_no_shift():
    errors = np.random.default_rng(0).normal(size=100) + 10 * np.isin(np.arange(100), range(70, 95))
    assert find_shift(errors[:60], errors[60:95]).is_confirmed and not find_shift(errors[:60], errors[60:])


@pytest.mark.parametrize("kept", [0.0, 0.6])
def test_a_check_after_every_result_seldom_confirms_a_shift(kept):
    rng, alarmed, confirmed = np.random.default_rng(0), 0, 0
    for errors in (wandering(rng, 160, kept) for _ in range(30)):
        shifts = list(filter(None, (find_shift(errors[:60], errors[60:stop]) for stop in range(61, 161))))
        alarmed, confirmed = alarmed + bool(shifts), confirmed + any(each.is_confirmed for each in shifts)
    assert confirmed <= 1 < alarmed


def with_errors(model, errors):
    """New results that lie so many standard deviations from the predictions."""
    table = history(60, len(errors))
    predicted = model.predict(table)
    deviation = (predicted.conversion_high - predicted.conversion) / model.intervals.factor[0]
    return table.assign(conversion=predicted.conversion + errors * deviation)


def test_a_hint_of_drift_is_a_warning(reactor_model):
    found = reactor_model.check(with_errors(reactor_model, np.append((-1.0) ** np.arange(15), [1.05] * 5)))
    assert found.suspect and not found.drifted and "Check again soon" in str(found)


def test_a_small_step_is_confirmed_only_by_more_results(reactor_model, tmp_path, capsys):
    table = with_errors(reactor_model, np.append((-1.0) ** np.arange(16), [1.6] * 20))
    reactor_model.save(tmp_path / "model")
    command = ["check", str(tmp_path / "model"), str(tmp_path / "new.csv")]
    for count, status, words in ((21, 0, "not yet confirmed"), (36, 3, "that is confirmed")):
        table[:count].to_csv(tmp_path / "new.csv", index=False)
        assert main(command) == 3 and main([*command, "--confirmed"]) == status
        assert words in capsys.readouterr().out


def test_misses_that_come_in_spells_confirm_no_scatter(reactor_model):
    found = reactor_model.check(with_errors(reactor_model, np.repeat([1.8, 0, -1.8, 0], [7, 2, 7, 4])))
    assert found.drifted and "scatter" in str(found) and not found.confirmed


def test_only_errors_that_follow_each_other_are_expected_to_last():
    rng = np.random.default_rng(0)
    for kept, most in ((0.0, 1.03), (0.97, 0.7)):
        series = np.array([wandering(rng, 60, kept) for _ in range(60)])
        left = series[:, 50:] - np.array([[lasting_part(each[:50])] for each in series])
        assert left.std() < most * series[:, 50:].std()


def test_advice_names_the_last_row_of_a_table_without_times():
    table = history(0, 20).drop(columns="date")
    assert "That row is row 7." in fit(table).advise(table[:7]).basis
