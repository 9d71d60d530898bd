"""The units around the column, each in its steady state. Their sizes are assumptions.

Temperatures are K, pressures Pa and duties kJ/h into the unit. Arrays are streams or (cases,).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from simshot.data.rows import Array

from . import streams
from .batch import in_chunks
from .flash import Drum, Phases, flash
from .mixture import GAS_CONSTANT, ZERO_CELSIUS, Mixture
from .streams import ENTHALPY, INERT, MOLAR_MASS, VOLATILE, WATER

KILOWATT = 3600.0  # kJ/h
FEED_ACID = 0.08  # % of the feed, as oleic acid
ACID_MOLAR_MASS, CAUSTIC_MOLAR_MASS = 282.46, 40.0
PREHEATER_STEAM, PREHEATER_CONDUCTANCE = ZERO_CELSIUS + 110, 3 * KILOWATT  # conductances are UA, per K
EVAPORATOR_PRESSURE, EVAPORATOR_CONDUCTANCE = 10e3, 25 * KILOWATT
SCRUBBED_SHARE = 0.5  # of the overhead vapour, which passes through the pump-around's bed
AIR_LEAK = 0.07  # kmol/h into that bed: 2 kg/h
STORAGE_TEMPERATURE = ZERO_CELSIUS + 50
CHUNK = 4096


class Separated(NamedTuple):
    liquid: Array
    vapour: Array
    duty: Array


class Evaporator(NamedTuple):
    feed: Array
    steam_temperature: Array
    conductance: Array  # kJ/(h K)
    water_activity: Array


class PumpAround(NamedTuple):
    side_draw: Array
    overhead: Array
    temperature: Array
    pressure: Array
    efficiency: Array
    water_activity: Array


def crude(flow: Array, percent: Array, temperature: Array) -> tuple[Array, Array]:
    """The feed stream, and the kmol/h of acid in its inert part, from kg/h and % water, glycerol and MONG.

    Salt is whatever the analysis leaves of 100%. An analysis that exceeds 100% is scaled down to it.
    """
    analysed = percent.sum(axis=0) + FEED_ACID
    possible = (flow > 0) & (percent >= 0).all(axis=0)
    per_percent = np.where(possible, flow, np.nan) / np.maximum(analysed, 100)
    inert = per_percent * (FEED_ACID + np.maximum(100 - analysed, 0))
    stream = streams.liquid(per_percent * percent / MOLAR_MASS[:, None], temperature, inert)
    return stream, per_percent * FEED_ACID / ACID_MOLAR_MASS


def preheated_temperature(feed: Array, inlet: Array, conductance: Array) -> Array:
    """The outlet of a steam heater, whose effectiveness is 1 - exp(-UA / C)."""
    capacity = streams.heat_capacity(feed, (inlet + PREHEATER_STEAM) / 2)
    return PREHEATER_STEAM - (PREHEATER_STEAM - inlet) * np.exp(-conductance / capacity)


def neutralise(feed: Array, acid: Array, temperature: Array) -> Array:
    """Acid + NaOH → soap + water, dosed exactly. The heat of reaction is negligible."""
    moles = feed[VOLATILE].copy()
    moles[WATER] += acid
    return streams.liquid(moles, temperature, feed[INERT] + acid * (CAUSTIC_MOLAR_MASS - MOLAR_MASS[WATER]))


def evaporate(mixture: Mixture, evaporator: Evaporator) -> Separated:
    """A flash under vacuum, at the temperature where the steam supplies just the heat that it takes."""
    return in_chunks(partial(_evaporate, mixture), evaporator, CHUNK)


def _evaporate(mixture: Mixture, evaporator: Evaporator) -> Separated:
    feed, steam, conductance, water_activity = evaporator
    guess = steam - 18
    sensible = streams.heat_capacity(feed, guess)

    def leaving(phases: Phases) -> Separated:
        return Separated(
            streams.liquid(phases.liquid, phases.temperature, feed[INERT]),
            streams.vapour(phases.vapour, phases.temperature),
            conductance * (steam - phases.temperature),
        )

    def next_temperature(phases: Phases) -> Array:
        """A Newton step on the energy balance. Clausius and Clapeyron give the extra boiling per K."""
        liquid, vapour, duty = leaving(phases)
        surplus = feed[ENTHALPY] + duty - liquid[ENTHALPY] - vapour[ENTHALPY]
        movable = phases.liquid * phases.vapour / (feed[VOLATILE] + 1e-30)
        boiling = (movable * np.square(mixture.latent_heats(phases.temperature) / phases.temperature)).sum(0)
        return phases.temperature + surplus / (conductance + sensible + boiling / GAS_CONSTANT)

    drum = Drum(feed[VOLATILE], guess, EVAPORATOR_PRESSURE, water_activity)
    return leaving(flash(mixture, drum, next_temperature))


def pump_around(mixture: Mixture, bed: PumpAround) -> Separated:
    """The side draw circulates through a cooler and over a bed, where it absorbs overhead vapour.

    The bed is one stage, at the set temperature. Each component goes `efficiency` of the way to equilibrium.
    """
    return in_chunks(partial(_pump_around, mixture), bed, CHUNK)


def _pump_around(mixture: Mixture, bed: PumpAround) -> Separated:
    draw, scrubbed = bed.side_draw[VOLATILE], SCRUBBED_SHARE * bed.overhead[VOLATILE]
    ideal = flash(mixture, Drum(draw + scrubbed, bed.temperature, bed.pressure, bed.water_activity, AIR_LEAK))
    absorbed = bed.efficiency * (ideal.liquid - draw)
    liquid = streams.liquid(draw + absorbed, bed.temperature)
    vent = streams.vapour(scrubbed - absorbed, bed.temperature) + (1 - SCRUBBED_SHARE) * bed.overhead
    return Separated(liquid, vent, (liquid + vent - bed.side_draw - bed.overhead)[ENTHALPY])


def cool(product: Array) -> Array:
    """The product at its storage temperature."""
    return streams.liquid(
        product[VOLATILE], np.full_like(product[INERT], STORAGE_TEMPERATURE), product[INERT]
    )
