"""A trained network with its scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Model
from simshot.models.belief import Belief, Question
from simshot.models.neural.forward import forward, matrices
from simshot.models.neural.windows import windows
from simshot.process import Process
from simshot.runtime.threads import one_blas_thread

MOST_STRETCH = 4.0
FARTHEST_START = 1.5  # in half-ranges from the middle: a run often begins just beyond what follows
WARM_UP = 2  # after one memory, a slow process still shows where it began
ROWS_PER_PASS, WINDOWS_PER_PASS = 16384, 512  # keeps the activations in cache, and memory flat


@dataclass(frozen=True)
class NetworkModel(Model):
    shape: dict[str, Any]  # architecture, layers, nodes
    x_range: Array  # (2, inputs) lowest and highest; an input with an empty range is not read
    y_range: Array  # (2, outputs)
    weights: dict[str, Array]
    warm_up: int = 1  # memories of history before a prediction
    keeps_start: bool = False  # whether every row is told the outputs with which its run began

    @classmethod
    def untrained(cls, process: Process, rows: Rows, shape: dict[str, Any], ignore: list[str]) -> Self:
        """A network scaled to the range of `rows`."""
        x = rows.coordinates(process)
        x_range = np.array([x.min(axis=0), x.max(axis=0)])
        x_range[:, [process.inputs.index(name) for name in ignore]] = 0
        y_range = np.array([np.fmin.reduce(rows.y), np.fmax.reduce(rows.y)])
        return cls(process, shape, x_range, y_range, {}, WARM_UP, keeps_start=True)

    def rescaled_to(self, rows: Rows) -> Self:
        """The same weights, with each output stretched and shifted to the mean and spread of its labels.

        Gradient steps would otherwise spend what the network has learnt on mending a plain offset.
        """
        predicted, y_range = self.predict(rows), self.y_range.copy()
        for output, labels in enumerate(rows.targets.T):
            if (use := np.isfinite(labels)).sum() > 1:
                ours, theirs = predicted[use, output], labels[use]
                stretch = np.clip(theirs.std() / (ours.std() or 1.0), 1 / MOST_STRETCH, MOST_STRETCH)
                y_range[:, output] = theirs.mean() + stretch * (y_range[:, output] - ours.mean())
        return replace(self, y_range=y_range)

    @property
    def feature_count(self) -> int:
        starts = bool(self.process.start_rows) * (1 + self.keeps_start)
        return self.x_range.shape[1] + 2 * len(self.process.outputs) * starts

    @property
    def memory(self) -> int:
        return self.process.memory_rows * self.process.traits.has_memory

    @property
    def settling_rows(self) -> int:
        return super().settling_rows * (self.warm_up if self.process.traits.has_memory else 1)

    @property
    def y_span(self) -> Array:
        span = self.y_range[1] - self.y_range[0]
        return np.where(span > 0, span, 1.0)

    def scaled_outputs(self, y: Array) -> Array:
        """Min-max scaling, less a half: an untrained network then starts in the middle of the range."""
        return (y - self.y_range.mean(axis=0)) / self.y_span

    def outputs(self, scaled: Array) -> Array:
        return scaled * self.y_span + self.y_range.mean(axis=0)

    def features(self, rows: Rows) -> Array:
        """(rows, features): inputs scaled to [-1, 1], then any outputs that start the run, and flags."""
        half_span = (self.x_range[1] - self.x_range[0]) / 2
        x = (rows.coordinates(self.process) - self.x_range.mean(axis=0)) / np.where(
            half_span > 0, half_span, np.inf
        )
        if self.process.start_rows:
            start = np.hstack([np.nan_to_num(2 * self.scaled_outputs(rows.given)), np.isfinite(rows.given)])
            x = np.hstack([x, start])
            if self.keeps_start:  # near the known range, or one wild start would spoil the whole run
                x = np.hstack(
                    [x, start[np.arange(len(rows)) - rows.position].clip(-FARTHEST_START, FARTHEST_START)]
                )
        return x.astype(np.float32)

    def predict(self, rows: Rows) -> Array:
        return _predictions([self], rows)[0]

    @classmethod
    def believe_many(cls, models: Sequence[Self], question: Question) -> list[Belief]:
        """A network and its folds' copies mostly read the same windows, and then run as one."""
        if question.settled or any(model._reading != models[0]._reading for model in models):
            return super().believe_many(models, question)
        return [Belief.exact(mean, question.joint) for mean in _predictions(models, question.rows)]

    @cached_property
    def _reading(self) -> tuple[Any, ...]:
        """Whatever decides its windows, its features and the sizes of its layers."""
        starts = self.y_range.tobytes() if self.process.start_rows else None
        return self.process, self.shape, self.warm_up, self.keeps_start, self.x_range.tobytes(), starts

    @cached_property
    def _matrices(self) -> list[Array]:
        return matrices(self.shape["architecture"], self.weights)


def _predictions(models: Sequence[NetworkModel], rows: Rows) -> list[Array]:
    """Of networks that read the rows alike."""
    first = models[0]
    features, (index, predicts) = first.features(rows), windows(first.process, rows, warm_up=first.warm_up)
    layers = [np.array(each) for each in zip(*(model._matrices for model in models), strict=True)]
    scaled = np.empty((len(models), *rows.given.shape))
    batch = min(max(ROWS_PER_PASS // index.shape[1], 1), WINDOWS_PER_PASS // len(models) + 1)
    with one_blas_thread(), np.errstate(all="ignore"):
        for start in range(0, len(index), batch):
            part, keep = index[start : start + batch], predicts[start : start + batch]
            found = forward(first.shape["architecture"], layers, features[part], first.memory)
            scaled[:, part[keep]] = found[:, keep]
    return [model.outputs(each) for model, each in zip(models, scaled, strict=True)]
