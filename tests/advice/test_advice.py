"""Advice on a toy reactor whose best set-points are known by hand."""

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.models.physics import SimulatorModel
from simshot.operating.advice.advise import advise, advise_rows
from simshot.operating.advice.text import as_text
from simshot.predictor.domain import Domain
from simshot.predictor.region import Region
from simshot.runtime.files import json_text
from tests.advice.toy import CLEAN, MOST, VARIABLES, Reactor, advice_at, proposal_at, reactor


def test_finds_the_optimum_and_names_what_binds():
    proposal, values = proposal_at(reactor(CLEAN))
    assert proposal.status == "move"
    assert [move.name for move in proposal.moves] == ["feed", "heat"]
    assert values["heat"].proposed == pytest.approx(7, abs=0.01)
    assert values["feed"].proposed == pytest.approx(6, abs=0.01)
    assert values["flow"].change == pytest.approx(2, abs=0.02)
    assert values["rate"].change == pytest.approx(2, abs=0.02)
    assert proposal.binding == ["impurity no higher than now", "heat at its largest move up"]


def test_what_does_not_matter_stays_and_limits_hold():
    proposal, values = proposal_at(reactor(MOST), feed=9.5)
    assert values["feed"].proposed == 10
    assert values["heat"].change == pytest.approx(0, abs=0.05)
    assert "feed at its upper limit" in proposal.binding


def test_a_disturbance_moves_only_when_listed():
    proposal, values = proposal_at(reactor(MOST | {"free": ["weather"], "largest_move": 0.1}))
    assert [move.name for move in proposal.moves] == ["weather"]
    assert values["weather"].proposed == pytest.approx(6)


@pytest.mark.parametrize("doubt", [{"error": 0.2}, {"tilt": 0.1}])
def test_a_constraint_holds_at_its_pessimistic_end(doubt):
    _, values = proposal_at(reactor(CLEAN, **doubt))
    assert -0.03 < values["impurity"].high <= 0
    assert values["impurity"].change < -0.1
    assert values["feed"].proposed < 5.95


def test_a_number_is_met_with_the_whole_error_to_spare_even_at_a_loss():
    predictor = reactor(MOST | {"constraints": {"impurity": {"at_most": 22}}}, error=0.2)
    proposal, values = proposal_at(predictor)
    assert values["impurity"].proposed == pytest.approx(22 - 0.2 * predictor.intervals.factor[1], abs=0.02)
    assert proposal.status == "move"
    assert values["rate"].change < 0


def test_an_input_can_be_the_objective_and_a_reading_keeps_its_limits():
    saving = {"objective": "heat", "direction": "minimise", "constraints": {"impurity": {"at_most": "now"}}}
    limited = VARIABLES | {"flow": {"role": "reading", "limits": [9, 20]}}
    proposal, values = proposal_at(reactor(saving, variables=limited))
    assert values["heat"].proposed == pytest.approx(4, abs=0.02)
    assert "flow within its lower limit" in proposal.binding


@pytest.mark.parametrize(("feed", "error"), [(10.0, 1e-6), (10.05, 1e-6), (5.0, 30.0)])
def test_do_not_move_at_the_optimum_or_when_the_gain_is_in_doubt(feed, error):
    proposal, values = proposal_at(reactor(MOST, error=error), feed=feed)
    assert proposal.status == "do not move"
    assert all(value.change == 0 for value in values.values())


@pytest.mark.parametrize(
    ("problem", "where", "unmet"),
    [
        (MOST | {"constraints": {"impurity": {"at_most": 1}}}, {}, "impurity no higher than 1 %"),
        (MOST, {"feed": 13}, "feed within its limits"),
        (MOST, {"weather": 15}, "the domain"),
    ],
)
def test_no_feasible_point_says_what_is_not_met(problem, where, unmet):
    advice = advice_at(reactor(problem), **where)
    assert advice.proposals[0].status == "no feasible point"
    assert advice.proposals[0].binding[0].startswith(unmet)
    assert "No feasible point" in as_text(advice)


def test_the_domain_is_never_left_and_leaning_on_the_simulator_is_said():
    predictor = reactor(MOST | {"largest_move": 1})
    far, _ = proposal_at(predictor)
    assert far.domain == "simulator"
    assert "leans on the simulator alone" in far.summary
    near, values = proposal_at(replace(predictor, domain=Domain(predictor.domain.plant)))
    assert near.domain == "plant"
    assert 6.8 < values["feed"].proposed < 7.5


def test_points_where_the_model_fails_are_never_advised():
    _, values = proposal_at(reactor(MOST, fails_above=6.0))
    assert 5.8 < values["feed"].proposed <= 6
    advice = advice_at(reactor(MOST, fails_above=4.0))
    assert advice.proposals[0].status == "no feasible point"
    assert "cannot compute" in advice.notes[0]
    assert json.loads(json_text(asdict(advice)))["sensitivities"][0]["slope"] is None


