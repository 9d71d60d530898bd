"""Vapour pressures, NRTL activity coefficients and enthalpies. Constants are in properties.json.

Units are K, Pa and kJ/kmol. The first axis of a composition, and of every result, is the component.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simshot.data.rows import Array

PROPERTIES = json.loads(Path(__file__).with_name("properties.json").read_text(encoding="utf-8"))
REFERENCE_K: float = PROPERTIES["T0"]  # liquids have no enthalpy here
GAS_CONSTANT = 8.314462618  # kJ/(kmol K)
ZERO_CELSIUS = 273.15


class Mixture:
    """An ideal gas over an NRTL liquid (Renon and Prausnitz, 1968), with no heat of mixing."""

    def __init__(self, nrtl: str = "nominal", names: Sequence[str] = ("water", "glycerol", "mong")) -> None:
        self.components = [PROPERTIES["components"][name] for name in names]
        self.molar_mass = np.array([component["MW"] for component in self.components])
        self.water = names.index("water")
        # Enthalpy is a quadratic in T - REFERENCE_K: (3 coefficients, components).
        self._liquid = np.array([[0, c["cpL"][0], c["cpL"][1] / 2] for c in self.components]).T
        self._vapour = np.array([[c["hvap0"], c["cpV"][0], c["cpV"][1] / 2] for c in self.components]).T
        self.pairs = []  # (i, j, a, b, alpha), where tau_ij = a + b / T
        for pair, (a_ij, a_ji, b_ij, b_ji, alpha) in PROPERTIES["nrtl"][nrtl].items():
            if set(pair.split("-")) <= set(names):
                i, j = map(names.index, pair.split("-"))
                self.pairs += [(i, j, a_ij, b_ij, alpha), (j, i, a_ji, b_ji, alpha)]

    def log_vapour_pressure(self, temperature: Array) -> Array:
        """ln(Psat / Pa) of each pure component, by Wagner's or Antoine's equation."""
        logs = np.empty((len(self.components), *temperature.shape))
        for index, component in enumerate(self.components):
            if component["psat_form"] == "wagner":
                critical_k, critical_pa, a, b, c, d = component["psat"]
                t = 1 - temperature / critical_k
                series = t * (a + np.sqrt(t) * (b + c * t) + d * np.square(t * t))
                logs[index] = np.log(critical_pa) + series * critical_k / temperature
            else:
                a, b, c = component["psat"]
                logs[index] = a - b / (temperature + c)
        return logs

    def liquid_enthalpy(self, moles: Array, temperature: Array) -> Array:
        """kJ/h of a liquid flow in kmol/h, or kJ/kmol at mole fractions."""
        return _enthalpy(self._liquid, moles, temperature)

    def vapour_enthalpy(self, moles: Array, temperature: Array) -> Array:
        return _enthalpy(self._vapour, moles, temperature)

    def latent_heats(self, temperature: Array) -> Array:
        coefficients = (self._vapour - self._liquid).reshape(3, -1, *[1] * temperature.ndim)
        return _quadratic(coefficients, temperature)

    def liquid_heat_capacity(self, moles: Array, temperature: Array) -> Array:
        """kJ/(h K) of a liquid flow. A central difference is exact for a quadratic."""
        return self.liquid_enthalpy(moles, temperature + 0.5) - self.liquid_enthalpy(moles, temperature - 0.5)


class Equilibrium:
    """K-values at one temperature and pressure. What does not depend on the liquid is computed once.

    `water_activity` multiplies water's activity coefficient.
    """

    def __init__(
        self, mixture: Mixture, temperature: Array, pressure: Array | float, water_activity: Array | float = 1
    ) -> None:
        self.log_ideal_k = mixture.log_vapour_pressure(temperature) - np.log(pressure)
        self.log_ideal_k[mixture.water] += np.log(water_activity)
        self._pairs = []  # (i, j, G_ij τ_ij, G_ij - 1)
        for i, j, a, b, alpha in mixture.pairs:
            tau = a + b / temperature
            g = np.exp(-alpha * tau)
            self._pairs.append((i, j, g * tau, g - 1))

    def log_activity(self, x: Array) -> Array:
        """ln γ at mole fractions `x`.

        ln γ_i = r_i + Σ_j x_j G_ij (τ_ij - r_j) / s_j,
        with s_j = Σ_k x_k G_kj and r_j = Σ_k x_k τ_kj G_kj / s_j.
        The sums start from an ideal mixture (τ = 0, G = 1), so that only the listed pairs cost time.
        """
        s, r = np.ones(x.shape), np.zeros(x.shape)
        for i, j, g_tau, g_excess in self._pairs:
            s[j] += x[i] * g_excess
            r[j] += x[i] * g_tau
        r /= s
        weight = x / s
        logs = r - (weight * r).sum(axis=0)
        for i, j, g_tau, g_excess in self._pairs:
            logs[i] += weight[j] * (g_tau - g_excess * r[j])
        return logs

    def k_values(self, x: Array) -> Array:
        """y / x over a liquid of mole fractions `x`."""
        return np.exp(self.log_activity(x) + self.log_ideal_k)


def _enthalpy(coefficients: Array, moles: Array, temperature: Array) -> Array:
    """The components' coefficients are mixed first, which leaves one quadratic."""
    return _quadratic(np.einsum("kc,c...->k...", coefficients, moles), temperature)


def _quadratic(coefficients: Array, temperature: Array) -> Array:
    constant, linear, square = coefficients
    rise = temperature - REFERENCE_K
    return constant + rise * (linear + rise * square)
