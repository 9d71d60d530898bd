"""The ranges of the inputs over which the simulator is sampled."""

import math
from collections.abc import Mapping
from itertools import count

from simshot.data.rows import Rows
from simshot.process import Process

Bounds = Mapping[str, tuple[float, float]]
TIME = "_time_s"  # a curve's duration is bounded like an input
MOST_CELLS = 6


def rounded_range(low: float, high: float) -> tuple[float, float]:
    """Round outward on the finest grid (1, 2 or 5 times a power of ten) that needs few cells.

    More data inside the result leaves it as it is, so new samples do not repeat pretraining.
    """
    if low == high:
        return low, high
    powers = count(math.floor(math.log10((high - low) / MOST_CELLS)))
    steps = (digit * 10.0**power for power in powers for digit in (1, 2, 5))
    step = next(s for s in steps if math.ceil(high / s) - math.floor(low / s) <= MOST_CELLS)
    return float(f"{math.floor(low / step) * step:.12g}"), float(f"{math.ceil(high / step) * step:.12g}")


def data_ranges(process: Process, rows: Rows) -> Bounds:
    """The rounded range of each free input. Readings that the simulator gives need none, but are listed."""
    columns = dict(zip(process.inputs, rows.x.T, strict=True))
    if process.traits.time_is_input:
        columns[TIME] = rows.time
    return {name: rounded_range(float(x.min()), float(x.max())) for name, x in columns.items()}


def widened(process: Process, ranges: Bounds, share: float) -> Bounds:
    """Add `share` of each range at both ends, but go past an operating limit only where the data does."""
    bounds = {}
    for name, (low, high) in ranges.items():
        margin = share * (high - low)
        if name == TIME:
            bounds[name] = (0.0, high + margin)
            continue
        variable = process.variables[name]
        limits = variable.limits if process.firm_limits else None
        floor, ceiling = limits or (0.0 if low >= 0 else -math.inf, math.inf)
        low, high = min(low, max(low - margin, floor)), max(high, min(high + margin, ceiling))
        least, most = variable.physical
        bounds[name] = (low if least is None else max(low, least), high if most is None else min(high, most))
    return bounds
