"""Splitting a feed into a liquid and a vapour at equilibrium."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simshot.data.rows import Array

from .batch import fixed_point
from .mixture import Equilibrium, Mixture

TINY = 1e-30


class Drum(NamedTuple):
    """Arrays are (cases,), but for the feed."""

    feed: Array  # (components, cases) kmol/h
    temperature: Array  # K
    pressure: Array | float  # Pa
    water_activity: Array | float = 1.0
    gas: Array | float = 0.0  # kmol/h that never condenses, besides the feed


class Phases(NamedTuple):
    liquid: Array  # (components, cases) kmol/h
    vapour: Array  # without the gas
    temperature: Array


def flash(mixture: Mixture, drum: Drum, next_temperature: Callable[[Phases], Array] | None = None) -> Phases:
    """The phases at the drum's temperature, or at the one that `next_temperature` leaves unchanged.

    Each pass updates the activity coefficients, the vapour fraction and the temperature together.
    """
    total = drum.feed.sum(axis=0) + drum.gas
    z, z_gas = drum.feed / total, drum.gas / total
    equilibrium = Equilibrium(mixture, drum.temperature, drum.pressure, drum.water_activity)

    def split(x: Array, vaporised: Array, temperature: Array) -> Phases:
        liquid = x * ((1 - vaporised) * total)
        return Phases(liquid, np.maximum(drum.feed - liquid, 0), temperature)

    def step(state: Array) -> Array:
        nonlocal equilibrium
        x, vaporised, temperature = state[:-2], state[-2], state[-1]
        excess = equilibrium.k_values(x / x.sum(axis=0)) - 1
        vaporised = _rachford_rice_step(z, z_gas, excess, vaporised)
        x = z / (1 + vaporised * excess)
        if next_temperature is not None:
            temperature = next_temperature(split(x, vaporised, temperature))
            equilibrium = Equilibrium(mixture, temperature, drum.pressure, drum.water_activity)
        return np.array([*x, vaporised, temperature])

    # Start as if whatever would boil on its own had left the liquid.
    light = equilibrium.log_ideal_k > 0
    guess = [*np.where(light, z / 10, z), 0.9 * (z * light).sum(axis=0) + z_gas + TINY, drum.temperature]
    state = fixed_point(step, np.array(guess))
    return split(state[:-2], state[-2], state[-1])


def _rachford_rice_step(z: Array, z_gas: Array, excess: Array, vaporised: Array) -> Array:
    """A Newton step on Σ z (K - 1) / (1 + β (K - 1)) = 0 for the vapour fraction β (Rachford and Rice, 1952).

    With the sum written as light - heavy, 1 / light - 1 / heavy has no poles and is linear for a binary.
    """
    terms = excess / (1 + vaporised * excess)
    up = np.maximum(terms, 0)
    down = up - terms
    z_up, z_down, gas = z * up, z * down, z_gas / vaporised
    light, heavy = z_up.sum(axis=0) + gas + TINY, z_down.sum(axis=0) + TINY
    slope = ((z_up * up).sum(axis=0) + gas / vaporised + TINY) / np.square(light)
    slope += ((z_down * down).sum(axis=0) + TINY) / np.square(heavy)
    return np.clip(vaporised - (1 / light - 1 / heavy) / slope, TINY, 1)
