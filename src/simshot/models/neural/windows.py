"""Cutting runs into the windows that a network reads."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process


def windows(process: Process, rows: Rows, overlap: int = 1, warm_up: int = 1) -> tuple[Array, Array]:
    """Row numbers (windows, length), and which of those places give a prediction.

    A window stays inside its run. Its first half, of `warm_up` memories, only warms the state up, except at
    the start of a run. Each row is predicted by `overlap` windows. Rows of other kinds stand alone.
    """
    if not process.traits.has_memory:
        return np.arange(len(rows))[:, None], np.ones((len(rows), 1), bool)
    memory = warm_up * process.memory_rows
    stride = max(memory // overlap, 1)
    spans = [
        (start, run.start, run.stop)
        for run in rows.runs
        for start in range(run.start, max(run.stop - memory, run.start + 1), stride)
    ]
    start, first, stop = np.array(spans).T[..., None]
    place = np.arange(min(2 * memory, (stop - first).max()))
    predicts = (start + place < stop) & ((place >= memory) | (start == first))
    return np.minimum(start + place, stop - 1), predicts
