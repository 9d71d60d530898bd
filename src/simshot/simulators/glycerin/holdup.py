"""Well-mixed vessels, which turn rows of inputs into a time series."""

import numpy as np

from simshot.data.rows import Array

FORGOTTEN = 1e-20  # a share of the past that rounding would lose anyway


def lag(inflow: Array, time: Array, time_constant: Array | float) -> Array:
    """Solve τ dy/dt = inflow - y exactly, from a settled start, for an inflow that holds between rows.

    `inflow` is (quantities, cases, rows), `time` (cases, rows) and `time_constant` (cases, 1). A row whose
    inflow is NaN gives NaN and leaves the vessel as it was, so that one failure does not spoil later rows.
    """
    known = np.asarray(np.isfinite(inflow).all(axis=0))
    inflow = np.where(known, inflow, 0.0)
    # Row k is the map y_k = decay_k y_k-1 + state_k.
    decay, state = np.zeros(time.shape), np.zeros(inflow.shape)
    decay[:, 1:] = np.where(known[:, :-1], np.exp(-np.diff(time) / time_constant), 1.0)
    state[..., 1:] = (1 - decay[:, 1:]) * inflow[..., :-1]
    first = known & (known.cumsum(axis=1) == 1)
    state[:, first] = inflow[:, first]

    # Composing the maps in doubling spans takes log2(rows) passes, not one a row (Hillis and Steele, 1986).
    span = 1
    while not (decay[:, span:] < FORGOTTEN).all():
        state[..., span:] += decay[:, span:] * state[..., :-span]
        decay[:, span:] = decay[:, span:] * decay[:, :-span]
        span *= 2
    return np.where(known, state, np.nan)
