"""The interface of every model: a `Candidate` is a way of learning, and a `Model` is what it learnt."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief, Question
from simshot.process import Process
from simshot.simulators.base import Simulator

if TYPE_CHECKING:
    from simshot.models.physics import SimulatorModel

# One value for each searched setting.
Choice = Mapping[str, Any]
# For each setting: a list of options, or {"low", "high", "log"}, in whole numbers if both ends are.
Space = Mapping[str, Any]
Fit = TypeVar("Fit")
PHYSICS_ODDS = 30.0
BREAKDOWNS = (FloatingPointError, np.linalg.LinAlgError)  # of one fit, which then drops out


@dataclass(frozen=True)
class Model(ABC):
    """A fitted model. Its fields are all that is stored: arrays, JSON values, models and a simulator."""

    process: Process
    knows_its_error: ClassVar[bool] = False  # otherwise validation finds it
    reads_results: ClassVar[bool] = False  # whether it is shown earlier labels: only a baseline may be

    @abstractmethod
    def predict(self, rows: Rows) -> Array:
        """(rows, outputs) from inputs and `rows.given` alone; NaN where it cannot compute."""

    @property
    def settling_rows(self) -> int:
        return self.process.settling_rows

    def settle(self, x: Array, time: float = 0.0) -> Array:
        """(cases, outputs) after holding each row of inputs until settled, or a curve until `time` s."""
        cases = len(x)
        hold = self.settling_rows
        times = np.tile(time + np.arange(hold) * (self.process.step_s or 0.0), cases)
        rows = Rows.of(self.process, x.repeat(hold, axis=0), time=times, run=np.arange(cases).repeat(hold))
        return self.predict(rows)[hold - 1 :: hold]

    def parts(self) -> list["Model"]:
        """The models that this one is built from."""
        return []

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        """Its answer, given those of its `parts`. One that is not a `BayesianModel` states no doubt."""
        rows = question.rows
        mean = self.settle(rows.x, float(rows.time[0])) if question.settled else self.predict(rows)
        return Belief.exact(mean, question.joint)

    @classmethod
    def believe_many(cls, models: Sequence[Self], question: Question) -> list[Belief]:
        """The answers of models that have no parts. A class whose models can share work does so here."""
        return [model.believe(question, []) for model in models]

    def belief(self, question: Question) -> Belief:
        """Its answer, for which like parts, however deep they lie, work together."""
        return beliefs([self], question)[0]

    def leaves(self) -> list["Model"]:
        """The models without parts that it is built from."""
        return [leaf for part in self.parts() for leaf in part.leaves()] or [self]

    def calibrated(self) -> "SimulatorModel | None":
        """The calibrated simulator that this model is, or is built from."""
        return next(filter(None, (part.calibrated() for part in self.parts())), None)

    def findings(self) -> list[dict[str, Any]]:
        """Tables of what the fit found, for the report: {"title", "note", "rows": [{column: value}]}."""
        return []

    def semi_empirical(self) -> dict[str, Array]:
        """The columns of any generated points that the fit trained on, to be versioned."""
        return {}


def beliefs(models: Sequence[Model], question: Question) -> list[Belief]:
    """The answers of several models, whose leaves of one class work together."""
    alike = defaultdict(list)
    for leaf in {id(leaf): leaf for model in models for leaf in model.leaves()}.values():
        alike[type(leaf)].append(leaf)
    of_leaves = {
        id(leaf): answer
        for kind, members in alike.items()
        for leaf, answer in zip(members, kind.believe_many(members, question), strict=True)
    }
    return [_assembled(model, question, of_leaves) for model in models]


def _assembled(model: Model, question: Question, of_leaves: Mapping[int, Belief]) -> Belief:
    parts = [_assembled(part, question, of_leaves) for part in model.parts()]
    return model.believe(question, parts) if parts else of_leaves[id(model)]


@dataclass(frozen=True)
class BayesianModel(Model):
    """A model that writes `believe` in place of `predict`, and so says how sure it is of each row."""

    knows_its_error = True

    @abstractmethod
    def believe(self, question: Question, parts: list[Belief]) -> Belief: ...

    def predict(self, rows: Rows) -> Array:
        return self.belief(Question(rows)).mean

    def settle(self, x: Array, time: float = 0.0) -> Array:
        return self.belief(Question.settling(self.process, x, time)).mean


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

    def remembered(self, name: str, rows: Rows, fit: Callable[[], Fit]) -> Fit:
        """The result of `fit`, which runs once for these rows."""
        if (key := f"{name} {rows.digest()}") not in self.memo:
            self.memo[key] = fit()
        return self.memo[key]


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
    uses_simulator: ClassVar[bool] = False
    is_network: ClassVar[bool] = False
    needs_every_output: ClassVar[bool] = False  # measured: a curve process may have some that are not

    @property
    def description(self) -> str:
        """What it is in a few plain words, for the report. A class attribute serves too."""
        return ""

    def obstacle(self) -> str | None:
        """Why this candidate cannot model the process, if it cannot."""
        return None

    def obstacle_in(self, rows: Rows) -> str | None:
        """Why it does not suit these training rows, if it does not."""
        measured = np.isfinite(rows.targets).any(axis=0).all()
        return "an output was never measured" if self.needs_every_output and not measured else None

    def plausibility(self, rows: Rows) -> float:
        """Its weight in the average before any validation. Physics holds where the labels do not reach."""
        return PHYSICS_ODDS if self.uses_simulator else 1.0

    def search_space(self) -> Space:
        return {}

    def first_choice(self) -> Choice:
        """Settings that usually do well. The search begins with those that lie in its space."""
        return {}

    @abstractmethod
    def fit(self, train: Rows, choice: Choice) -> Model:
        """Learn from the labels of `train`. The same rows, choice and seed give the same model.

        Raises FloatingPointError if the fit breaks down; the trial or the candidate then drops out.
        """

    def prepared(self, train: Rows) -> Self:
        """The same candidate, with the work done that all the trials on `train` share."""
        return self

    def attempt(self, train: Rows, validation: Rows, choice: Choice, par: Mapping[int, float]) -> Outcome:
        """Try a choice, for a candidate with a search space. `par` is the loss to beat at each iteration."""
        raise NotImplementedError

    def sweep(self, train: Rows, validation: Rows, choice: Choice) -> dict[int, Array]:
        """Each output's mean squared validation error by iteration, if the number of iterations matters."""
        return {}
