"""How a network with no state is given a memory. `xp` is torch in training, and NumPy in prediction.

Arrays are (…, length, features).
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

FED_BACK = 2  # earlier predictions


def delays(memory: int) -> list[int]:
    return sorted({0, memory // 16, memory // 8, memory // 4, memory // 2})


def with_delays(xp: ModuleType, x: Any, memory: int) -> Any:
    """Earlier inputs beside the present ones."""
    place = np.arange(x.shape[-2])
    return xp.concat([x[..., (place - delay).clip(min=0), :] for delay in delays(memory)], axis=-1)


def fed_back(xp: ModuleType, network: Callable[[Any], Any], x: Any, outputs: int) -> Any:
    """NARX: runs a network one row at a time on its own last predictions, never on measurements."""
    history = [xp.zeros((*x.shape[:-2], outputs), dtype=x.dtype, device=x.device)] * FED_BACK
    for row in xp.moveaxis(x, -2, 0):
        history.append(network(xp.concat([row, *history[-FED_BACK:]], axis=-1)))
    return xp.stack(history[FED_BACK:], axis=-2)
