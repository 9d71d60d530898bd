"""The new results as a test of the model, which has not yet seen them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting import split
from simshot.models.amended import Correction
from simshot.models.base import Model, beliefs
from simshot.models.belief import Belief, Question
from simshot.predictor.news import News, all_news
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.regression.history import reaching

FOLDS = 4


@dataclass(frozen=True)
class Trial:
    """Arrays are (rows, outputs), and NaN where a result is not new."""

    mean: Array
    variance: Array  # as the model states it, before `Intervals` widen it
    members: dict[str, Array]  # their means
    news: list[News]  # whose rows count from `first`
    first: int
    moved: Array  # what was added to each mean, for a drift that the other new results show
    doubted: Array  # the results that may be mistakes: they are predicted, but are no `news`

    @classmethod
    def of(
        cls, predictor: Predictor, members: dict[str, Model], rows: Rows, doubt: Callable[[Array], Array]
    ) -> Self:
        """`rows` have no blank input, and only the new results. `doubt` picks some by their errors."""
        process, span = predictor.process, reaching(predictor.process, rows, rows.labelled)
        question = Question(rows[span].keeping_labels(False))
        own, *parts = beliefs([predictor.model, *members.values()], question)
        stated = predictor.widened(own, question)

        def whole(values: Array) -> Array:
            placed = np.full(rows.y.shape, np.nan)
            placed[span] = values
            return np.where(np.isfinite(rows.targets), placed, np.nan)

        doubted = doubt(whole((rows.y[span] - stated.mean) / np.sqrt(np.maximum(stated.variance, 1e-200))))
        trusted = replace(rows, y=np.where(doubted, np.nan, rows.y))[span]
        news = all_news(predictor, trusted, stated)
        mean, variance = _corrected(process, trusted, own, news)
        means = {name: whole(part.mean) for name, part in zip(members, parts, strict=True)}
        return cls(whole(mean), whole(variance), means, news, span.start, whole(mean - own.mean), doubted)

    @property
    def suspected(self) -> list[int | None]:
        """For each output, the row from which the results contradict the model."""
        return [self.first + int(each.row[each.since[0]]) if each.drifted else None for each in self.news]


def _corrected(process: Process, rows: Rows, belief: Belief, news: list[News]) -> tuple[Array, Array]:
    """Errors that are a drift say nothing of the updated model. What the other results leave of them does."""
    mean, variance, drifted = belief.mean, belief.variance, np.full(rows.y.shape, np.nan)
    for each in news:
        drifted[each.row[each.since], each.output] = rows.y[each.row[each.since], each.output]
    rows = replace(rows, y=drifted)
    fold = split.blocks(process, rows, FOLDS) if rows.labelled.any() else np.full(len(rows), -1)
    for number in range(fold.max() + 1):
        correction = Correction.fit(process, rows.keeping_labels(fold != number), belief.mean)
        corrected = correction.added_to(belief, process, Question(rows, wanted=fold == number))
        judged = np.isfinite(drifted) & (fold == number)[:, None]
        mean[judged], variance[judged] = corrected.mean[judged], corrected.variance[judged]
    return mean, variance
