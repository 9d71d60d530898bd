"""A stream is an array of (5, cases), so that mixing is addition and splitting is multiplication.

Its rows are water, glycerol and MONG (organic matter that is not glycerol) in kmol/h, matter that never
boils (salt, soap) in kg/h, and enthalpy in kJ/h.
"""

import numpy as np

from simshot.data.rows import Array

from .mixture import REFERENCE_K, Mixture

WATER, GLYCEROL, MONG, INERT, ENTHALPY = range(5)
VOLATILE = slice(WATER, INERT)
INERT_HEAT_CAPACITY = 0.9  # kJ/(kg K), about that of sodium chloride

# Masses and enthalpies are the same under every NRTL set.
PURE = Mixture()
MOLAR_MASS = PURE.molar_mass


def inert_enthalpy(inert: Array, temperature: Array) -> Array:
    return inert * INERT_HEAT_CAPACITY * (temperature - REFERENCE_K)


def liquid(moles: Array, temperature: Array, inert: Array | None = None) -> Array:
    inert = np.zeros_like(temperature) if inert is None else inert
    enthalpy = PURE.liquid_enthalpy(moles, temperature) + inert_enthalpy(inert, temperature)
    return np.array([*moles, inert, enthalpy])


def vapour(moles: Array, temperature: Array) -> Array:
    return np.array([*moles, np.zeros_like(temperature), PURE.vapour_enthalpy(moles, temperature)])


def heat_capacity(stream: Array, temperature: Array) -> Array:
    """kJ/(h K) of a liquid stream."""
    return PURE.liquid_heat_capacity(stream[VOLATILE], temperature) + stream[INERT] * INERT_HEAT_CAPACITY


def mass(stream: Array) -> Array:
    """kg/h."""
    return (stream[VOLATILE] * MOLAR_MASS[:, None]).sum(axis=0) + stream[INERT]


def water_percent(stream: Array) -> Array:
    return 100 * stream[WATER] * MOLAR_MASS[WATER] / mass(stream)
