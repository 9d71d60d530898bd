"""How much, and which way, each input moves a model's outputs."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Model

ANCHORS = 6  # labelled rows from which each input is moved


def anchors(rows: Rows) -> Array:
    labelled = rows.x[rows.labelled]
    return labelled[np.linspace(0, len(labelled) - 1, ANCHORS).astype(int)]


def effects(model: Model, rows: Rows, columns: Array) -> Array:
    """(columns, anchors, outputs) the settled change when an input crosses its range at the labels.

    Of a process that never settles, such as a batch, it is the change some time into a run.
    """
    labelled = rows[rows.labelled]
    low, high = np.quantile(labelled.x[:, columns], [0.02, 0.98], axis=0)
    x = np.tile(anchors(rows), (2, len(columns), 1, 1))
    for place, column in enumerate(columns):
        x[:, place, :, column] = [[low[place]], [high[place]]]
    cases, time = x.reshape(-1, rows.x.shape[1]), float(np.median(labelled.time))
    settled = model.settle(cases, time)
    if model.process.traits.has_memory and np.isnan(settled).any():
        settled = Model.settle(model, cases, time)  # which holds the inputs for as long as it remembers them
    before, after = settled.reshape(*x.shape[:3], -1)
    return np.nan_to_num(after - before)
