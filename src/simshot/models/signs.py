"""Keeping a fit to the directions that the user has declared."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import BayesianModel, Candidate, Choice, Model
from simshot.models.belief import Belief, Question
from simshot.models.effects import effects
from simshot.models.monotone import levelled

NEGLIGIBLE = 0.01  # of an output's spread: a smaller effect has no direction


@dataclass(frozen=True)
class Blinkered(BayesianModel):
    """Each output has its own model, for which some inputs never move."""

    models: list[Model]
    held: Array  # (outputs, inputs) the value at which each is held, or NaN

    @property
    def knows_its_error(self) -> bool:  # type: ignore[override]
        return self.models[0].knows_its_error

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        beliefs = [
            model.belief(replace(question, rows=_holding(question.rows, held)))
            for model, held in zip(self.models, self.held, strict=True)
        ]
        return Belief([belief.outputs[output] for output, belief in enumerate(beliefs)])

    def calibrated(self) -> Any:
        return self.models[0].calibrated()

    def findings(self) -> list[dict[str, Any]]:
        inputs, outputs = self.process.inputs, self.process.outputs
        rows = [{"input": inputs[i], "output": outputs[o]} for o, i in np.argwhere(np.isfinite(self.held))]
        note = "The data shows the opposite of the declared direction, so the model is not shown this input."
        return [{"title": "Effects left out", "note": note, "rows": rows}, *self.models[0].findings()]


def fit_with_signs(candidate: Candidate, train: Rows, choice: Choice) -> Model:
    """An input whose effect comes out the wrong way is taken out of that output's model.

    For a linear model, this is the best fit that obeys the signs.
    """
    process, first = candidate.context.process, candidate.fit(train, choice)
    signs = np.array(process.declared_signs)
    if not (declared := np.flatnonzero(signs.any(axis=1))).size:
        return first
    simulator = candidate.context.simulator if candidate.uses_simulator else None
    needed = np.isin(process.inputs, simulator.inputs if simulator else [])
    models, held = [first] * len(process.outputs), np.full(signs.T.shape, np.nan)
    for output, name in enumerate(process.outputs):
        while True:
            model = Blinkered(process, models, held)
            along = signs[declared, output] * effects(model, train, declared)[..., output].mean(axis=1)
            if not along.min() < -NEGLIGIBLE * np.nanstd(train.y[:, output]):
                break
            worst = declared[along.argmin()]
            if needed[worst]:
                raise FloatingPointError(
                    f"it has {process.inputs[worst]} move {name} against the declared sign"
                )
            held[output, worst] = np.median(train.x[:, worst])
            models[output] = candidate.fit(_holding(train, held[output]), choice)
    fitted = first if np.isnan(held).all() else Blinkered(process, models, held)
    if not process.traits.rows_stand_alone:  # on the way to settling, a response may well turn
        return fitted
    return levelled(fitted, train, NEGLIGIBLE * np.nanstd(train.y, axis=0))


def _holding(rows: Rows, held: Array) -> Rows:
    return replace(rows, x=np.where(np.isnan(held), rows.x, held))
