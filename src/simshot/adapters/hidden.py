"""Estimating the states that nobody measured, at the start of a run.

A plant that is met under way is taken to have been at rest, under whatever inputs best explain the measured
outputs. That serves a heater that starts cold, too. A batch is told apart by its end: once it is used up, no
input moves its states, and such states keep their declared values.
"""

from contextlib import suppress

import numpy as np

from simshot.adapters.cases import Floats
from simshot.adapters.integration import Integrator
from simshot.data.rows import Array

NUDGE = 1e-6
MOST_ROUNDS, MOST_HALVINGS = 6, 3
CLOSE = 1e-5  # for a state's size
UNMOVED = 1e-4  # a state that no doubling of an input would move by this share of its size
# Declared values are believed where they miss the measured ones by under this share of the way to rest.
AGREEMENT = 0.02


def estimated(integrator: Integrator, declared: Array, measured: Array, inputs: Floats) -> Array:
    """Every state's likely value. `measured` is NaN where it is hidden. Raises if nothing settles."""
    seen = np.isfinite(measured)
    first = rest = integrator.at_rest(declared, inputs)
    sizes = np.fmax(np.maximum(integrator.sizes, abs(rest)), abs(measured))
    gains = _gains(integrator, rest, inputs, sizes)
    is_driven = (abs(gains) * _sizes_of(inputs)).max(axis=1) > UNMOVED
    if not (is_driven & ~seen).any():
        return declared

    def miss(state: Array) -> Array:
        return ((measured - state) / sizes)[seen]

    for _ in range(MOST_ROUNDS):
        if abs(miss(rest)).max() < CLOSE:
            break
        # Of the moves that explain the measurements, this one disturbs the states least.
        reach = np.maximum(np.linalg.norm(gains, axis=0), UNMOVED / _sizes_of(inputs))
        move = np.linalg.lstsq(gains[seen] / reach, miss(rest), rcond=1e-3)[0] / reach
        for share in 0.5 ** np.arange(MOST_HALVINGS + 1):
            tried = dict(zip(inputs, (list(inputs.values()) + share * move).tolist(), strict=True))
            with suppress(Exception):  # the rates may not be defined for those inputs
                ahead = integrator.at_rest(rest, tried)
                if np.linalg.norm(miss(ahead)) < np.linalg.norm(miss(rest)) - CLOSE / 10:
                    rest, inputs, gains = ahead, tried, _gains(integrator, ahead, tried, sizes)
                    break
        else:
            break

    # Each account counts by how well it explains the measurements, so that results stay smooth.
    declared_miss, rest_miss = (np.sum(miss(state) ** 2) for state in (declared, rest))
    allowance = AGREEMENT**2 * np.sum((miss(declared) - miss(first)) ** 2) + CLOSE**2
    trust = declared_miss / (declared_miss + rest_miss + allowance)
    return np.where(is_driven, declared + trust * (rest - declared), declared)


def _gains(integrator: Integrator, rest: Array, inputs: Floats, sizes: Array) -> Array:
    """(states, inputs) how the settled state moves with each input, as shares of `sizes`."""

    def rates(state: Array, held: Floats) -> Array:
        return np.ravel(integrator.defined_rates(0.0, state, held, integrator.parameters)) / sizes

    here = rates(rest, inputs)
    by_state = np.array([rates(rest + NUDGE * step, inputs) - here for step in np.diag(sizes)]).T / NUDGE
    steps = dict(zip(inputs, NUDGE * _sizes_of(inputs), strict=True))
    by_input = np.array(
        [(rates(rest, inputs | {name: inputs[name] + step}) - here) / step for name, step in steps.items()]
    ).T
    # A slight leak makes this solvable where a state is constant or a sum is conserved.
    speeds = abs(by_state.diagonal())
    leak = 1e-4 * speeds[speeds > 0].min(initial=speeds.max() or 1.0)
    return np.linalg.solve(leak * np.eye(len(rest)) - by_state, by_input)


def _sizes_of(inputs: Floats) -> Array:
    return np.array([abs(value) or 1.0 for value in inputs.values()])
