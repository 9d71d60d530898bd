import subprocess
import sys

import numpy as np
import pytest

from simshot.errors import SimshotError
from simshot.simulators.extraction import Extraction
from simshot.simulators.extraction.co2 import density_and_viscosity
from simshot.simulators.extraction.correlations import wilke_chang
from simshot.simulators.extraction.tables import published_runs

BED = {"height_m": 0.2, "diameter_m": 0.04, "particle_m": 5e-4, "porosity": 0.6, "solid_density": 1200}
AREA = np.pi * 0.02**2
STATE = {"T_K": 313.15, "P_bar": 200.0}
TIME = np.linspace(0, 2e4, 9)


def test_densities_agree_with_the_rosemary_table():
    table = published_runs("rosemary", 1).train
    np.testing.assert_allclose(density_and_viscosity(table.T_K, table.P_bar)[0], table.rho, rtol=0.012)


def test_the_tables_are_in_si_units():
    pepper, rosemary = (published_runs(name, 1).train.iloc[0] for name in ("pepper", "rosemary"))
    assert (pepper.u_m_s, pepper.Km_m_s, pepper.yr) == pytest.approx((23.27e-5, 1.087e-4, 0.089))
    assert rosemary.yr == pytest.approx(1.72e-3)


def test_wilke_chang_agrees_with_its_form_in_cgs_units():
    cm2_s = 7.4e-8 * 44.01**0.5 * 313 / (0.08 * 200**0.6)  # at 0.08 cP
    assert wilke_chang(313, 8e-5, 200) == pytest.approx(cm2_s * 1e-4)


def test_a_deep_bed_first_gives_saturated_solvent_and_ends_empty():
    simulator, inputs = Extraction(BED, flow="flow_kg_s", extract="extract_g"), STATE | {"flow_kg_s": 1e-4}
    early = simulator.run(inputs, [60.0]).values
    assert early["extract_g"] == pytest.approx(1e3 * 1e-4 * 60 * early["yr"])
    assert simulator.settle(inputs).values["extract_g"] == pytest.approx(0.05 * 1e3 * 0.4 * 1200 * AREA * 0.2)


def test_velocity_and_mass_flow_describe_the_same_run():
    by_velocity = Extraction(BED).run(STATE | {"u_m_s": 1e-4}, TIME).values
    flow = 1e-4 * by_velocity["rho"] * AREA
    by_mass = Extraction(BED, flow="flow_kg_s").run(STATE | {"flow_kg_s": flow}, TIME).values
    np.testing.assert_allclose(by_mass["yield"], by_velocity["yield"])


def test_natural_convection_speeds_the_film():
    def film(excess):
        simulator = Extraction(BED, {"density_excess": excess})
        return simulator.settle(STATE | {"u_m_s": 1e-4}).values["Km_m_s"]

    assert film(0.08) / film(0.01) == pytest.approx(8**0.125)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"u_m_s": -1e-4}, "u_m_s.*negative flow"),
        ({"u_m_s": 0.0}, "u_m_s"),
        ({"P_bar": 60.0}, "P_bar = 60, CO2 is a gas"),
        ({"T_K": 293.0, "P_bar": 50.0}, "gas"),
        ({"T_K": 40.0}, "kelvin"),
    ],
)
def test_an_impossible_row_is_refused_by_name_and_fails_alone(change, named):
    liquid = {"T_K": 293.0, "P_bar": 65.0, "u_m_s": 1e-4}
    bad = STATE | {"u_m_s": 1e-4} | change
    inputs = {name: np.array([liquid[name], bad[name]]) for name in liquid}
    with pytest.raises(SimshotError, match=named):
        Extraction(BED).check(inputs)
    assert Extraction(BED).settle(inputs).failed.tolist() == [False, True]


@pytest.mark.parametrize("parameters", [{"hard_share": 1.0}, {"k": -0.1}, {"x0": 0.0}])
def test_impossible_parameters_fail(parameters):
    assert Extraction(BED).run(STATE | {"u_m_s": 1e-4}, TIME, parameters).failed.all()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"bed": BED | {"porosity": 1.2}}, "simulator.bed.porosity"),
        ({"bed": BED | {"porosity": 0}}, "simulator.bed.porosity"),
        ({"bed": BED | {"height_m": float("inf")}}, "simulator.bed.height_m"),
        ({"solute": {"x0": 0.02, "xk": 0.02}}, "xk .* below x0"),
        ({"flow": "litres"}, "simulator.flow"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, named):
    with pytest.raises(SimshotError, match=named):
        Extraction(**{"bed": BED} | settings)


def test_loading_coolprop_prints_nothing_and_leaves_standard_output_open(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    code = (
        "from simshot.simulators.extraction import co2; print(co2.density_and_viscosity(313, 100)[0].round())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "632.0\n"
