"""Values that no instrument measured, such as 9999."""

import numpy as np

from simshot.data.rows import Array

# What loggers and people write for "no value".
MARKERS = np.array([999, 999.9, 999.25, 999.99, 9999, 9999.9, 9999.99, 32767, 32768, 65535, 99999, 999999])
MARKER_GAP, OTHER_GAP = 0.5, 25.0  # beyond the other values, in widths of their range
MOST_STRAYS = 0.03  # of the rows: more would be another way of operating
FEWEST_LEVELS = 6


def is_wild(values: Array) -> Array:
    wild = np.isin(np.abs(values), MARKERS)
    wild &= (_gaps(values, values[~wild]) > MARKER_GAP) & (2 * wild.sum() < len(wild))
    return wild | _strays(np.where(wild, np.nan, values))


def _strays(values: Array) -> Array:
    """Lone values. Those of a step or a pulse stand side by side, and are left alone."""
    known = np.sort(values[np.isfinite(values)])
    ends = max(int(MOST_STRAYS * len(known)), 1)
    usual = known[ends:-ends]
    far = (_gaps(values, usual) > OTHER_GAP) & (len(np.unique(usual)) >= FEWEST_LEVELS)
    beside = np.pad(far, 1)
    return far & ~beside[:-2] & ~beside[2:]


def _gaps(values: Array, usual: Array) -> Array:
    low, high = np.fmin.reduce(usual, initial=np.inf), np.fmax.reduce(usual, initial=-np.inf)
    with np.errstate(all="ignore"):
        return np.maximum(values - high, low - values) / (high - low)
