"""Density and viscosity of dense carbon dioxide, from CoolProp."""

import ctypes
import os
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import numpy as np

from simshot.data.rows import Array

CRITICAL_PRESSURE_BAR = 73.773
CRITICAL_DENSITY = 467.6  # kg/m³
MOLAR_MASS = 44.01  # g/mol

_SOLVER_IN_USE = Lock()  # a server has many threads


def density_and_viscosity(kelvin: Array, bar: Array) -> tuple[Array, Array]:
    """kg/m³ and Pa s. NaN where CO2 is a gas or a solid, or is beyond the equation of state."""
    kelvin, bar = np.broadcast_arrays(kelvin, bar)
    values = np.reshape(list(map(_look_up, kelvin.ravel().tolist(), bar.ravel().tolist())), (*bar.shape, 2))
    return values[..., 0], values[..., 1]


@lru_cache(maxsize=2**16)  # a fit asks for the same few states at every iteration
def _look_up(kelvin: float, bar: float) -> tuple[float, float]:
    with _SOLVER_IN_USE:
        state, pressure_and_temperature = _solver()
        try:
            state.update(pressure_and_temperature, bar * 1e5, kelvin)
            density, viscosity = state.rhomass(), state.viscosity()
        except ValueError:
            return np.nan, np.nan
    is_gas = bar < CRITICAL_PRESSURE_BAR and density < CRITICAL_DENSITY
    return (np.nan, np.nan) if is_gas else (density, viscosity)


@cache
def _solver() -> tuple[Any, int]:
    coolprop = _import_quickly()
    return coolprop.AbstractState("HEOS", "CO2"), coolprop.PT_INPUTS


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
        # Into a pipe or a file, C would hold the announcement back until the program ends.
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)
        os.close(nowhere)
    return CoolProp
