"""The errors of a new model and of the champion, on the labels that both can be judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting.contest import groups
from simshot.models.amended import Shifted
from simshot.models.belief import Question
from simshot.predictor.labels import ABSENT, Labels, spread
from simshot.predictor.predictor import Predictor
from simshot.process import Process

BLANK = 3.0  # the error of a missing prediction, in spreads, so that failing is no way to win


@dataclass(frozen=True)
class Evidence:
    """Arrays are (the new model's labelled rows, the champion's outputs), NaN where a label is no evidence.

    A label is evidence if it is newer than the champion, or if both predicted it out of fold.
    """

    out_of_fold: Array  # the new model's errors
    as_fitted: Array  # the same for the model that is used, which has learnt these labels
    on_old: Array  # the same for an update, on old labels that no change has outdated; otherwise NaN
    champion: Array
    is_newer: Array
    group: Array  # (rows,) rows that share a number are one observation
    share_kept: float  # the new model's labels that are evidence, over all of the champion's
    share_missed: float  # of the champion's labels, those after the last that the new model has

    @classmethod
    def gather(cls, new: Predictor, rows: Rows, champion: Predictor, as_read: Rows) -> Self:
        """`rows` are those that `new` learnt from, and `as_read` the same data as the champion reads it."""
        process, labelled = new.process, rows.labelled
        columns = [process.outputs.index(name) for name in champion.process.outputs]
        afresh = champion.belief(Question(as_read, wanted=as_read.labelled)).mean[as_read.labelled]
        theirs = np.full((labelled.sum(), len(columns)), np.nan)
        is_newer, is_evidence = np.zeros((2, *theirs.shape), bool)
        learnt = missed = 0
        for output, column in enumerate(columns):
            # Each label is followed from the new model's rows, through the champion's reading, to its own.
            ours, read = Labels.of(rows, column, new.dated), Labels.of(as_read, output, new.dated)
            known = Labels.learnt_by(champion, output)
            in_read = ours.places_in(read)
            row, in_read = ours.row[in_read != ABSENT], in_read[in_read != ABSENT]
            in_known = read.places_in(known)
            newer = read.newer_than(known, in_known) | (champion.synthetic and not new.synthetic)
            in_known, newer = in_known[in_read], newer[in_read]

            shared = (in_known != ABSENT) & ~newer
            theirs[row[shared], output] = champion.held_out[known.row[in_known[shared]], output]
            theirs[row[newer], output] = afresh[read.row[in_read[newer]], output]
            is_newer[row, output], is_evidence[row, output] = newer, newer | shared
            learnt += len(known)
            if shared.any() and not newer.any():
                missed += len(known) - 1 - in_known.max()

        measured = np.where(is_evidence, rows.targets[labelled][:, columns], np.nan)
        fitted = new.belief(Question(rows, wanted=labelled)).mean[labelled]
        on_old = _errors(process, measured, _without_offset(new, fitted)[:, columns])
        is_present = np.flatnonzero(labelled) >= (new.recipe or {}).get("level_from", len(rows))
        return cls(
            on_old=np.where(is_present[:, None] & ~is_newer, on_old, np.nan),
            out_of_fold=_errors(process, measured, new.held_out[:, columns]),
            as_fitted=_errors(process, measured, fitted[:, columns]),
            champion=_errors(process, measured, theirs),
            is_newer=is_newer,
            group=groups(process, rows)[labelled],
            share_kept=is_evidence.sum() / learnt,
            share_missed=missed / learnt,
        )


def _without_offset(new: Predictor, fitted: Array) -> Array:
    """What an update adds for the next few results is not meant for earlier ones."""
    return fitted - new.model.offset if isinstance(new.model, Shifted) else fitted


def _errors(process: Process, measured: Array, predicted: Array) -> Array:
    """Sizes without a unit, by the measure that chose the model. NaN where nothing was measured."""
    if process.traits.measure == "aad":
        scale = np.where(measured == 0, np.nan, np.abs(measured))
    else:
        scale = np.array([spread(values[np.isfinite(values)]) or 1.0 for values in measured.T])
    errors = np.abs(predicted - measured) / scale
    return np.where(np.isfinite(measured * scale) & ~np.isfinite(predicted), BLANK, errors)
