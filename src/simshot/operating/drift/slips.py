"""New results that are in another unit than the model's, which no drift should be asked to explain."""

import numpy as np

from simshot.data.rows import Rows
from simshot.predictor.predictor import Predictor

WRONG_FACTOR = 20.0
FEWEST = 3  # fewer are taken for typos


def unit_slips(predictor: Predictor, rows: Rows) -> list[str]:
    """In words, each column in which most of the latest labelled rows are of quite another size."""
    if predictor.rows is None or rows.labelled.sum() < FEWEST:
        return []
    process, slips = predictor.process, []
    learnt, latest = (
        np.hstack([each.x, each.y]) for each in (predictor.rows, rows[rows.labelled][-2 * FEWEST :])
    )
    for name, old, new in zip(process.inputs + process.outputs, learnt.T, latest.T, strict=True):
        old, new = np.abs(old[np.isfinite(old)]), np.abs(new[np.isfinite(new)])
        if len(new) < FEWEST or not old.any():
            continue
        low, high = np.quantile(old, [0.02, 0.98])
        is_far = (new > WRONG_FACTOR * high) | ((new > 0) & (new < low / WRONG_FACTOR))
        if high and is_far.sum() >= max(FEWEST, len(new) / 2):
            slips.append(
                f"{process.label(name)} is about {np.median(new[is_far]):.3g} in the latest rows, but was "
                f"{low:.3g} to {high:.3g} in those that the model learnt from. Check its unit."
            )
    return slips
