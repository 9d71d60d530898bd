"""Targets, narrow bands and nearest points, on the toy reactor whose answers are known by hand.

There, rate = 2 feed + weather and impurity = 20 + 2 feed - heat. Every input starts at 5.
"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.cli import main
from simshot.errors import SimshotError
from simshot.operating.advice.targets import from_texts
from simshot.operating.advice.text import as_text
from tests.advice.toy import MOST, VARIABLES, Reactor, proposal_at, reactor

NOW = pd.DataFrame({"t": np.arange(12), "feed": 5.0, "heat": 5.0, "weather": 5.0, "flow": 10.0})


def reached(predictor, targets):
    advice = simshot.advise(predictor, NOW, targets)
    (proposal,) = advice.proposals
    values = {value.name: value for value in proposal.moves + proposal.readings + proposal.outputs}
    return proposal, values, as_text(advice)


def proposed(values, *names):
    return [values[name].proposed for name in names]


@pytest.mark.parametrize("kind", ["steady", "dynamic"])
def test_targets_are_hit_however_wide_the_range_and_beyond_the_largest_move(kind):
    predictor = reactor(MOST, kind, error=0.5)
    proposal, values, text = reached(predictor, {"rate": 17, "impurity": 24})
    assert (proposal.status, proposal.targets) == ("move", {"rate": 17, "impurity": 24})
    assert proposed(values, "feed", "heat", "rate", "impurity") == pytest.approx([6, 8, 17, 24], abs=1e-3)
    width = 0.5 * predictor.intervals.factor[0]
    assert values["rate"].proposed_high == pytest.approx(17 + width, abs=1e-3)
    # The feed alone must make up for an error in the rate, and the heat for both errors.
    assert values["feed"].proposed_high == pytest.approx(6 + width / 2, abs=0.01)
    assert values["heat"].proposed_low == pytest.approx(8 - width * 2**0.5, abs=0.01)
    assert "The move of heat exceeds advice.largest_move" in text


@pytest.mark.parametrize(
    ("targets", "feed", "heat"),
    [
        ({"impurity": 27.5}, 6, 4.5),  # the shortest move
        ({"impurity": 27, "heat": "now"}, 6, 5),
        ({"rate": 17, "impurity": "now"}, 6, 7),
        ({"rate": 15, "weather": 3}, 6, 5),
        ({"flow": 12}, 6, 5),
        ({"feed": 6}, 6, 5),
    ],
)
def test_any_variable_can_have_a_target_and_the_rest_move_least(targets, feed, heat):
    proposal, values, _ = reached(reactor(), targets)
    assert proposal.status == "move"
    assert proposed(values, "feed", "heat") == pytest.approx([feed, heat], abs=0.05)


def test_targets_that_are_met_need_no_move():
    proposal, values, _ = reached(reactor(), {"rate": 15})
    assert (proposal.status, values["feed"].change) == ("do not move", 0)


def test_an_unreachable_target_gets_the_nearest_point_and_its_miss():
    proposal, values, text = reached(reactor(error=0.1), {"rate": 40, "impurity": 33})
    assert proposal.status == "no feasible point"
    assert proposed(values, "feed", "heat") == pytest.approx([10, 7], abs=0.02)
    assert proposal.misses == pytest.approx({"rate": -15}, abs=0.01)
    assert "15 t/h too low" in text and "feed at its upper limit" in text


def test_an_input_beyond_its_limits_is_sent_to_predict():
    proposal, _, _ = reached(reactor(), {"feed": 12})
    assert proposal.status == "no feasible point"
    assert "use `simshot predict`, or widen the `limits` of feed (0 to 10)" in proposal.summary
    assert "predict" not in reached(reactor(), {"rate": 40})[0].summary


def test_a_set_point_that_the_targets_do_not_need_stays_exactly():
    _, values, _ = reached(reactor(), {"rate": 17})
    assert (values["feed"].proposed, values["heat"].change) == (pytest.approx(6, abs=1e-3), 0)


def test_a_readings_limit_is_not_broken_for_a_target():
    limited = VARIABLES | {"flow": {"role": "reading", "limits": [0, 12]}}
    proposal, values, _ = reached(reactor(variables=limited), {"rate": 20})
    assert proposal.status == "no feasible point"
    assert 11.9 < values["flow"].proposed <= 12


@pytest.mark.parametrize("targets", [{"impurity": 22, "feed": "now"}, {"heat": 8}])
def test_an_unbacked_target_is_a_trial_that_says_where_it_leads(targets):
    untested = VARIABLES | {"heat": {"role": "manipulated", "limits": [0, 10]}}  # the simulator disagrees
    proposal, values, _ = reached(reactor(variables=untested), targets)
    assert (proposal.status, values["heat"].change) == ("trial", pytest.approx(0.5))
    assert np.isnan([values["impurity"].proposed, values["impurity"].proposed_low]).all()
    assert proposal.destination[1].proposed == pytest.approx(8, abs=0.01)


def test_a_column_of_predictions_follows_a_move_and_backs_none():
    class Copy(simshot.Simulator):
        inputs, results = ("flow",), ("rate", "impurity")

        def steady(self, inputs, parameters):
            return dict.fromkeys(self.results, inputs["flow"])

    untested = VARIABLES | {"feed": {"role": "manipulated", "limits": [0, 10]}}
    untested["flow"] = {"role": "disturbance", "predicts": "rate"}
    untested["weather"] = {"role": "disturbance", "predicts": "impurity"}
    proposal, _, _ = reached(reactor(variables=untested, simulator=Copy()), {"rate": 17})
    assert proposal.status == "trial"
    assert proposal.destination[0].proposed == pytest.approx(6, abs=0.1)


def test_without_a_manipulated_variable_every_input_may_move_and_that_is_said():
    drafted = VARIABLES | dict.fromkeys(("feed", "heat"), VARIABLES["weather"])
    _, values, text = reached(reactor(variables=drafted), {"rate": 17.5})
    assert proposed(values, "feed", "weather") == pytest.approx([6, 5.5], abs=0.2)
    assert values["rate"].proposed == pytest.approx(17.5, abs=1e-3)
    assert "No variable has the role manipulated" in text


def test_a_curves_time_can_be_given_with_the_targets():
    wanted = 17 * (1 - np.exp(-1))
    proposal, values, _ = reached(reactor(kind="curve", simulator=None), {"rate": wanted, "t": 10})
    assert proposal.goal.endswith("at 10 min")
    assert values["feed"].proposed == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize(
    ("text", "value"),
    [("rate_tph=17,5", 17.5), ("rate=1.234", 1.234), ("Rate a=b (t/h)=17", 17), (" RATE A=B = −2 ", -2)],
)
def test_names_and_numbers_are_read_as_users_write_them(text, value):
    variables = {name.replace("rate", "rate_tph"): each for name, each in VARIABLES.items()}
    variables["rate_tph"] = variables["rate_tph"] | {"tag": "Rate a=b (t/h)"}
    predictor = reactor(variables=variables, simulator=None)
    assert reached(predictor, from_texts([text]))[0].targets == {"rate_tph": value}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["rate"], "Write NAME=VALUE"),
        *(([bound], "advice.problems") for bound in ("rate<17", "rate<=17", "rate=>17", "rate ≥ 17")),
        (["rat=1"], "Did you mean 'rate'"),
        (["rate=1,234"], "may be 1.234 or 1234"),
        (["rate=nan"], "Give a number"),
        (["rate=1e999"], "Give a number"),
        (["rate=17 kg/h"], "without the unit"),
        (["rate=1", "rate=2"], "two targets"),
        (["rate=1", "Rate=2"], "two targets"),
    ],
)
def test_bad_targets_are_refused(texts, message):
    with pytest.raises(SimshotError, match=message):
        reached(reactor(), from_texts(texts))


@pytest.mark.parametrize(("low", "high", "expected"), [(26, 27, 26.6), (26, 26, 26), (30.8, 31.8, 31)])
def test_a_band_narrower_than_the_range_is_hit_in_its_middle_or_wherever_it_can_be(low, high, expected):
    band = {"constraints": {"impurity": {"at_least": low, "at_most": high}}}
    proposal, values = proposal_at(reactor(MOST | band, error=1.0))
    assert proposal.status == "move"
    assert values["impurity"].proposed == pytest.approx(expected, abs=0.2 if low > 30 else 0.11)
    assert "The band for impurity is narrower than the model's range" in proposal.summary


def test_an_infeasible_problem_gets_the_nearest_point_and_its_miss():
    predictor = reactor(MOST | {"constraints": {"impurity": {"at_most": 15}}}, error=0.2)
    proposal, values = proposal_at(predictor)
    assert proposal.status == "no feasible point"
    assert proposed(values, "feed", "heat", "impurity") == pytest.approx([3, 7, 19], abs=0.01)
    assert proposal.misses == pytest.approx({"impurity": 4 + 0.2 * predictor.intervals.factor[1]}, abs=0.02)


def test_a_set_point_far_out_of_range_comes_back_as_far_as_it_may():
    proposal, values = proposal_at(reactor(MOST), feed=13)
    assert (proposal.status, values["feed"].proposed) == ("no feasible point", 11)


class Batch(Reactor):
    def steady(self, inputs, parameters):
        return dict.fromkeys(self.results, np.nan)

    def transient(self, inputs, time, parameters, start):
        return dict.fromkeys(self.results, inputs["feed"].cumsum(axis=1))


@pytest.mark.parametrize("targets", [None, {"rate": 17}])
def test_a_process_that_never_settles_is_told_so(targets):
    predictor = replace(reactor(MOST, "dynamic"), simulator=Batch())
    proposal, values, text = reached(predictor, targets)
    assert (proposal.status, values["feed"].change) == ("do not move", 0)
    assert np.isnan(values["rate"].current)
    assert "no settled state" in proposal.summary and "Sensitivities" not in text


def test_the_command_reaches_a_target_with_a_model_that_has_no_problem(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"Steam flow (t/h)": rng.uniform(2, 8, 30)})
    table["Top purity (%)"] = 80 + 2 * table["Steam flow (t/h)"] + rng.normal(0, 0.4, 30)
    table.to_csv(tmp_path / "log.csv", index=False)
    settings = {"workers.count": 1, "model": "ridge", "process.variables.Steam flow (t/h).tested": True}
    simshot.fit(table, "Top purity (%)", settings=settings).save(tmp_path / "model")
    files = [str(tmp_path / name) for name in ("model", "log.csv")]
    assert main(["advise", *files, "--json", "--target", "Top purity=90,5"]) == 0
    (proposal,) = json.loads(capsys.readouterr().out)["proposals"]
    assert proposal["moves"][0]["proposed"] == pytest.approx(5.25, abs=0.1)
