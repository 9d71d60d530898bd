"""What a plant knows without any model: the yardsticks for all the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Choice, Model


@dataclass(frozen=True)
class Constant(Model):
    level: Array  # (outputs,)

    def predict(self, rows: Rows) -> Array:
        return np.tile(self.level, (len(rows), 1))


@dataclass(frozen=True)
class Mean(Candidate):
    description = "the mean of the training results"

    def fit(self, train: Rows, choice: Choice) -> Model:
        return Constant(self.context.process, pd.DataFrame(train.y).mean().to_numpy())


@dataclass(frozen=True)
class Persistence(Constant):
    """Each row gets the result before it, and the first ones the last training result."""

    reads_results = True

    def predict(self, rows: Rows) -> Array:
        earlier = pd.DataFrame(rows.y).shift().ffill().to_numpy()
        return np.where(np.isnan(earlier), self.level, earlier)


@dataclass(frozen=True)
class LastResult(Candidate):
    description = "the previous result, which no other model is told"

    def obstacle(self) -> str | None:
        process = self.context.process
        in_order = (process.time or process.traits.has_memory) and not process.traits.whole_runs
        return None if in_order else "it needs results that follow each other in time"

    def fit(self, train: Rows, choice: Choice) -> Model:
        return Persistence(self.context.process, pd.DataFrame(train.y).ffill().to_numpy()[-1])
