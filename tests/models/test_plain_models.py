from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.signal import lfilter

from simshot import Simulator
from simshot.data.rows import Rows
from simshot.models import ridge
from simshot.models.average import average
from simshot.models.base import Context
from simshot.models.belief import Belief, Question
from simshot.models.few_inputs import FewInputs
from simshot.models.gaussian_process import GaussianProcess, Linear
from simshot.models.residual import Residual
from simshot.models.ridge import Ridge
from simshot.models.trees import Trees
from simshot.process import Process
from simshot.regression import forest
from simshot.regression.estimate import Estimate
from simshot.regression.evidence import Evidence, Expectations, Labels
from simshot.regression.history import feature_names
from simshot.regression.likelihood import Trial
from simshot.regression.terms import Terms
from simshot.regression.tuning import most_probable


def steady(x, y):
    variables = {f"x{i}": {"role": "disturbance"} for i in range(x.shape[1])} | {"y": {"role": "output"}}
    process = Process.parse({"name": "made_up", "kind": "steady", "variables": variables}, "process")
    return Context(process), Rows.of(process, x, y[:, None])


def test_few_inputs_finds_the_two_inputs_that_matter():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 25))
    context, rows = steady(x, 3 * x[:, 4] - 2 * x[:, 17] + 10 + rng.normal(0, 0.05, 60))
    weights = np.subtract(
        *(FewInputs(context).fit(rows, {}).settle(each * np.eye(25))[:, 0] for each in (1, 0))
    )
    assert_allclose(weights[[4, 17]], [3, -2], atol=0.05)
    assert np.abs(np.delete(weights, [4, 17])).max() < 0.03


def test_an_input_that_never_varied_has_no_effect():
    x = np.column_stack([np.linspace(0, 1, 30), np.full(30, 0.1)])
    context, rows = steady(x, 2 * x[:, 0])
    for candidate in (Ridge, FewInputs, Linear, GaussianProcess, Trees):
        model = candidate(context).fit(rows, {})
        assert_allclose(model.settle(np.array([[0.5, 0.1], [0.5, 900.0]])), 1.0, atol=0.02)


def random_evidence(features, of_curves=False):
    rng = np.random.default_rng(0)
    terms = Terms(*(rng.normal(size=(25, *shape)) for shape in ((3, 2), (features,), (), ())), rng.random(25))
    labels = Labels(
        terms, rng.normal(size=25), np.arange(25.0), *[np.arange(25) // 9] * 2, rng.normal(size=(25, 2))
    )
    return Evidence(labels, np.array([1.0, 3, 9]), Expectations(bend=0.3), of_curves)


@pytest.mark.parametrize("of_curves", [False, True])
def test_the_likelihood_gradient_is_exact(of_curves):
    evidence = random_evidence(4, of_curves)
    point = np.random.default_rng(1).normal(0, 0.5, evidence.mixing.shape[1])
    slopes = approx_fprime(point, lambda at: Trial(evidence, at).value, 1e-7)
    assert_allclose(Trial(evidence, point).derivatives()[0], slopes, atol=1e-4)


@pytest.mark.parametrize("features", [4, 40])
def test_the_kernel_is_as_probable_as_a_general_solver_makes_it(features):
    evidence = random_evidence(features)
    start = np.zeros(evidence.mixing.shape[1])
    general = minimize(lambda at: Trial(evidence, at).value, start, method="L-BFGS-B")
    assert most_probable(evidence).value == pytest.approx(general.fun, abs=0.1)
    assert general.fun < Trial(evidence, start).value - 1


def test_trees_of_a_long_record_each_draw_labels_from_all_of_it():
    x = np.linspace(0, 1, 3 * forest.MOST_LABELS)[:, None]
    y = np.sin(9 * x[:, 0])
    noisy = y + np.random.default_rng(0).normal(0, 0.3, len(x))
    learnt = forest.Forest.fit(x, noisy, 0).estimate(x, np.arange(len(x)), False).mean
    assert np.abs(learnt - y).mean() < 0.05


def test_ridge_gives_the_same_weights_when_features_outnumber_labels():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(12, 30)), rng.normal(size=12)
    direct = [np.linalg.solve(x.T @ x + len(y) * penalty * np.eye(30), y @ x) for penalty in ridge.PENALTIES]
    assert_allclose(ridge._ridge_path(x, y).T, direct, atol=1e-8)


