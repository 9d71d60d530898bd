"""A trained network with its scaling."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from simshot.data.rows import Array, Rows
from simshot.models.base import Model
from simshot.models.neural.networks import Network
from simshot.models.neural.windows import windows
from simshot.process import Process

MOST_STRETCH = 4.0
FARTHEST_START = 1.5  # in half-ranges from the middle: a run often begins just beyond what follows
WARM_UP = 2  # after one memory, a slow process still shows where it began
ROWS_PER_PASS = 16384  # keeps the activations in cache, and memory flat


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

    def build(self) -> Network:
        """A new torch module, with this model's weights if it has any."""
        outputs = len(self.process.outputs)
        inputs = self.x_range.shape[1] + 2 * outputs * bool(self.process.start_rows) * (1 + self.keeps_start)
        memory = self.process.memory_rows * (self.process.traits.has_memory)
        network = Network(inputs=inputs, outputs=outputs, memory=memory, **self.shape)
        if self.weights:
            network.load_state_dict({name: torch.tensor(values) for name, values in self.weights.items()})
        return network

    @cached_property
    def _network(self) -> Network:
        return self.build().eval().requires_grad_(False)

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
        features = self.features(rows)
        index, predicts = windows(self.process, rows, warm_up=self.warm_up)
        scaled = np.empty(rows.given.shape)
        batch = max(ROWS_PER_PASS // index.shape[1], 1)
        with torch.inference_mode():
            for start in range(0, len(index), batch):
                part, keep = index[start : start + batch], predicts[start : start + batch]
                scaled[part[keep]] = self._network(torch.from_numpy(features[part])).numpy()[keep]
        return self.outputs(scaled)
