"""Lack's model, with correlations for its coefficients, as a simulator."""

from collections.abc import Mapping
from math import pi
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.process import Settings
from simshot.runtime.extras import require
from simshot.simulators.base import Named, Parameter
from simshot.simulators.semi_empirical import Coefficient, SemiEmpirical

from . import co2
from .correlations import TYPICAL_FLUX, Film, chrastil, mass_transfer, wilke_chang

if TYPE_CHECKING:
    from torch import Tensor


class Bed(Settings):
    """The packed bed."""

    model_config = Settings.model_config | {"allow_inf_nan": False}

    height_m: float = Field(gt=0)
    diameter_m: float = Field(gt=0)
    particle_m: float = Field(gt=0)
    porosity: float = Field(gt=0, lt=1)
    solid_density: float = Field(gt=0)  # kg of solute-free solid in a m³ of particles

    @property
    def area_m2(self) -> float:
        return pi * self.diameter_m**2 / 4

    @property
    def bulk_density(self) -> float:
        return (1 - self.porosity) * self.solid_density


class Solute(Settings):
    """What is extracted. `x0` and `xk` are first guesses wherever curves are measured."""

    model_config = Bed.model_config

    x0: float = Field(0.05, gt=0)  # kg per kg of solute-free solid
    xk: float = Field(0.025, gt=0)  # the part of x0 that is hard to reach
    molar_volume_cm3: float = Field(200.0, gt=0)
    density_excess: float | None = Field(None, gt=0)  # a guess at ρm/ρ − 1; adds natural convection

    @model_validator(mode="after")
    def _some_solute_is_easy(self) -> Self:
        if self.xk >= self.x0:
            raise ValueError(
                f"xk ({self.xk}) is the hard-to-reach part of x0 ({self.x0}), so set it below x0"
            )
        return self


class Setup(Settings):
    bed: Bed
    solute: Solute
    flow: Literal["u_m_s", "flow_kg_s"]  # superficial velocity, or mass flow
    extract: Literal["yield", "extract_g"]  # kg per kg of solute-free solid, or grams


