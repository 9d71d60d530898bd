import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from simshot.simulators.extraction.lack import extracted


def decades(low, high):
    return st.floats(low, high).map(lambda power: 10.0**power)


ANY_BED = {"z": decades(-3, 5), "k": decades(-5, 1), "r0": st.floats(1.01, 30)}


def lack(tau, z, k, r0):
    """The share of x0 that is extracted."""
    return extracted(
        *(torch.tensor(value, dtype=torch.float64) for value in (tau, z, k, 1.0, 1 / r0))
    ).numpy()


def transitions(z, k, r0):
    return r0 - 1, r0 - 1 + (np.logaddexp(0, np.log(r0 - 1) + r0 * k * z) - np.log(r0)) / k


@pytest.mark.parametrize(("z", "k", "r0"), [(0.3, 1.0, 1.5), (3, 0.1, 2.86), (8, 0.3, 1.2), (20, 0.01, 2)])
def test_it_matches_an_integration_of_the_balances(z, k, r0):
    cells = 400

    def depletion(_, load):  # load is x/xk in each cell; the solvent's distance from saturation decays
        units = np.where(load > 1, 1, k * load) * z / cells
        return np.diff(np.exp(-np.append(0, np.cumsum(units)))) * cells / z

    tau = np.linspace(0, 2 * transitions(z, k, r0)[1], 40)
    load = solve_ivp(depletion, tau[[0, -1]], np.full(cells, float(r0)), "RK23", tau, rtol=1e-7).y
    np.testing.assert_allclose(lack(tau, z, k, r0), 1 - load.mean(axis=0) / r0, atol=2e-3)


@given(**ANY_BED)
def test_it_is_continuous_at_both_transitions(z, k, r0):
    for tau in transitions(z, k, r0):
        before, after = lack(tau * np.array([1 - 1e-9, 1 + 1e-9]), z, k, r0)
        assert after == pytest.approx(before, rel=1e-6, abs=1e-8)


@given(**ANY_BED)
def test_it_rises_from_nothing_to_x0(z, k, r0):
    share = lack(np.array([0, *np.geomspace(1e-6, 1e12, 400), np.inf]), z, k, r0)
    assert (np.diff(share) > -1e-9).all()
    assert (share[0], share[-2], share[-1]) == (0, pytest.approx(1), 1)


@given(**ANY_BED)
def test_its_gradients_are_finite_in_every_stage(z, k, r0):
    first, second = transitions(z, k, r0)
    values = ([0, first / 2, (first + second) / 2, 1e3 * second], z, k, 1.0, 1 / r0)
    arguments = [torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in values]
    assert all(
        slope.isfinite().all() for slope in torch.autograd.grad(extracted(*arguments).sum(), arguments)
    )