def test_without_a_simulator_readings_follow_by_regression():
    advice = advice_at(reactor(MOST, simulator=None))
    assert advice.proposals[0].readings[0].change == pytest.approx(4, abs=0.03)
    assert "linear regression" in advice.notes[0]
    assert all(np.isnan(each.simulator) and not each.disagree for each in advice.sensitivities)


def test_readings_follow_the_calibrated_simulator():
    predictor = reactor(MOST)
    calibrated = SimulatorModel(predictor.process, Reactor(), {"gain": {"value": 3.0}})
    _, values = proposal_at(
        replace(predictor, model=replace(predictor.model, model=calibrated, fold_models=[]))
    )
    assert (values["flow"].current, values["flow"].change) == pytest.approx((10, 6))


def test_a_transient_is_not_mistaken_for_the_settled_state():
    predictor = reactor(MOST, kind="dynamic")
    feed = np.where(np.arange(60) < 58, 7.0, 4.0)
    flow = Reactor().run({"feed": feed, "heat": 5, "weather": 5}, np.arange(60)).values["flow"][0] + 0.5
    rows = Rows.of(predictor.process, np.column_stack([feed, np.full((60, 2), 5), flow]))
    assert flow[-1] > 12
    assert advise_rows(predictor, rows).proposals[0].readings[0].current == pytest.approx(8.5)


def test_a_curve_is_judged_at_the_set_time():
    predictor = reactor(MOST | {"time": 10, "largest_move": 0.1}, kind="curve", simulator=None)
    proposal, values = proposal_at(predictor, time=1800)
    assert proposal.goal == "maximise rate at 10 min"
    assert values["rate"].current == pytest.approx(15 * (1 - np.exp(-1)))
    assert values["feed"].proposed == pytest.approx(6)


@pytest.mark.parametrize("feed", [5.0, 10.0])
def test_sensitivities_let_readings_follow_and_flag_opposite_signs(feed):
    advice = advice_at(reactor(), feed=feed)
    found = {(each.output, each.input): each for each in advice.sensitivities}
    assert (found["rate", "feed"].slope, found["rate", "feed"].simulator) == pytest.approx((2, 2))
    assert found["rate", "flow"].slope == pytest.approx(1)
    assert (found["impurity", "heat"].slope, found["impurity", "heat"].unit) == (
        pytest.approx(-1),
        "% per kW",
    )
    assert [pair for pair, each in found.items() if each.disagree] == [("impurity", "heat")]
    assert as_text(advice).count("SIGNS DISAGREE") == 1
    assert not advice.proposals
    assert "advice: {problems:" in as_text(advice)


@pytest.mark.parametrize("times", [[1, 2, 3], ["2024-05-01T10:00", "2024-05-01T11:00", "2024-05-01T12:00"]])
@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_row_is_used_or_refused(times, order):
    table = pd.DataFrame({"t": times, "feed": [4, 5, 6], "heat": 5.0, "weather": 5, "flow": [8, 10, 12]})
    assert advise(reactor(MOST), table[::order]).proposals[0].moves[0].current == 6
    table.loc[2, "heat"] = np.nan
    with pytest.raises(SimshotError, match="latest row"):
        advise(reactor(MOST), table[::order])


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (MOST | {"objective": "rat"}, "Did you mean 'rate'"),
        (MOST | {"constraints": {"impurty": {"at_most": 1}}}, "Did you mean 'impurity'"),
        (MOST | {"constraints": {"impurity": {}}}, "give at_least or at_most"),
        (MOST | {"constraints": {"impurity": {"at_least": 2, "at_most": 1}}}, "is above at_most"),
        (MOST | {"free": ["flow"]}, "its role is reading"),
        (MOST | {"free": []}, "nothing to move"),
        (MOST | {"time": 5}, "is for curves"),
        (MOST | {"largest_move": 20}, "largest_move"),
    ],
)
def test_bad_settings_are_refused_by_name(problem, message):
    with pytest.raises(SimshotError, match=message):
        advice_at(reactor(problem))


def test_an_input_that_never_varied_is_not_moved():
    free = np.random.default_rng(0).uniform([3, 5, 3], [7, 5, 7], (400, 3))
    domain = Domain(Region.around(np.column_stack([free, 2 * free[:, 0]])))
    proposal, values = proposal_at(reactor(MOST | {"largest_move": 0.1}, domain=domain))
    assert (values["feed"].change, values["heat"].change) == (pytest.approx(1), 0)
    assert "heat at the only value that the model knows" in proposal.binding
