"""The vacuum column: mass, equilibrium and energy equations on every stage.

Stage 0 is a partial condenser at a set temperature and stage 8 the reboiler. The feed enters stage 7, and
part of stage 2's liquid is drawn off. Profiles are (components, stages, cases), with liquids before the draw.

The equations are torn as in the bubble-point method (Wang and Henke, 1966), with one change that suits this
wide-boiling mixture. The bubble point holds water's *vapour* fraction fixed, which the balances pin down,
and not its trace in the liquid. Each pass then gains more than a digit, and needs no Jacobian.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from simshot.data.rows import Array

from . import streams
from .batch import fixed_point, in_chunks
from .mixture import Equilibrium, Mixture
from .streams import ENTHALPY, GLYCEROL, INERT, MONG, VOLATILE, WATER

STAGES, DRAW, FEED = 9, 2, 7
MINOR = slice(WATER, MONG + 1, 2)  # water and MONG; glycerol is the rest of each flow
CHUNK = 1024


class Column(NamedTuple):
    """Arrays are (cases,), but for the feed."""

    feed: Array  # a stream
    top_temperature: Array  # K
    top_pressure: Array  # Pa
    bottom_pressure: Array  # Pa, linear in between
    boilup: Array  # moles of vapour from the reboiler for each mole of liquid residue
    side_split: Array  # the share of stage 2's liquid that is drawn
    efficiency: Array  # Murphree's, for the vapour of stages 1 to 7
    water_activity: Array
    heat_loss: Array  # the share of the boiling duty that stages 1 to 7 lose, evenly


class Profile(NamedTuple):
    liquid: Array  # kmol/h
    vapour: Array
    temperature: Array  # (stages, cases) K


class Distilled(NamedTuple):
    overhead: Array  # three streams
    side_draw: Array
    residue: Array
    bottom_temperature: Array  # K
    reboiler: Array  # kJ/h, like the next two: heat into the column
    condenser: Array
    walls: Array


def distil(mixture: Mixture, column: Column) -> Distilled:
    """What leaves the column, and its duties. NaN where the specifications cannot be met."""
    return in_chunks(partial(_distil, mixture), column, CHUNK)


def solve_stages(mixture: Mixture, column: Column) -> Profile:
    pressure = np.linspace(0, 1, STAGES)[:, None] * (column.bottom_pressure - column.top_pressure)
    pressure += column.top_pressure
    efficiency = np.ones_like(pressure)
    efficiency[1:-1] = column.efficiency

    def step(state: Array) -> Array:
        old = _profile(state)
        x = old.liquid / old.liquid.sum(axis=0)
        k = Equilibrium(mixture, old.temperature, pressure, column.water_activity).k_values(x)
        # Nearly all the water goes overhead, with the glycerol that saturates it at the top temperature.
        overhead = old.vapour[WATER, 0] / (1 - (k[GLYCEROL:, 0] * x[GLYCEROL:, 0]).sum(axis=0))
        falling, rising = _total_flows(mixture, column, old, overhead)

        state = np.empty_like(state)
        liquid, vapour, temperature = _profile(state)
        liquid[MINOR], vapour[MINOR] = _minor_flows(column, k[MINOR], efficiency, falling, rising)
        liquid[GLYCEROL] = falling - liquid[WATER] - liquid[MONG]
        vapour[GLYCEROL] = rising - vapour[WATER] - vapour[MONG]

        y = k * liquid / falling
        shortfall = np.log((1 - y[WATER]) / (y[GLYCEROL] + y[MONG]))
        _, b, c = mixture.components[GLYCEROL]["psat"]
        temperature[:] = b / (b / (old.temperature + c) - shortfall) - c  # Antoine's equation, inverted
        temperature[0] = column.top_temperature
        return state

    state = fixed_point(step, _first_guess(mixture, column, pressure))
    return _profile(np.where((state >= 0).all(axis=(0, 1)), state, np.nan))


def _profile(state: Array) -> Profile:
    return Profile(state[:3], state[3:6], state[6])


def _first_guess(mixture: Mixture, column: Column, pressure: Array) -> Array:
    """Glycerol boils on every stage; water passes from the feed to the top, and MONG stays in the sump."""
    state = np.zeros((7, *pressure.shape))
    liquid, vapour, temperature = _profile(state)
    boiled = column.feed[GLYCEROL] / column.side_split
    liquid[GLYCEROL] = vapour[GLYCEROL] = boiled
    vapour[WATER, : FEED + 1] = column.feed[WATER]
    liquid[MONG, -1] = column.feed[MONG] * column.boilup
    a, b, c = mixture.components[GLYCEROL]["psat"]
    temperature[:] = b / (a - np.log(pressure * liquid.sum(axis=0) / vapour.sum(axis=0))) - c
    temperature[0] = column.top_temperature
    return state


def _total_flows(mixture: Mixture, column: Column, old: Profile, overhead: Array) -> tuple[Array, Array]:
    """Liquid and vapour (stages, cases) that balance mass and energy at the present molar enthalpies.

    Each balance is an envelope from the sump up to a stage, and all are linear in the residue's flow.
    """
    h_liquid = mixture.liquid_enthalpy(old.liquid, old.temperature) / old.liquid.sum(axis=0)
    h_vapour = mixture.vapour_enthalpy(old.vapour, old.temperature) / old.vapour.sum(axis=0)
    feed = column.feed[VOLATILE].sum(axis=0)
    feed_heat = column.feed[ENTHALPY] - streams.inert_enthalpy(column.feed[INERT], old.temperature[FEED])

    # Row j of these describes the gap between stages j and j + 1, above the feed.
    latent = h_vapour[1:-1] - h_liquid[:FEED]
    boiling = column.boilup * (h_vapour[-1] - h_liquid[FEED]) + h_liquid[-1] - h_liquid[FEED]
    lost = np.arange(FEED, 0, -1)[:, None] / FEED * column.heat_loss
    heat_per_residue = boiling * (1 - lost) - h_liquid[-1]

    # The residue is what makes the draw equal to the feed less the residue and the overhead.
    draw_per_heat = column.side_split / (1 - column.side_split) / latent[DRAW]
    residue = feed - overhead - draw_per_heat * (feed_heat - feed * h_vapour[DRAW + 1])
    residue /= 1 + draw_per_heat * (heat_per_residue[DRAW] + h_vapour[DRAW + 1])
    draw = feed - residue - overhead

    above_draw = np.arange(FEED)[:, None] < DRAW
    net_moles = feed - residue - above_draw * draw
    net_heat = feed_heat + residue * heat_per_residue - above_draw * (draw * h_liquid[DRAW])
    rising = (net_heat - net_moles * h_liquid[:FEED]) / latent
    falling = rising - net_moles
    falling[DRAW] += draw
    boiled = column.boilup * residue
    return np.array([*falling, boiled + residue, residue]), np.array([overhead, *rising, boiled])


def _minor_flows(
    column: Column, k: Array, efficiency: Array, falling: Array, rising: Array
) -> tuple[Array, Array]:
    """Liquid and vapour flows of water and MONG, by eliminating stages upwards and substituting downwards.

    Murphree's y_j = E K x_j + (1 - E) y_j+1 is, in flows, v_j = stripping_j l_j + bypass_j v_j+1.
    """
    stripping = (k * (efficiency * rising / falling)).swapaxes(0, 1)
    bypass = (1 - efficiency) * rising / np.roll(rising, -1, axis=0)
    kept = 1 - column.side_split

    # On each stage l_j = gain_j (liquid from above + source_j), and v_j+1 = slope_j l_j + offset_j.
    gain, source, slope, offset = np.zeros((4, *stripping.shape))
    for stage in reversed(range(STAGES)):
        if stage == DRAW:
            slope[stage] *= kept
        passing = bypass[stage] * offset[stage]
        leaving = stripping[stage] + bypass[stage] * slope[stage]
        gain[stage] = 1 / (1 + leaving - slope[stage])
        source[stage] = offset[stage] - passing
        if stage == FEED:
            source[stage] += column.feed[MINOR]
        if stage:
            slope[stage - 1] = leaving * gain[stage]
            offset[stage - 1] = slope[stage - 1] * source[stage] + passing

    liquid = gain * source
    for stage in range(1, STAGES):
        liquid[stage] += gain[stage] * (liquid[stage - 1] * kept if stage == DRAW + 1 else liquid[stage - 1])
    vapour = stripping * liquid + bypass[:, None] * (slope * liquid + offset)
    return liquid.swapaxes(0, 1), vapour.swapaxes(0, 1)


def _distil(mixture: Mixture, column: Column) -> Distilled:
    liquid, vapour, temperature = solve_stages(mixture, column)
    falling, rising = (
        mixture.liquid_enthalpy(liquid, temperature),
        mixture.vapour_enthalpy(vapour, temperature),
    )
    inert = column.feed[INERT]
    boiling = rising[-1] + falling[-1] - falling[FEED]
    warming = streams.inert_enthalpy(inert, temperature[-1]) - streams.inert_enthalpy(
        inert, temperature[FEED]
    )
    return Distilled(
        overhead=streams.vapour(vapour[:, 0], temperature[0]),
        side_draw=streams.liquid(liquid[:, DRAW] * column.side_split, temperature[DRAW]),
        residue=streams.liquid(liquid[:, -1], temperature[-1], inert),
        bottom_temperature=temperature[-1],
        reboiler=boiling + warming,
        condenser=rising[0] + falling[0] - rising[1],
        walls=-column.heat_loss * boiling,
    )
