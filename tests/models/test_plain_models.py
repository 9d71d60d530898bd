from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from simshot import Simulator
from simshot.data.rows import Rows
from simshot.models import gaussian_process
from simshot.models.average import blend
from simshot.models.base import Context
from simshot.models.linear import ForwardSelection, Ridge
from simshot.models.residual import GaussianProcess, Residual
from simshot.process import Process


def steady(x, y):
    variables = {f"x{i}": {"role": "disturbance"} for i in range(x.shape[1])} | {"y": {"role": "output"}}
    process = Process.parse({"name": "made_up", "kind": "steady", "variables": variables}, "process")
    return Context(process), Rows.of(process, x, y[:, None])


def test_forward_selection_finds_the_two_inputs_that_matter():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 25))
    context, rows = steady(x, 3 * x[:, 4] - 2 * x[:, 17] + 10 + rng.normal(0, 0.05, 60))
    weights = ForwardSelection(context).fit(rows, {}).weights[:, 0]
    assert_allclose(weights[[4, 17]], [3, -2], atol=0.05)
    assert np.abs(np.delete(weights, [4, 17])).max() < 0.03


def test_an_input_that_never_varied_has_no_effect():
    x = np.column_stack([np.linspace(0, 1, 30), np.full(30, 0.1)])
    context, rows = steady(x, 2 * x[:, 0])
    for candidate in (Ridge, ForwardSelection, GaussianProcess):
        model = candidate(context).fit(rows, {})
        assert_allclose(model.settle(np.array([[0.5, 0.1], [0.5, 900.0]])), 1.0, atol=0.02)


def test_the_likelihood_gradient_is_exact():
    rng = np.random.default_rng(0)
    likelihood = gaussian_process._Likelihood(
        rng.normal(size=(25, 3)), rng.normal(size=25), np.arange(25.0), np.arange(25) // 9
    )
    logs = likelihood.prior + rng.normal(0, 0.5, len(likelihood.prior))
    assert_allclose(likelihood(logs)[1], approx_fprime(logs, lambda at: likelihood(at)[0], 1e-7), atol=1e-4)


class SlowGrowth(Simulator):
    inputs, results = ("x0",), ("y",)

    def steady(self, inputs, parameters):
        return {"y": np.exp(0.8 * inputs["x0"])}


def test_errors_in_proportion_are_learnt_as_a_factor():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, (60, 1))
    context, rows = steady(x, np.exp(x[:, 0] + rng.normal(0, 0.03, 60)))
    model = Residual(replace(context, simulator=SlowGrowth())).fit(rows, {})
    assert model.multiplies == [True]
    assert_allclose(model.settle(np.array([[0.2], [3.5]]))[:, 0], np.exp([0.2, 3.5]), rtol=0.03)


def test_an_average_skips_a_member_that_has_no_value():
    members = [np.array([[1.0], [np.nan], [np.nan]]), np.array([[5.0], [5.0], [np.nan]])]
    assert_allclose(blend(members, np.array([[0.75], [0.25]]))[:, 0], [2, 5, np.nan])


@pytest.mark.parametrize("candidate", [Ridge, ForwardSelection, GaussianProcess])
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
