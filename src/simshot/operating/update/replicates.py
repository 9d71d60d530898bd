"""Telling a second test from a correction, when a new steady row has an old one's time and inputs."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.predictor.labels import ABSENT, spread
from simshot.predictor.predictor import Predictor
from simshot.predictor.twins import equal

MOST_APART = 3 * np.sqrt(2)  # of the model's errors: how far two tests of one thing may differ
DECIMALS = range(-6, 9)  # to which a second export may round
MOST_REPLICATES = 5  # rows: a file with more known ones is a second export, however many of them differ
FEWEST_ROUNDED = 3  # rows: fewer may look rounded by chance


def repeatability(predictor: Predictor) -> Array:
    """(outputs,) how far two results may differ, and both be right."""
    assert predictor.rows
    errors = predictor.rows.targets[predictor.rows.labelled] - predictor.held_out
    return MOST_APART * np.array([spread(each[np.isfinite(each)]) for each in errors.T])


def replicates(old: Rows, new: Rows, twin: Array, most_apart: Array) -> Array:
    """(new rows,) those that should stand beside their `twin`, and not replace it.

    If one was meant as a correction, the result that stays is off by no more than noise. A file that mostly
    repeats what it covers is a second export, and what differs in it was corrected.
    """
    ours, theirs = new.y, old.y[twin]
    is_compared = (twin != ABSENT)[:, None] & np.isfinite(ours + theirs)
    roundings = np.any(
        [equal(ours.round(n), theirs) | equal(theirs.round(n), ours) for n in DECIMALS], axis=0
    )
    is_known, is_repeated, is_rounded = (
        (is_compared & each).any(axis=1) for each in (True, equal(ours, theirs), roundings)
    )
    is_repeated |= is_rounded & (is_rounded.sum() >= FEWEST_ROUNDED)
    is_export = 2 * is_repeated.sum() >= is_known.sum() or is_known.sum() > MOST_REPLICATES
    is_near = ~(np.abs(ours - theirs) > most_apart).any(axis=1)
    return is_known & ~is_repeated & is_near & (not is_export)
