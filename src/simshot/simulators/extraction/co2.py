"""Density and viscosity of dense carbon dioxide, from CoolProp."""

import os
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from simshot.data.rows import Array

CRITICAL_PRESSURE_BAR = 73.773
CRITICAL_DENSITY = 467.6  # kg/m³
MOLAR_MASS = 44.01  # g/mol


def density_and_viscosity(kelvin: Array, bar: Array) -> tuple[Array, Array]:
    """kg/m³ and Pa s. NaN where CO2 is a gas or a solid, or is beyond the equation of state."""
    kelvin, bar = np.broadcast_arrays(kelvin, bar)
    values = np.reshape(list(map(_look_up, kelvin.ravel().tolist(), bar.ravel().tolist())), (*bar.shape, 2))
    return values[..., 0], values[..., 1]


@lru_cache(maxsize=2**16)  # a fit asks for the same few states at every iteration
def _look_up(kelvin: float, bar: float) -> tuple[float, float]:
    try:
        density, viscosity = _coolprop()(kelvin, bar * 1e5)
    except ValueError:
        return np.nan, np.nan
    is_gas = bar < CRITICAL_PRESSURE_BAR and density < CRITICAL_DENSITY
    return (np.nan, np.nan) if is_gas else (density, viscosity)


@cache
def _coolprop() -> Callable[[float, float], tuple[float, float]]:
    coolprop = _import_quickly()

    def solve(kelvin: float, pascal: float) -> tuple[float, float]:
        state = coolprop.AbstractState("HEOS", "CO2")  # a new one each time, as a server has many threads
        state.update(coolprop.PT_INPUTS, pascal, kelvin)
        return state.rhomass(), state.viscosity()

    return solve


def _import_quickly() -> Any:
    """Import CoolProp without the saturation tables of its every fluid, which take nine tenths of the time.

    Its C++ core announces that on standard output, where a command's results go, so that is shut meanwhile.
    """
    os.environ.setdefault("COOLPROP_DISABLE_SUPERANCILLARIES_ENTIRELY", "1")
    stdout, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 1)
        from CoolProp import CoolProp
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
        os.close(nowhere)
    return CoolProp
