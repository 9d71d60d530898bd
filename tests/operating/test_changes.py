"""A catalyst's life: it fails, is seen to at one operating point, and is replaced."""

import numpy as np
import pandas as pd
import pytest

from simshot import SimshotError
from tests.operating.reactor import Reactor, fit, history, judged


def test_a_step_down_and_one_back_are_both_found():
    life = [history(0, 50), history(50, 20, activity=0.75), history(70, 15)]
    model = fit(life[0], Reactor(), "residual")
    for learnt in (model.update(life[1]).update(life[2]), fit(pd.concat(life), Reactor(), "residual")):
        error, coverage, width = judged(learnt, history(100, 200))
        assert error < 0.7 and coverage > 0.8 and width < 3


def test_a_parameter_carries_a_change_that_was_seen_at_one_point():
    model = fit(history(0, 60), Reactor(), "residual")
    damkoehler, noise = 0.75 * 1.1 * np.exp(0.045 * 13) * 5 / 3.2, np.random.default_rng(0).normal(0, 0.5, 15)
    held = history(60, 15).assign(
        temperature=88.0, feed=3.2, conversion=100 * damkoehler / (1 + damkoehler) + noise
    )
    later = history(100, 200, activity=0.75)
    updated = model.update(held)
    assert (updated.predict(later)["conversion"] - later["conversion"]).mean() == pytest.approx(0, abs=0.7)
    assert judged(updated, later)[1] > 0.8


@pytest.mark.parametrize(("column", "factor"), [("conversion", 0.01), ("feed", 1000)])
def test_results_in_another_unit_are_neither_drift_nor_learnt(reactor_model, column, factor):
    slipped = history(60, 10).assign(**{column: lambda rows: factor * rows[column]})
    found = reactor_model.check(slipped)
    assert not (found.drifted or found.conclusive) and f"{column} is about" in str(found)
    with pytest.raises(SimshotError, match="Check its unit"):
        reactor_model.update(slipped)


def test_results_from_before_a_known_step_are_no_drift(reactor_model):
    assert not reactor_model.update(history(70, 15, activity=0.75)).check(history(60, 8)).drifted
