"""A plant that is off specification. In the toy reactor, impurity = 20 + 2 feed - heat, and is now 25."""

import pytest

from tests.advice.toy import MOST, VARIABLES, least_heat, proposal_at, reactor


def test_steps_reach_what_the_largest_move_cannot_and_give_up_nothing_that_holds():
    predictor = reactor(least_heat(21.5))
    step, values = proposal_at(predictor)
    assert (step.status, step.first_step) == ("no feasible point", True)
    assert step.stops == ["heat at its largest move up", "feed no lower than now"]
    for words in ("one step of advice.largest_move (20%", "What stops it: heat", "make this step"):
        assert words in step.summary
    assert (values["feed"].change, values["heat"].change) == (0, pytest.approx(2, abs=0.01))

    last, values = proposal_at(predictor, heat=values["heat"].proposed)
    assert (last.status, values["impurity"].proposed) == ("move", pytest.approx(21.5, abs=0.02))


def test_no_step_is_advised_towards_what_no_steps_can_reach():
    proposal, _ = proposal_at(reactor(least_heat(1)))
    assert (proposal.status, proposal.first_step) == ("no feasible point", False)
    assert "more steps would not do it" in proposal.summary and "make this step" not in proposal.summary


@pytest.mark.parametrize("most", [21.5, 28])
def test_from_far_beyond_a_limit_steps_may_reach_it_but_none_is_advised_outside_the_domain(most):
    proposal, _ = proposal_at(reactor(least_heat(most)), heat=-3)
    assert (proposal.domain, proposal.first_step) == ("outside", False)
    assert "out of range" in proposal.summary and "several can" in proposal.summary
    assert "make this step" not in proposal.summary


def test_a_limit_that_stops_it_is_named():
    proposal, _ = proposal_at(reactor(least_heat(15) | {"free": ["heat"]}), heat=9)
    assert proposal.stops[0] == "heat at its upper limit" and "steps" not in proposal.summary


def test_a_step_that_only_logged_data_backs_is_not_advised():
    untested = VARIABLES | {"heat": {"role": "manipulated", "limits": [0, 10]}}  # the simulator disagrees
    proposal, _ = proposal_at(reactor(least_heat(21.5), variables=untested))
    assert not proposal.first_step and "make this step" not in proposal.summary
    assert "several can" in proposal.summary and "try a small step first" in proposal.summary


def test_a_move_at_a_loss_names_the_constraint_that_calls_for_it_and_leaves_the_feed_alone():
    proposal, values = proposal_at(reactor(least_heat(24)))
    assert (values["feed"].change, values["heat"].change) == (0, pytest.approx(1, abs=0.02))
    assert proposal.broken_now == ["impurity no higher than 24 %"]
    assert "may break a constraint: impurity no higher than 24 %." in proposal.summary
    assert not proposal_at(reactor(least_heat(26)))[0].broken_now


def test_a_slight_move_that_is_needed_is_made():
    proposal, values = proposal_at(reactor(MOST), feed=9.97)
    assert (proposal.status, values["feed"].proposed, values["heat"].change) == ("move", 10, 0)
