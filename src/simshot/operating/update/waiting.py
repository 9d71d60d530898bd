"""Far-off results, which stay out of the fit until others bear them out."""

from collections.abc import Iterator

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting.present import history_clock
from simshot.operating.update.merging import Merged
from simshot.predictor.predictor import Predictor
from simshot.predictor.shift import LONE, NEARBY, unconfirmed
from simshot.screening.fault import Fault
from simshot.screening.screen import Screen

LONE_OUTSIDE = 4 * LONE  # beyond its domain a model may be far off, and a test is made there to find that out
CAUSE = "is {:g}, far from the model and from the results beside it, and waits for others to bear it out"


def still_waiting(predictor: Predictor, merged: Merged) -> tuple[Array, Array]:
    """(rows, outputs) the results that waited before, and those of them that new ones may yet bear out."""
    waited = merged.carried(predictor.waiting, False) & ~merged.is_new
    order = _in_order(predictor, merged.rows)
    is_old = (np.isfinite(merged.rows.targets) & ~merged.is_new)[order]
    is_recent = np.zeros(waited.shape, bool)
    is_recent[order] = is_old.sum(axis=0) - is_old.cumsum(axis=0) < NEARBY
    return waited, waited & is_recent


def doubted(predictor: Predictor, merged: Merged, screen: Screen, tested: Rows, errors: Array) -> Array:
    """(rows, outputs) which `tested` results must wait. `errors` are theirs, in standard deviations."""
    assert predictor.rows
    process, past = predictor.process, np.full(predictor.rows.y.shape, np.nan)
    if predictor.past_errors is not None:
        past[predictor.rows.labelled] = predictor.past_errors
    history = np.where(np.isfinite(errors) | merged.is_new, errors, merged.carried(past, np.nan))
    found, order = np.zeros(errors.shape, bool), _in_order(predictor, tested)
    for output, name in enumerate(process.outputs):
        if screen.enabled and name not in screen.keep:
            known = order[np.isfinite(history[order, output])]
            found[known, output] = unconfirmed(history[known, output])
    found &= np.isfinite(errors)
    if found.any():
        is_inside = predictor.domain.judge(process, tested)[0] == "plant"
        found &= is_inside[:, None] | (np.abs(errors) > LONE_OUTSIDE)
    return found


def described(predictor: Predictor, which: Array) -> Iterator[dict[str, str]]:
    """Some of the (rows, outputs) results, as screening describes its faults."""
    rows = predictor.rows
    assert rows
    for row, output in np.argwhere(which):
        fault = Fault(predictor.process.outputs[output], np.array([row]), CAUSE.format(rows.y[row, output]))
        where, name = fault.place(predictor.process, rows, predictor.dated)
        yield {"name": name, "variable": fault.variable, "where": where, "cause": fault.cause}


def _in_order(predictor: Predictor, rows: Rows) -> Array:
    return np.argsort(history_clock(predictor.process, rows), kind="stable")
