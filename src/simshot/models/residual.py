"""The calibrated simulator plus a learnt correction; and the same learner with no simulator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models import gaussian_process
from simshot.models.base import Candidate, Choice, Model
from simshot.models.features import LAG_SHARES, with_history
from simshot.models.physics import Untouched, calibrated_simulator
from simshot.process import Process

WIDE_RATIO = 1.5  # over a narrower range, adding and multiplying are the same


@dataclass(frozen=True)
class CorrectedModel(Model):
    base: Model | None
    corrections: list[gaussian_process.Fitted]  # one for each output
    multiplies: list[bool]  # whether that output's correction is a factor

    def predict(self, rows: Rows) -> Array:
        base = self.base.predict(rows) if self.base else None
        return self._corrected(_features(self.process, rows, base), base)

    def settle(self, x: Array, time: float = 0.0) -> Array:
        base = self.base.settle(x, time) if self.base else None
        now = x if base is None else np.hstack([x, base])
        return self._corrected(np.tile(now, 1 + len(LAG_SHARES) * (self.process.kind == "dynamic")), base)

    def _corrected(self, features: Array, base: Array | None) -> Array:
        learnt = np.column_stack([gaussian_process.predict(fitted, features) for fitted in self.corrections])
        factor = np.exp(np.where(self.multiplies, learnt, 0))
        if base is None:
            return np.where(self.multiplies, factor, learnt)
        return np.where(self.multiplies, base * factor, base + learnt)

    def findings(self) -> list[dict[str, Any]]:
        return self.base.findings() if self.base else []


@dataclass(frozen=True)
class GaussianProcess(Candidate):
    uses_simulator = False

    def obstacle(self) -> str | None:
        return "it does not keep the shape of a curve" if self.context.process.kind == "curve" else None

    def fit(self, train: Rows, choice: Choice) -> Model:
        return _fit_corrections(self.context.process, train, None)


@dataclass(frozen=True)
class Residual(Untouched):
    def obstacle(self) -> str | None:
        return super().obstacle() or GaussianProcess(self.context).obstacle()

    def fit(self, train: Rows, choice: Choice) -> Model:
        base = calibrated_simulator(self.context, train, sensors=True)
        return _fit_corrections(self.context.process, train, base)


def _features(process: Process, rows: Rows, base: Array | None) -> Array:
    if base is None:
        return with_history(process, rows, rows.x)
    # A row that the simulator failed on must not blank the history of all later ones.
    solved = np.isfinite(base).all(axis=1)
    latest = np.maximum.accumulate(np.where(solved, np.arange(len(base)), solved.argmax()))
    return with_history(process, rows, np.hstack([rows.x, base[latest]]))


def _fit_corrections(process: Process, train: Rows, base_model: Model | None) -> CorrectedModel:
    base = base_model.predict(train) if base_model else None
    features = _features(process, train, base)
    corrections, multiplies = [], []
    for output, labels in enumerate(train.targets.T):
        use = np.isfinite(labels) & (True if base is None else np.isfinite(base[:, output]))
        if not use.any():
            raise FloatingPointError(f"no label of '{process.outputs[output]}' is left to learn from")
        y, where = labels[use], (train.time[use], train.run[use])
        simulated = None if base is None else base[use, output]
        fitted = gaussian_process.fit(features[use], y if simulated is None else y - simulated, *where)
        ratio = y if simulated is None else y / np.where(simulated > 0, simulated, np.nan)
        as_factor = None
        if y.max() > WIDE_RATIO * y.min() > 0 and np.isfinite(ratio).all():
            as_factor = gaussian_process.fit(features[use], np.log(ratio), *where)
        better = as_factor is not None and as_factor["evidence"] - np.log(y).sum() > fitted["evidence"]
        corrections.append(as_factor if as_factor and better else fitted)
        multiplies.append(bool(better))
    return CorrectedModel(process, base_model, corrections, multiplies)
