"""Levelling a model where it turns against a declared direction, though its overall trend is right."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.models.effects import anchors

STOPS = 12  # along the input's range at the labels


@dataclass(frozen=True)
class Monotone(BayesianModel):
    """Each row is followed along one input. Its value is the mean of two bounds that never turn back: the
    highest value so far, and the lowest that is still to come. Where nothing turns, both are its own value.
    """

    inner: Model
    column: int
    stops: Array  # values of that input
    signs: Array  # (outputs,) 0 for one that is left as it is

    @property
    def knows_its_error(self) -> bool:  # type: ignore[override]
        return self.inner.knows_its_error

    def parts(self) -> list[Model]:
        return [self.inner]

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        x, own = question.rows.x, self.signs * parts[0].mean
        path = self.signs * _along(self.inner, x, self.column, self.stops)
        is_before = (self.stops[:, None] <= x[:, self.column])[..., None]
        highest = np.fmax(own, np.fmax.reduce(np.where(is_before, path, np.nan)))
        lowest = np.fmin(own, np.fmin.reduce(np.where(is_before, np.nan, path)))
        moves = self.signs * ((highest + lowest) / 2 - own)
        pairs = zip(parts[0].outputs, moves.T, strict=True)
        return Belief([replace(each, mean=each.mean + move) for each, move in pairs])

    def findings(self) -> list[dict[str, Any]]:
        return self.inner.findings()


def levelled(model: Model, train: Rows, tolerance: Array) -> Model:
    """Levelled along each input on which it turns back by more than the (outputs,) `tolerance`."""
    signs, labelled = np.array(model.process.declared_signs), train.x[train.labelled]
    for column in np.flatnonzero(signs.any(axis=1)).tolist():
        stops = np.linspace(labelled[:, column].min(), labelled[:, column].max(), STOPS)
        path = signs[column] * _along(model, anchors(train), column, stops)
        turns = (np.maximum.accumulate(path) - path > tolerance).any(axis=(0, 1))
        if turns.any():
            model = Monotone(model.process, model, column, stops, signs[column] * turns)
    return model


def _along(model: Model, x: Array, column: int, stops: Array) -> Array:
    """(stops, rows, outputs)"""
    moved = np.tile(x, (len(stops), 1, 1))
    moved[..., column] = stops[:, None]
    return model.settle(np.concatenate(moved)).reshape(len(stops), len(x), -1)
