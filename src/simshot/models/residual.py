"""A base model plus a learnt correction. The base is the calibrated simulator, or a sparse linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models import gaussian_process
from simshot.models.base import Candidate, Choice, Model
from simshot.models.features import LAG_SHARES, with_history
from simshot.models.linear import ForwardSelection
from simshot.models.physics import Untouched, calibrated_simulator
from simshot.process import Process

WIDE_RATIO = 1.5  # over a narrower range, adding and multiplying are the same


@dataclass(frozen=True)
class CorrectedModel(Model):
    base: Model
    corrections: list[gaussian_process.Fitted]  # one for each output
    multiplies: list[bool]  # whether that output's correction is a factor

    def predict(self, rows: Rows) -> Array:
        return self.from_parts(rows, [self.base.predict(rows)])

    def parts(self) -> list[Model]:
        return [self.base]

    def from_parts(self, rows: Rows, predictions: list[Array]) -> Array:
        (base,) = predictions
        return self._corrected(_features(self.process, rows, base), base)

    def settle(self, x: Array, time: float = 0.0) -> Array:
        base, copies = self.base.settle(x, time), 1 + len(LAG_SHARES) * (self.process.traits.has_memory)
        return self._corrected(np.tile(np.hstack([x, base]), copies), base)

    def _corrected(self, features: Array, base: Array) -> Array:
        learnt = np.column_stack([gaussian_process.predict(fitted, features) for fitted in self.corrections])
        return np.where(self.multiplies, base * np.exp(learnt * self.multiplies), base + learnt)

    def findings(self) -> list[dict[str, Any]]:
        return self.base.findings()


@dataclass(frozen=True)
class GaussianProcess(Candidate):
    """Far from its data a Gaussian process falls back on its base, so it gets one that extrapolates."""

    uses_simulator = False
    description = "a regression on a few inputs, corrected by a Gaussian process"

    def obstacle(self) -> str | None:
        return "it does not keep the shape of a curve" if self.context.process.traits.time_is_input else None

    def fit(self, train: Rows, choice: Choice) -> Model:
        return _with_corrections(ForwardSelection(self.context).fit(train, {}), train)


@dataclass(frozen=True)
class Residual(Untouched):
    description = "the calibrated simulator plus a learnt correction"

    def obstacle(self) -> str | None:
        return super().obstacle() or GaussianProcess(self.context).obstacle()

    def fit(self, train: Rows, choice: Choice) -> Model:
        return _with_corrections(calibrated_simulator(self.context, train, sensors=True), train)


def _features(process: Process, rows: Rows, base: Array) -> Array:
    # A row that the simulator failed on must not blank the history of all later ones.
    solved = np.isfinite(base).all(axis=1)
    latest = np.maximum.accumulate(np.where(solved, np.arange(len(base)), solved.argmax()))
    return with_history(process, rows, np.hstack([rows.x, base[latest]]))


def _with_corrections(model: Model, train: Rows) -> CorrectedModel:
    process, base = model.process, model.predict(train)
    features = _features(process, train, base)
    corrections, multiplies = [], []
    for name, labels, guesses in zip(process.outputs, train.targets.T, base.T, strict=True):
        if not (use := np.isfinite(labels - guesses)).any():
            raise FloatingPointError(f"no label of '{name}' is left to learn from")
        y, where = labels[use], (train.time, train.run)
        fitted, as_factor = gaussian_process.fit(features, labels - guesses, *where), False
        if y.max() > WIDE_RATIO * y.min() > 0 and guesses[use].min() > 0:
            factor = gaussian_process.fit(features, np.log(labels / np.where(use, guesses, np.nan)), *where)
            if factor["evidence"] - np.log(y).sum() > fitted["evidence"]:
                fitted, as_factor = factor, True
        corrections.append(fitted)
        multiplies.append(as_factor)
    return CorrectedModel(process, model, corrections, multiplies)
