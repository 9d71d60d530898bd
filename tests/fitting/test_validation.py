from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from simshot import SimshotError
from simshot.fitting.candidates import Entry
from simshot.fitting.combining import combined
from simshot.fitting.learning_curve import gain_from_doubling, learning_curve
from simshot.fitting.split import folds
from simshot.fitting.validation import Comparison
from simshot.models.base import PHYSICS_ODDS, Context, Model
from simshot.models.physics import Calibrated
from simshot.models.ridge import Ridge
from simshot.runtime.progress import Progress
from simshot.runtime.workers import InProcess
from simshot.screening.screen import Screen


@dataclass(frozen=True)
class Diverging(Ridge):
    def fit(self, train, choice):
        raise FloatingPointError("it diverged")


@dataclass(frozen=True)
class Mute(Model):
    def predict(self, rows):
        raise np.linalg.LinAlgError("it is singular")


@dataclass(frozen=True)
class FailingLate(Ridge):
    def fit(self, train, choice):
        return Mute(self.context.process)


def compare(tank_log, rows=None, **candidates):
    process, simulator, log = tank_log
    context = Context(process, 0, simulator, calibration_starts=1)
    entries = {name: Entry(candidate(context)) for name, candidate in candidates.items()}
    return Comparison.run(
        Screen(process, False), entries, rows or log, folds(process, log, 3), InProcess(), Progress()
    )


def test_the_labels_of_a_fold_never_reach_its_predictions(tank_log):
    rows, clean = tank_log[2], compare(tank_log, ridge=Ridge, calibrated=Calibrated)
    held = clean.fold == 1
    corrupt = compare(
        tank_log, replace(rows, y=rows.y + 3 * held[:, None]), ridge=Ridge, calibrated=Calibrated
    )
    for name, result in clean.results.items():
        assert_array_equal(corrupt.results[name].held_out[held], result.held_out[held])
        assert not np.allclose(
            corrupt.results[name].held_out[clean.fold == 0], result.held_out[clean.fold == 0]
        )


def test_a_candidate_that_breaks_down_drops_out_with_its_reason(tank_log):
    comparison = compare(tank_log, ridge=Ridge, bad=Diverging)
    assert comparison.eligible(["bad", "ridge"]) == ["ridge"]
    with pytest.raises(SimshotError, match="bad: it diverged"):
        comparison.eligible(["bad"])


def test_a_model_that_breaks_down_in_predicting_takes_no_other_with_it(tank_log):
    comparison = compare(tank_log, ridge=Ridge, bad=FailingLate, calibrated=Calibrated)
    assert comparison.failures == {"bad": "it is singular"}
    assert list(comparison.results) == ["ridge", "calibrated"]


@pytest.fixture
def rivals(tank_log):
    """A comparison of models with independent errors of the given sizes."""

    def build(**errors):
        comparison, rng = compare(tank_log, ridge=Ridge), np.random.default_rng(0)
        for name, error in errors.items():
            held_out = rng.normal(tank_log[2].y, error)
            comparison.results[name] = replace(comparison.results["ridge"], held_out=held_out)
        return comparison

    return build


def test_models_with_independent_errors_are_averaged_and_a_poor_one_is_left_out(rivals):
    comparison = rivals(a=0.1, b=0.1, poor=0.5)
    comparison.results["average"] = combined(comparison, {"a": 1, "b": 1, "poor": 1})
    assert list(comparison.results["average"].model.members) == ["a", "b"]
    assert comparison.loss("average") < 0.85 * min(comparison.loss("a"), comparison.loss("b"))


@pytest.mark.parametrize(("error", "leads"), [(0.11, True), (0.4, False)])
def test_physics_leads_unless_the_data_clearly_refutes_it(rivals, error, leads):
    model = combined(rivals(physics=error, plain=0.1), {"physics": PHYSICS_ODDS, "plain": 1}).model
    weights = dict(zip(model.members, model.weights[:, 0], strict=True))
    assert (weights.get("physics", 0) > 0.8) if leads else (weights["plain"] > 0.8)


def test_the_learning_curve_falls_with_more_labels(tank_log):
    process, _, rows = tank_log
    entries = {"ridge": Entry(Ridge(Context(process)))}
    points = learning_curve(
        Screen(process, False), entries, rows, folds(process, rows, 3), 3, InProcess(), Progress()
    )
    rmse = {n: [p["rmse"] for p in points if p["labels"] == n] for n in (10, 78)}
    assert len(set(rmse[10])) == 3 and np.median(rmse[78]) < np.median(rmse[10])


def test_the_gain_from_doubling_follows_the_power_law():
    points = [{"model": "m", "output": "y", "labels": n, "rmse": n**-0.5} for n in (10, 20, 40, 80)]
    assert gain_from_doubling(points, "m", "y") == pytest.approx(1 - 0.5**0.5)
