"""Where the plant is now, beside the model."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.belief import Question
from simshot.predictor.news import all_news
from simshot.predictor.predictor import Predictor


def present_offset(predictor: Predictor, rows: Rows) -> tuple[Array, Array]:
    """What to add to predictions for the plant as it is at the end of `rows`, and the variance of that.

    Each is (outputs,), and zero unless the new results among those rows show a shift.
    """
    found = np.zeros((len(predictor.process.outputs), 2))
    if rows.labelled.any():
        belief = predictor.belief(Question(rows, wanted=rows.labelled))
        found[:] = [news.offset() for news in all_news(predictor, rows, belief)]
    return found[:, 0], found[:, 1]
