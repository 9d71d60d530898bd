"""The interface of every model: a `Candidate` is a way of learning, and a `Model` is what it learnt."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.simulators.base import Simulator

if TYPE_CHECKING:
    from simshot.models.physics import SimulatorModel

# One value for each searched setting.
Choice = Mapping[str, Any]
# For each setting: a list of options, or {"low", "high", "log"}, in whole numbers if both ends are.
Space = Mapping[str, Any]


@dataclass(frozen=True)
class Model(ABC):
    """A fitted model. Its fields are all that is stored: arrays, JSON values, models and a simulator."""

    process: Process

    @abstractmethod
    def predict(self, rows: Rows) -> Array:
        """(rows, outputs) from inputs and `rows.given` alone; NaN where it cannot compute."""

    def settle(self, x: Array, time: float = 0.0) -> Array:
        """(cases, outputs) after holding each row of inputs until settled, or a curve until `time` s."""
        cases = len(x)
        hold = self.process.settling_rows
        times = np.tile(time + np.arange(hold) * (self.process.step_s or 0.0), cases)
        rows = Rows.of(self.process, x.repeat(hold, axis=0), time=times, run=np.arange(cases).repeat(hold))
        return self.predict(rows)[hold - 1 :: hold]

    def parts(self) -> list["Model"]:
        """The models that this one is built from. One that has any also writes `from_parts`."""
        return []

    def from_parts(self, rows: Rows, predictions: list[Array]) -> Array:
        """The same as `predict`, given what each of `parts` predicts."""
        raise NotImplementedError

    @classmethod
    def predict_many(cls, models: Sequence[Self], rows: Rows) -> list[Array]:
        """Each model's predictions. A class whose models can share work does so here."""
        return [model.predict(rows) for model in models]

    def calibrated(self) -> "SimulatorModel | None":
        """The calibrated simulator that this model is, or is built from."""
        return next(filter(None, (part.calibrated() for part in self.parts())), None)

    def findings(self) -> list[dict[str, Any]]:
        """Tables of what the fit found, for the report: {"title", "note", "rows": [{column: value}]}."""
        return []

    def semi_empirical(self) -> dict[str, Array]:
        """The columns of any generated points that the fit trained on, to be versioned."""
        return {}


@dataclass(frozen=True)
class Context:
    """What every candidate may use. None of it comes from a plant label."""

    process: Process
    seed: int = 0
    simulator: Simulator | None = None
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # support range of each input
    pretrained: Model | None = None  # the network that learnt the support set
    accelerator: str = "cpu"
    calibration_starts: int = 3
    memo: dict[str, Any] = field(default_factory=dict)  # fits that candidates share, keyed by their rows


@dataclass(frozen=True)
class Outcome:
    """The result of trying one choice of settings."""

    loss: float  # on validation labels; NaN if the fit diverged
    curve: tuple[tuple[int, float], ...] = ()  # (iteration, validation loss)
    pruned: bool = False
    found: Choice = field(default_factory=dict)  # settings that the trial itself chose, such as when to stop


@dataclass(frozen=True)
class Candidate(ABC):
    """Everything that reads labels happens in `fit`, so that a fold can repeat it honestly."""

    context: Context
    uses_simulator: ClassVar[bool] = True
    is_network: ClassVar[bool] = False

    @property
    def description(self) -> str:
        """What it is in a few plain words, for the report. A class attribute serves too."""
        return ""

    def obstacle(self) -> str | None:
        """Why this candidate cannot model the process, if it cannot."""
        return None

    def search_space(self) -> Space:
        return {}

    @abstractmethod
    def fit(self, train: Rows, choice: Choice) -> Model:
        """Learn from the labels of `train`. The same rows, choice and seed give the same model.

        Raises FloatingPointError if the fit breaks down; the trial or the candidate then drops out.
        """

    def attempt(self, train: Rows, validation: Rows, choice: Choice, par: Mapping[int, float]) -> Outcome:
        """Try a choice, for a candidate with a search space. `par` is the loss to beat at each iteration."""
        raise NotImplementedError

    def sweep(self, train: Rows, validation: Rows, choice: Choice) -> dict[int, Array]:
        """Each output's mean squared validation error by iteration, if the number of iterations matters."""
        return {}
