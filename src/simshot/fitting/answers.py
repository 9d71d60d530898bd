"""Asking rival models about rows whose labels are to judge them."""

from collections.abc import Mapping

from simshot.data.rows import Array, Rows
from simshot.models.base import BREAKDOWNS, Model, beliefs
from simshot.models.belief import Belief, Question


def answers(models: Mapping[str, Model], rows: Rows, wanted: Array) -> dict[str, Belief | str]:
    """Each one's belief, or why it broke down. Only a model that `reads_results` is shown any label."""
    found: dict[str, Belief | str] = {}
    for is_told in (False, True):
        alike = {name: each for name, each in models.items() if each.reads_results == is_told}
        found |= _together(alike, Question(rows.keeping_labels(is_told), wanted=wanted))
    return {name: found[name] for name in models}


def _together(models: Mapping[str, Model], question: Question) -> Mapping[str, Belief | str]:
    """One call of the simulator serves them all. After a breakdown, each is asked alone."""
    try:
        return dict(zip(models, beliefs(list(models.values()), question), strict=True))
    except BREAKDOWNS as error:
        if len(models) == 1:
            return dict.fromkeys(models, str(error))
        return {name: _together({name: each}, question)[name] for name, each in models.items()}
