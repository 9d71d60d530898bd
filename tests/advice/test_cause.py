"""Logged data alone cannot show cause."""

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.operating.advice.advise import advise


def log(confounded):
    """Steam raises the purity. If `confounded`, it is raised against an upset that nobody logs."""
    rng = np.random.default_rng(0)
    upset, feed, whim = rng.normal(size=(3, 60))
    steam = 50 + 4 * (upset + 0.2 * whim if confounded else whim)
    purity = 90 + 0.2 * (steam - 50) - 2 * upset * confounded + 0.5 * feed + rng.normal(0, 0.1, 60)
    table = pd.DataFrame({"steam": steam, "feed": feed, "purity": purity})
    table.loc[59, ["steam", "feed", "purity"]] = 50.0, 0.0, 90.0
    return table


class Column(simshot.Simulator):
    inputs, results = ("steam", "feed"), ("purity",)

    def steady(self, inputs, parameters):
        return {"purity": 89 + 0.25 * (inputs["steam"] - 50) + 0.4 * inputs["feed"]}


def proposal(table, simulator=None, **steam):
    settings = {
        "process.variables.steam": {"role": "manipulated", "limits": [35, 65], **steam},
        "advice.problems": {"best": {"objective": "purity", "direction": "maximise"}},
        "workers.count": 1,
    }
    model = simshot.fit(table, "purity", simulator, settings=settings)
    (found,) = advise(model, table).proposals
    return found, model


def test_a_log_alone_gives_a_small_trial_that_promises_nothing():
    found, _ = proposal(log(confounded=True))
    assert found.status == "trial"
    assert 0 < abs(found.moves[0].change) <= 1.5 + 1e-9
    assert np.isnan([found.outputs[0].change, found.outputs[0].low]).all()


@pytest.mark.parametrize("backing", [{"simulator": Column()}, {"raises": ["purity"]}, {"tested": True}])
def test_a_backed_direction_gives_a_move(backing):
    found, _ = proposal(log(confounded=False), **backing)
    assert found.status == "move"
    assert found.outputs[0].change == pytest.approx(0.2 * found.moves[0].change, rel=0.15)
    assert found.moves[0].change > 0


@pytest.mark.parametrize("backing", [{"simulator": Column()}, {"raises": ["purity"]}])
def test_a_log_that_contradicts_what_is_known_never_gives_a_move_the_wrong_way(backing):
    found, _ = proposal(log(confounded=True), **backing)
    assert found.status != "move" or found.moves[0].change > 0


def test_a_declared_sign_constrains_the_fit():
    steps = pd.DataFrame({"steam": [46.0, 54.0], "feed": 0.0})
    free, bound = (
        proposal(log(confounded=True), **sign)[1].predict(steps)["purity"].diff().iloc[-1]
        for sign in ({}, {"raises": ["purity"]})
    )
    assert free < -1 and bound > -0.05
