"""The units, against other solvers, against measurements, and against the laws that they must obey."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from simshot.simulators.glycerin import streams
from simshot.simulators.glycerin.column import DRAW, FEED, Column, distil, solve_stages
from simshot.simulators.glycerin.flash import Drum, flash
from simshot.simulators.glycerin.holdup import lag
from simshot.simulators.glycerin.mixture import ZERO_CELSIUS, Equilibrium, Mixture

REFERENCE = Path(__file__).parents[1] / "reference"
THREE = ("water", "glycerol", "mong")
FOUR = ("methanol", *THREE)


def columns(table, pattern, names):
    return table[[pattern.format(name) for name in names]].to_numpy().T


@pytest.fixture(scope="module")
def biosteam():
    table = pd.read_csv(REFERENCE / "column_biosteam.csv")
    case = {name: table[name].to_numpy() for name in table}
    shares = np.array([case["w_water"], 1 - case["w_water"] - case["w_mong"], case["w_mong"]])
    feed = streams.liquid(shares * case["feed_kg_h"] / streams.MOLAR_MASS[:, None], case["T_feed_K"])
    specified = ("T_top_target_K", "P_top_Pa", "P_bot_Pa", "boilup_V_B", "side_split")
    ones = np.ones(len(table))
    return table, Column(feed, *(case[name] for name in specified), ones, ones, 0 * ones)


def test_flashes_match_thermo():
    for nrtl, table in pd.read_csv(REFERENCE / "flash_thermo.csv").groupby("nrtl_set"):
        mixture = Mixture(nrtl, FOUR)
        feed = columns(table, "w_{}", FOUR) * table.feed_kg_h.to_numpy() / mixture.molar_mass[:, None]
        temperature = table.T_C.to_numpy() + ZERO_CELSIUS
        liquid, vapour, _ = flash(mixture, Drum(feed, temperature, 1000 * table.P_kPa.to_numpy()))
        assert mixture.molar_mass @ liquid == pytest.approx(table.liquid_kg_h, rel=1e-5)
        assert mixture.molar_mass @ vapour == pytest.approx(table.vapour_kg_h, rel=1e-5)
        assert liquid / liquid.sum(axis=0) == pytest.approx(columns(table, "x_{}", FOUR), rel=1e-4, abs=1e-12)
        expected = columns(table, "y_{}", FOUR) * table.VF_molar.to_numpy()
        assert vapour / feed.sum(axis=0) == pytest.approx(expected, rel=1e-4, abs=1e-12)
        heat = mixture.liquid_enthalpy(liquid, temperature) + mixture.vapour_enthalpy(vapour, temperature)
        heat -= mixture.liquid_enthalpy(feed, table.T_feed_C.to_numpy() + ZERO_CELSIUS)
        assert heat / 3600 == pytest.approx(table.duty_kW_from_params_enthalpy, rel=1e-4)


def test_column_products_and_duties_match_biosteam(biosteam):
    table, column = biosteam
    result = distil(Mixture(), column)
    for name, stream in {
        "overhead": result.overhead,
        "product": result.side_draw,
        "residue": result.residue,
    }.items():
        flows = stream[streams.VOLATILE] * streams.MOLAR_MASS[:, None]
        assert flows == pytest.approx(columns(table, name + "_{}_kg_h", THREE), rel=1e-4, abs=1e-8)
    assert result.reboiler / 3600 == pytest.approx(table.Q_reboiler_kW, rel=1e-4)
    assert result.condenser / 3600 == pytest.approx(table.Q_condenser_kW, rel=1e-4)


def test_column_profiles_match_biosteam(biosteam):
    table = pd.read_csv(REFERENCE / "column_biosteam_profiles.csv").sort_values(["stage", "case"])
    liquid, vapour, temperature = solve_stages(Mixture(), biosteam[1])
    assert temperature.ravel() == pytest.approx(table.T_K.to_numpy(), abs=0.01)
    assert liquid.reshape(3, -1) == pytest.approx(columns(table, "l_{}_kmol_h", THREE), rel=1e-4, abs=1e-9)
    assert vapour.reshape(3, -1) == pytest.approx(columns(table, "v_{}_kmol_h", THREE), rel=1e-4, abs=1e-9)


def test_every_stage_of_an_imperfect_column_obeys_its_equations(biosteam):
    mixture, count = Mixture("static_cell"), len(biosteam[0])
    column = biosteam[1]._replace(efficiency=np.linspace(0.4, 0.95, count), heat_loss=np.full(count, 0.05))
    liquid, vapour, temperature = solve_stages(mixture, column)
    falling, rising = (
        np.array([*moles, enthalpy(moles, temperature)])
        for moles, enthalpy in ((liquid, mixture.liquid_enthalpy), (vapour, mixture.vapour_enthalpy))
    )
    surplus = -falling - rising
    surplus[:, 1:] += falling[:, :-1]
    surplus[:, :-1] += rising[:, 1:]
    surplus[:, DRAW + 1] -= column.side_split * falling[:, DRAW]
    surplus[:, FEED] += np.delete(column.feed, streams.INERT, axis=0)
    assert np.abs(surplus[:3]).max() < 1e-6
    assert surplus[3, 1:-1] / -surplus[3, -1] == pytest.approx(0.05 / 7, abs=1e-7)

    x, y = liquid / liquid.sum(axis=0), vapour / vapour.sum(axis=0)
    pressure = np.linspace(column.top_pressure, column.bottom_pressure, 9)
    ideal = Equilibrium(mixture, temperature, pressure).k_values(x) * x
    assert y[:, 1:-1] == pytest.approx(y[:, 2:] + column.efficiency * (ideal[:, 1:-1] - y[:, 2:]), rel=1e-6)
    assert y[:, [0, -1]] == pytest.approx(ideal[:, [0, -1]], rel=1e-6)


def boiling_point(mixture, water, pressure):
    x = np.array([[water], [1 - water], [0.0]])
    return brentq(
        lambda kelvin: (Equilibrium(mixture, np.array([kelvin]), pressure).k_values(x) * x).sum() - 1,
        200,
        640,
    )


def test_pure_components_boil_where_the_handbooks_say():
    assert boiling_point(Mixture(), 1.0, 101325) == pytest.approx(373.12, abs=0.05)
    assert boiling_point(Mixture(), 0.0, 101325) == pytest.approx(563, abs=2)


def test_boiling_points_are_near_the_measured_ones(measured):
    table = pd.read_csv(measured / "glycerol_water" / "vle.csv")
    mixture = Mixture()
    errors = [boiling_point(mixture, row.x_water, 1000 * row.P_kPa) - row.T_K for row in table.itertuples()]
    assert np.abs(errors).mean() < 2.1  # in sample: the NRTL set was fitted to these points


@given(st.lists(st.floats(0.01, 1), min_size=4, max_size=4), st.floats(300, 500))
def test_activity_coefficients_obey_gibbs_and_duhem(amounts, kelvin):
    mixture, x = Mixture("nominal", FOUR), np.array(amounts) / sum(amounts)
    moves = 1e-6 * (np.eye(4) - x[:, None])
    up, down = (
        Equilibrium(mixture, np.full(4, kelvin), 1e5).log_activity(x[:, None] + move)
        for move in (moves, -moves)
    )
    assert x @ (up - down) / 1e-6 == pytest.approx(0, abs=1e-7)


def test_a_flash_finds_one_phase_or_two_in_equilibrium():
    random, mixture = np.random.default_rng(0), Mixture()
    feed, temperature = 10 * random.dirichlet([1, 3, 0.3], 2000).T, random.uniform(320, 520, 2000)
    pressure = 10 ** random.uniform(2.5, 5, 2000)
    liquid, vapour, _ = flash(mixture, Drum(feed, temperature, pressure))
    assert liquid + vapour == pytest.approx(feed)

    cold, dry = vapour.sum(axis=0) < 1e-9, liquid.sum(axis=0) < 1e-9
    both = ~cold & ~dry
    assert min(cold.sum(), dry.sum(), both.sum()) > 50
    assert (
        (Equilibrium(mixture, temperature, pressure).k_values(feed / 10) * feed / 10).sum(axis=0)[cold] <= 1
    ).all()
    x, y = (phase[:, both] / phase[:, both].sum(axis=0) for phase in (liquid, vapour))
    assert y == pytest.approx(
        Equilibrium(mixture, temperature[both], pressure[both]).k_values(x) * x, abs=1e-6
    )


def test_a_lag_solves_its_differential_equation_at_uneven_times():
    random = np.random.default_rng(0)
    time, inflow = np.cumsum(random.uniform(0.1, 3, 20)), random.normal(size=20)
    expected = [inflow[0]]
    for row in range(19):
        step = solve_ivp(
            lambda _, y, u: (u - y) / 2.5,
            time[row : row + 2],
            expected[-1:],
            args=(inflow[row],),
            rtol=1e-9,
            atol=1e-9,
        )
        expected.append(step.y[0, -1])
    assert lag(inflow[None, None], time[None], 2.5)[0, 0] == pytest.approx(expected, abs=1e-7)


def test_a_lag_waits_through_failed_rows():
    outflow = lag(np.array([[[np.nan, 1, 3, np.nan, 3, 3]]]), np.arange(6.0)[None], 1 / np.log(2))
    assert outflow[0, 0] == pytest.approx([np.nan, 1, 1, np.nan, 2, 2.5], nan_ok=True)
