"""A smooth map from a simulated output to what an uncalibrated sensor would read."""

import numpy as np

from simshot.data.rows import Array

BUMPS = 9
BUMP_WIDTH = 1.2 / (BUMPS - 1)  # as a share of the simulated range
TABLE_POINTS = 65


def _bumps(position: Array) -> Array:
    return np.exp(-(((position[..., None] - np.linspace(0, 1, BUMPS)) / BUMP_WIDTH) ** 2) / 2)


def _fit(simulated: Array, errors: Array, stiffness: float) -> tuple[Array, Array]:
    """Ridge regression of (..., labels) errors on the bumps: the basis and the heights."""
    span = np.ptp(simulated, axis=-1, keepdims=True) + 1e-300
    basis = _bumps((simulated - simulated.min(axis=-1, keepdims=True)) / span)
    normal = basis.mT @ basis + stiffness * errors.shape[-1] * np.eye(BUMPS)
    return basis, np.linalg.solve(normal, basis.mT @ errors[..., None])


def unexplained(simulated: Array, errors: Array, stiffness: float) -> Array:
    """What is left of (..., labels) errors once the best curve is taken out."""
    basis, heights = _fit(simulated, errors, stiffness)
    return errors - (basis @ heights)[..., 0]


def fit_table(simulated: Array, measured: Array, stiffness: float) -> Array:
    """(2, points): simulated values and the readings for them. Both rise, so the table works both ways."""
    position = np.linspace(0, 1, TABLE_POINTS)
    bend = _bumps(position) @ _fit(simulated, measured - simulated, stiffness)[1][:, 0]
    # A bend does not stop where the data does: the trend of the last eighth goes on for twice as far.
    inward = TABLE_POINTS // 8
    bend = np.concatenate([[3 * bend[0] - 2 * bend[inward]], bend, [3 * bend[-1] - 2 * bend[-1 - inward]]])
    true = simulated.min() + np.concatenate([[-0.25], position, [1.25]]) * np.ptp(simulated)
    read = true + bend
    read[0] = min(read[0], read[1])
    return np.array([true, np.maximum.accumulate(read)])


def look_up(table: Array, values: Array) -> Array:
    """Map from the table's first row to its second. Past its ends, the last correction holds."""
    return values + np.interp(values, table[0], table[1] - table[0])
