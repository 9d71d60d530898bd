"""Advice starts from what the plant does now, if the file's own results show the model to be off."""

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.operating.advice.text import as_text


def log(count, seed, loss=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"steam": rng.uniform(40, 60, count), "feed": rng.uniform(4, 6, count)})
    table.loc[count - 1] = 50.0, 5.0
    table["conversion"] = 30 + 0.5 * table["steam"] - table["feed"] - loss + rng.normal(0, 0.4, count)
    return table


@pytest.fixture(scope="module")
def model():
    steam = {"role": "manipulated", "limits": [30, 70], "tested": True}
    settings = {"process.variables.steam": steam, "workers.count": 1, "model": "ridge"}
    return simshot.fit(log(50, 0), "conversion", settings=settings)


@pytest.mark.parametrize("loss", [0.0, 4.0])
def test_the_present_value_and_the_set_points_follow_the_results(model, loss):
    advice = model.advise(log(20, 1, loss), targets={"conversion": 48})
    (proposal,) = advice.proposals
    assert proposal.outputs[0].current == pytest.approx(50 - loss, abs=0.3)
    assert proposal.moves[0].proposed == pytest.approx(46 + 2 * loss, abs=0.6)
    assert advice.drifted == ("contradict the model" in advice.basis) == bool(loss)
    assert ("The plant has drifted" in as_text(advice)) == bool(loss)


def test_one_mistyped_result_shifts_nothing(model):
    table = log(20, 1)
    table.loc[19, "conversion"] = 5.0
    advice = model.advise(table, targets={"conversion": 48})
    assert not advice.drifted
    assert advice.proposals[0].outputs[0].current == pytest.approx(50, abs=0.3)
