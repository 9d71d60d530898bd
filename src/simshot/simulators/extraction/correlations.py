"""Correlations for the coefficients of Lack's model, in SI units.

Each power law is written about a typical state, so that its factor means something whatever its exponents.
"""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array
from simshot.simulators.base import Named

from . import co2

TYPICAL_DENSITY = 800.0  # kg/m³
TYPICAL_KELVIN = 313.15
TYPICAL_SCHMIDT = 10.0
TYPICAL_GRASHOF = 1000.0
TYPICAL_FLUX = 0.05  # kg/(m² s)
GRAVITY = 9.81  # m/s²


@dataclass(frozen=True)
class Film:
    """The solvent around one particle."""

    density: Array
    viscosity: Array
    diffusivity: Array
    velocity: Array  # between the particles
    particle_m: float
    mixture_density: Array | None  # of solvent with solute, if known


def wilke_chang(kelvin: Array, viscosity: Array, solute_cm3_mol: float) -> Array:
    """The solute's diffusivity in CO2, m²/s. CO2 does not associate, so that factor is 1."""
    return 7.4e-12 * np.sqrt(co2.MOLAR_MASS) * kelvin / (1e3 * viscosity * solute_cm3_mol**0.6)


def mass_transfer(film: Film, parameters: Named) -> Array:
    """Km in m/s, from `Sh = a Re^b Sc^c Gr^d`. Natural convection (Gr) needs the mixture's density."""
    kinematic = film.viscosity / film.density
    reynolds = film.velocity * film.particle_m / kinematic
    schmidt = kinematic / film.diffusivity
    sherwood = parameters["sherwood"] * reynolds ** parameters["reynolds_exponent"]
    sherwood = sherwood * (schmidt / TYPICAL_SCHMIDT) ** parameters["schmidt_exponent"]
    if film.mixture_density is not None:
        # The floor keeps Km above zero where two rounded densities are equal.
        buoyancy = np.maximum(np.abs(film.mixture_density / film.density - 1), 1e-3)
        grashof = GRAVITY * film.particle_m**3 * buoyancy / kinematic**2
        sherwood = sherwood * (grashof / TYPICAL_GRASHOF) ** parameters["grashof_exponent"]
    return sherwood * film.diffusivity / film.particle_m


def chrastil(kelvin: Array, density: Array, typical: Array, exponent: Array, heat_kelvin: Array) -> Array:
    """Chrastil's form `a ρ^b exp(c/T)`, equal to `typical` at the typical state; `heat_kelvin` is `−c`."""
    warming = 1 / TYPICAL_KELVIN - 1 / kelvin
    return typical * (density / TYPICAL_DENSITY) ** exponent * np.exp(heat_kelvin * warming)