def test_an_impulse_response_is_learnt_through_drifting_noise():
    rng = np.random.default_rng(0)
    u = rng.normal(size=(400, 1))
    clean = lfilter([0, 0, 0.3], [1, -0.7], u, axis=0)
    timing = {"kind": "dynamic", "step_s": 1, "memory_rows": 16}
    process = steady(u, clean[:, 0])[0].process.model_copy(update=timing)
    rows = Rows.of(process, u, clean + lfilter([0.05], [1, -0.95], rng.normal(size=(400, 1)), axis=0))
    predicted = Linear(Context(process)).fit(rows[:120], {}).predict(rows)
    assert np.std((predicted - clean)[120:]) < 0.15 * clean.std()


class SlowGrowth(Simulator):
    inputs, results = ("x0",), ("y",)

    def steady(self, inputs, parameters):
        return {"y": np.exp(0.8 * inputs["x0"])}


def test_errors_in_proportion_are_learnt_at_both_ends():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, (60, 1))
    context, rows = steady(x, np.exp(x[:, 0] + rng.normal(0, 0.03, 60)))
    model = Residual(replace(context, simulator=SlowGrowth())).fit(rows, {})
    assert_allclose(model.settle(np.array([[0.2], [3.5]]))[:, 0], np.exp([0.2, 3.5]), rtol=0.03)


class Saturation(Simulator):
    inputs, results = ("a", "b"), ("y",)

    def transient(self, inputs, time, parameters, start):
        return {"y": (1 + inputs["a"]) * -np.expm1(-(2 + 2 * inputs["b"]) * time)}


def test_the_luck_of_one_curve_is_not_passed_on_to_its_neighbours():
    variables = {"a": {"role": "disturbance"}, "b": {"role": "disturbance"}, "y": {"role": "output"}}
    described = {"name": "made_up", "kind": "curve", "run": "run", "time": "t", "variables": variables}
    process, simulator = Process.parse(described, "process"), Saturation()
    time, run, gaps, covered = np.tile(np.linspace(0, 1, 12), 32), np.arange(32).repeat(12), [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, luck = rng.random((32, 2))[run], rng.normal(0, 0.15, (2, 32))[:, run]
        usual = simulator.transient(dict(zip("ab", x.T, strict=True)), time, {}, {})["y"]
        y = usual * (1 + luck[0] + luck[1] * (2 * time - 1)) + rng.normal(0, 0.01, len(run))
        rows, new = Rows.of(process, x, y[:, None], time, run), run >= 12
        model = Residual(Context(process, simulator=simulator)).fit(rows[~new], {})
        belief = model.belief(Question(rows[new]))
        gaps.append(np.sqrt(np.mean((belief.mean[:, 0] - usual[new]) ** 2)) / np.std(y - usual))
        covered.append(np.mean(np.abs(belief.mean - rows.y[new]) < 1.645 * np.sqrt(belief.variance)))
    assert np.mean(gaps) < 0.5 and np.mean(covered) > 0.8


def test_an_average_skips_a_member_that_has_no_value_and_heeds_the_surer_one():
    first = Estimate(np.array([1, 1, np.nan, np.nan]), np.zeros(4), np.array([1.0, 9, 1, 1]))
    second = Estimate(np.array([5, 5, 5, np.nan]), np.zeros(4), np.ones(4))
    found = average([Belief([first]), Belief([second])], np.array([[0.75], [0.25]]))
    assert_allclose(found.mean[:, 0], [2, 3, 5, np.nan])


@pytest.mark.parametrize("candidate", [Ridge, FewInputs, Linear, GaussianProcess])
@pytest.mark.parametrize("seed", range(3))
def test_an_input_that_moves_only_between_samples_is_not_magnified(candidate, seed):
    rng, row = np.random.default_rng(seed), np.arange(1800)
    process = steady(np.zeros((1, 2)), np.zeros(1))[0].process.model_copy(
        update={"kind": "dynamic", "step_s": 60}
    )
    x = np.column_stack(
        [rng.random(30).repeat(60), (row % 60 < 6) & rng.choice([False, True], 30).repeat(60)]
    )
    y = np.where(row % 60 == 59, x[:, 0] + rng.normal(0, 0.02, 1800), np.nan)
    rows = Rows.of(process, x, y[:, None])
    assert np.abs(candidate(Context(process)).fit(rows, {}).predict(rows)[:, 0] - x[:, 0]).max() < 1.5


def test_a_lag_of_one_row_is_named_in_the_singular(tank_log):
    process = tank_log[0].model_copy(update={"memory_rows": 16})
    lags = [name.removeprefix(process.inputs[0]) for name in feature_names(process)]
    assert lags == ["", " (lag 1 row)", " (lag 2.67 rows)", " (lag 8 rows)"]
