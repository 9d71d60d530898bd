"""Predicting with several models at once, so that like parts can share their work."""

from collections import defaultdict
from collections.abc import Iterator

from simshot.data.rows import Array, Rows
from simshot.models.base import Model


def predict_together(models: list[Model], rows: Rows) -> list[Array]:
    """The same as each model's own `predict`. They must be of one process and one simulator."""
    alike = defaultdict(list)
    for leaf in (leaf for model in models for leaf in _leaves(model)):
        alike[type(leaf)].append(leaf)
    known = {
        id(leaf): predicted
        for kind, leaves in alike.items()
        for leaf, predicted in zip(leaves, kind.predict_many(leaves, rows), strict=True)
    }

    def assemble(model: Model) -> Array:
        parts = model.parts()
        return model.from_parts(rows, list(map(assemble, parts))) if parts else known[id(model)]

    return list(map(assemble, models))


def _leaves(model: Model) -> Iterator[Model]:
    for part in model.parts():
        yield from _leaves(part)
    if not model.parts():
        yield model
