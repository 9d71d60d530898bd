from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from simshot.data.rows import Rows
from simshot.fitting.metrics import output_scores
from simshot.models.base import Context
from simshot.models.loss import loss
from simshot.models.naive import Mean
from simshot.models.validated import ValidatedModel
from simshot.predictor.bias import best_gains, running_bias
from simshot.predictor.domain import Domain
from simshot.predictor.intervals import Intervals, interval_scores
from simshot.predictor.region import Region
from simshot.process import Process


def made_up(y, dead_time_s=0):
    variables = {"u": {"role": "manipulated"}, "y": {"role": "output", "dead_time_s": dead_time_s}}
    process = Process.parse({"name": "made_up", "kind": "steady", "variables": variables}, "process")
    return process, Rows.of(process, np.zeros((len(y), 1)), np.array(y, float)[:, None])


def test_scores_by_hand():
    measured, predicted = np.array([1, 3, np.nan, 5, 2.0]), np.array([2, 3, 9, 2, np.nan])
    expected = {"r2": -0.25, "mse": 10 / 3, "mae": 4 / 3, "rmse": (10 / 3) ** 0.5, "rows": 3, "failed": 1}
    expected |= {"mean_run_rmse": (0.5**0.5 + 3) / 2, "aad": 55}
    assert output_scores(measured, predicted, np.array([0, 0, 0, 1, 1])) == pytest.approx(expected)
    found = interval_scores(np.array([0.0, 2.0]), np.full(2, -1.0), np.ones(2))
    assert found == pytest.approx({"coverage": 0.5, "width": 2, "interval_score": 12})


def test_failing_on_the_hard_rows_is_no_way_to_win():
    process, rows = made_up([0, 1, 2, 10])
    assert loss(process, rows, np.array([[0], [1], [2], [np.nan]])) > loss(process, rows, rows.y + 0.5)


def half_widths(measured, held_out, predicted):
    """At the `predicted` values, of a model that states no doubt of its own."""
    process, rows = made_up(measured)
    model = ValidatedModel.of(Mean(Context(process)).fit(rows, {}), [], rows, held_out[:, None])
    intervals = Intervals.fit(rows, held_out[:, None], model.about(held_out[:, None], []).variance, False)
    return intervals.factor * np.sqrt(intervals.widened(model.about(predicted[:, None], [])).variance[:, 0])


def test_a_model_that_is_too_sure_is_corrected_and_one_wild_error_is_not_heeded():
    errors = np.random.default_rng(0).normal(size=200)
    honest, too_sure, with_wild = (
        Intervals.fit(made_up(each)[1], np.zeros((200, 1)), np.ones((200, 1)), True).inflation[0]
        for each in (errors, 3 * errors, np.append(errors[1:], 100))
    )
    assert honest < 1.1 and with_wild < 1.2 and too_sure > 2.5


def test_intervals_cover_new_rows_when_errors_are_correlated_in_time():
    covered = []
    for seed in range(200):
        errors = lfilter([1], [1, -0.95], np.random.default_rng(seed).normal(size=400))[100:]
        covered.append(np.mean(np.abs(errors[200:]) <= half_widths(errors[:100], np.zeros(100), np.zeros(1))))
    assert 0.85 < np.mean(covered) < 0.95


def test_intervals_cover_new_curves_when_each_has_an_offset_that_the_model_underrates():
    rng, size, covered = np.random.default_rng(0), np.tile(np.linspace(0.1, 1, 10), 12)[:, None], []
    run, stated = np.arange(12).repeat(10), (size / 2) ** 2
    for _ in range(200):
        seen, new = (rng.normal(size=(2, 12, 1))[:, run] + rng.normal(0, 0.2, (2, 120, 1))) * size
        rows = replace(made_up(seen[:, 0])[1], run=run)
        intervals = Intervals.fit(rows, 0 * seen, stated, is_own=True, whole_runs=True)
        covered.append(np.mean(np.abs(new) <= intervals.factor * np.sqrt(intervals.widened_variance(stated))))
    assert 0.87 < np.mean(covered) < 0.95


def test_intervals_grow_with_the_value_when_errors_do():
    rng = np.random.default_rng(0)
    true = rng.uniform(1, 20, 400)
    found = half_widths(true * rng.normal(1, 0.1, 400), true, np.array([3.0, 18.0]))
    assert_allclose(found, [0.49, 2.96], rtol=0.2)


def test_the_domain_allows_for_correlated_inputs():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 300)
    domain = Domain(
        Region.around(np.column_stack([a, a + rng.normal(0, 0.02, 300)])), np.array([[-1, -1], [2, 2]])
    )
    points = np.array([[0.9, 0.9], [0.1, 0.9], [1.6, 1.6], [3, 3]])
    assert domain.label(points).tolist() == ["plant", "simulator", "simulator", "outside"]
    assert replace(domain, simulated=None).label(points).tolist() == ["plant"] + ["outside"] * 3


def test_the_gap_between_two_operating_modes_is_not_plant():
    rng = np.random.default_rng(0)
    modes = np.column_stack([rng.choice([0, 10], 200) + rng.normal(0, 0.2, 200), np.full(200, 7.0)])
    labels = Domain(Region.around(modes)).label(np.array([[0.1, 7], [5, 7], [9.9, 7], [0.1, 7.5]]))
    assert labels.tolist() == ["plant", "outside", "plant", "outside"]


@pytest.mark.parametrize(("dead_time_s", "expected"), [(0, [0, 0, 2, 2, 5, 5]), (2, [0, 0, 0, 0, 2, 2])])
def test_a_result_corrects_only_rows_after_it_was_taken(dead_time_s, expected):
    process, rows = made_up([np.nan, 4, np.nan, 8, np.nan, np.nan], dead_time_s)
    assert_array_equal(running_bias(process, rows, np.zeros((6, 1)), np.array([0.5]))[:, 0], expected)


def test_the_bias_follows_drift_but_not_noise():
    noise = np.random.default_rng(0).normal(size=300)
    assert best_gains(*made_up(noise), np.zeros((300, 1))) == 0
    assert best_gains(*made_up(noise.cumsum()), np.zeros((300, 1))) >= 0.7


@pytest.mark.parametrize(("time", "expected"), [([0, 1, 50, 51], [0, 2, 2, 2]), ([0, 1, 0, 1], [0, 2, 0, 0])])
def test_the_bias_outlasts_a_run_unless_the_clock_starts_again(time, expected):
    process, rows = made_up([4, np.nan, np.nan, np.nan])
    rows = Rows.of(process, rows.x, rows.y, time, np.array([0, 0, 1, 1]))
    assert_array_equal(running_bias(process, rows, np.zeros((4, 1)), np.array([0.5]))[:, 0], expected)


def test_a_constant_output_is_judged_against_its_size():
    process, rows = made_up([0.1] * 30)
    assert loss(process, rows, rows.y + 0.001) == pytest.approx(0.01)