class Extraction(SemiEmpirical):
    """The extract collected since time 0. Each row's conditions are taken to have held all that time."""

    state = ("T_K", "P_bar")
    refinements = ("x0_density_exponent", "x0_heat_K", "flow_exponent")

    def __init__(
        self, bed: Mapping, solute: Mapping | None = None, flow: str = "u_m_s", extract: str = "yield"
    ) -> None:
        require("CoolProp", "The extraction simulator")
        given = {"bed": bed, "solute": solute or {}, "flow": flow, "extract": extract}
        setup = Setup.parse(given, "simulator")
        self.bed, self.solute, self.flow, self.curve_name = setup.bed, setup.solute, flow, extract
        densities = ("rho", "rho_m") if self.solute.density_excess else ("rho",)
        self.inputs = (*self.state, flow)
        self.learnt = {
            "Km_m_s": Coefficient((*self.inputs, *densities), scatter=0.3),
            "yr": Coefficient((*self.state, "rho"), scatter=0.15),  # an equilibrium knows nothing of flow
            "k": Coefficient((*self.inputs, *densities), scatter=0.5),
        }
        self.results = (extract, *self.learnt, *densities)
        self.parameters = _parameters(self.solute)

    def check(self, inputs: Named) -> None:
        kelvin, bar, flow = np.broadcast_arrays(*(inputs[name] for name in self.inputs))
        if (stopped := ~(flow > 0)).any():
            raise SimshotError(
                f"{self.flow} is {flow[stopped][0]:g}: a zero or negative flow extracts nothing. "
                "Correct or remove those rows."
            )
        if (thin := np.isnan(co2.density_and_viscosity(kelvin, bar)[0])).any():
            raise SimshotError(
                f"At T_K = {kelvin[thin][0]:g} and P_bar = {bar[thin][0]:g}, CO2 is a gas or a solid, not a "
                f"liquid or supercritical solvent (its critical point is 304.1 K and "
                f"{co2.CRITICAL_PRESSURE_BAR:.1f} bar). Check that the units are kelvin and bar."
            )

    def properties(self, inputs: Named) -> dict[str, Array]:
        density, _ = co2.density_and_viscosity(inputs["T_K"], inputs["P_bar"])
        if self.solute.density_excess:
            return {"rho": density, "rho_m": density * (1 + self.solute.density_excess)}
        return {"rho": density}

    def correlate(self, conditions: Named, parameters: Named) -> dict[str, Array]:
        kelvin, density, p = conditions["T_K"], conditions["rho"], parameters
        _, viscosity = co2.density_and_viscosity(kelvin, conditions["P_bar"])
        diffusivity = wilke_chang(kelvin, viscosity, self.solute.molar_volume_cm3)
        flux = self._mass_flux(conditions)
        velocity = flux / (density * self.bed.porosity)
        film = Film(density, viscosity, diffusivity, velocity, self.bed.particle_m, conditions.get("rho_m"))
        x0 = chrastil(kelvin, density, p["x0"], p["x0_density_exponent"], p["x0_heat_K"])
        solubility = chrastil(kelvin, density, p["solubility"], p["density_exponent"], p["heat_K"])
        return {
            "Km_m_s": mass_transfer(film, p),
            "yr": solubility * (flux / TYPICAL_FLUX) ** p["flow_exponent"],
            "k": p["k"] * np.ones_like(density),
            "x0": x0,
            "xk": x0 * np.where(p["hard_share"] < 1, p["hard_share"], np.nan),
        }

    def curve(self, conditions: Named, time: Array, coefficients: Mapping[str, "Tensor"]) -> "Tensor":
        from torch import tensor

        from .lack import extracted

        bed, (km, yr, k, x0, xk) = self.bed, (coefficients[name] for name in (*self.learnt, "x0", "xk"))
        ka = km * tensor(6 * (1 - bed.porosity) / bed.particle_m * conditions["rho"])
        z = ka * tensor(bed.height_m / self._mass_flux(conditions))
        tau = ka * yr / (bed.bulk_density * xk) * tensor(np.where(time >= 0, time, np.nan))
        solid = 1e3 * bed.bulk_density * bed.area_m2 * bed.height_m if self.curve_name == "extract_g" else 1
        return extracted(tau, z, k, solid * x0, solid * xk)

    def steady(self, inputs: Named, parameters: Named) -> Named:
        return self._solve(inputs, np.array(np.inf), parameters)

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        if all((values == values[:, :1]).all() for values in inputs.values()):
            inputs = {
                name: values[:, :1] for name, values in inputs.items()
            }  # once a curve, not once a point
        return self._solve(inputs, time, {name: values[:, None] for name, values in parameters.items()})

    def _solve(self, inputs: Named, time: Array, parameters: Named) -> Named:
        from torch import tensor

        conditions = {**inputs, **self.properties(inputs)}
        coefficients = self.correlate(conditions, parameters)
        positive = {name: tensor(np.where(value > 0, value, np.nan)) for name, value in coefficients.items()}
        return {self.curve_name: self.curve(conditions, time, positive).numpy(), **coefficients, **conditions}

    def _mass_flux(self, conditions: Named) -> Array:
        """ρ u in kg/(m² s); NaN unless the solvent flows forwards."""
        flow = np.where(conditions[self.flow] > 0, conditions[self.flow], np.nan)
        return flow * conditions["rho"] if self.flow == "u_m_s" else flow / self.bed.area_m2


def _parameters(solute: Solute) -> dict[str, Parameter]:
    """Ranges wide enough for any plant material, since a single curve moves most of them a long way."""
    share = solute.xk / solute.x0
    buoyancy = {"grashof_exponent": Parameter(0.125, -0.1, 0.35)} if solute.density_excess else {}
    return {
        "sherwood": Parameter(0.6, 0.006, 60.0),
        "reynolds_exponent": Parameter(0.6, 0.0, 1.2),
        # Theory gives 1/3, but Wilke-Chang is a law of liquids, and this exponent takes up its error.
        "schmidt_exponent": Parameter(1 / 3, -2 / 3, 4 / 3),
        **buoyancy,
        "solubility": Parameter(0.01, 1e-4, 1.0),
        "density_exponent": Parameter(4.0, -2.0, 10.0),
        "heat_K": Parameter(3000.0, -3000.0, 9000.0),
        "k": Parameter(0.02, 1e-4, 1.0),
        "x0": Parameter(solute.x0, solute.x0 / 5, solute.x0 * 5),
        "hard_share": Parameter(share, share / 5, (9 + share) / 10),
        # Refinements: a slow flow bypasses some of the bed, and a stronger solvent reaches more solute.
        "flow_exponent": Parameter(0.0, -0.6, 0.6),
        "x0_density_exponent": Parameter(0.0, -3.0, 3.0),
        "x0_heat_K": Parameter(0.0, -3000.0, 3000.0),
    }
