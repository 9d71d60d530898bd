"""Training a network from random weights: the baselines, and pretraining."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from simshot.data.rows import Array, Rows
from simshot.errors import unknown
from simshot.models.base import Candidate, Choice, Model, Outcome, Space
from simshot.models.neural.learner import Learner, Plan
from simshot.models.neural.model import NetworkModel

ARCHITECTURES = {
    "lstm": "an LSTM network",
    "rnn": "a plain recurrent network",
    "fnn": "a feedforward network",
    "narx": "a network that feeds back its own predictions",
}
# A high annealed rate lags at first and wins at the end, so a search that prunes would not find it.
BOLD_START = {"layers": 2, "nodes": 32, "learning_rate": 0.03, "l2": 1e-8, "optimiser": "adam"}


@dataclass(frozen=True, kw_only=True)
class Scratch(Candidate):
    """A network that learns from its training rows alone. On the support set, this is pretraining."""

    is_network = True
    space: Space
    iterations: int
    batch_rows: int
    check_every: int
    patience: int
    architecture: str = "lstm"
    anneal: bool = False
    ignore: list[str] = field(default_factory=list)  # inputs that the network may not read

    @property
    def description(self) -> str:
        return f"{ARCHITECTURES.get(self.architecture)}, trained on the plant's rows alone"

    def search_space(self) -> Space:
        return self.space

    def first_choice(self) -> Choice:
        return BOLD_START if self.anneal else {}

    def starting_model(self, train: Rows, choice: Choice) -> NetworkModel:
        process = self.context.process
        for name in set(self.ignore) - set(process.inputs):
            raise unknown("input in network.ignore", name, process.inputs)
        shape = {"architecture": self.architecture, "layers": choice["layers"], "nodes": choice["nodes"]}
        return NetworkModel.untrained(process, train, shape, self.ignore)

    def plan(self, choice: Choice) -> Plan:
        return Plan(
            iterations=choice.get("iterations", self.iterations),
            learning_rate=choice["learning_rate"],
            l2=choice["l2"],
            optimiser=choice["optimiser"],
            batch_rows=self.batch_rows,
            check_every=self.check_every,
            anneal=self.anneal,
        )

    def learner(self, train: Rows, validation: Rows | None, choice: Choice, **changes: Any) -> Learner:
        plan = replace(self.plan(choice), **changes)
        return Learner(self.starting_model(train, choice), train, validation, plan, self.context.seed)

    def fit(self, train: Rows, choice: Choice) -> Model:
        return self.learner(train, None, choice).learn(self.context.accelerator)

    def attempt(self, train: Rows, validation: Rows, choice: Choice, par: Mapping[int, float]) -> Outcome:
        learner = self.learner(train, validation, choice, par=par, patience=self.patience)
        learner.learn(self.context.accelerator)
        iteration, loss = min(learner.curve, key=lambda point: point[1])
        return Outcome(loss, tuple(learner.curve), learner.pruned, {"iterations": iteration})

    def sweep(self, train: Rows, validation: Rows, choice: Choice) -> dict[int, Array]:
        learner = self.learner(train, validation, choice, iterations=self.iterations)
        learner.learn(self.context.accelerator)
        return {iteration: error for (iteration, _), error in zip(learner.curve, learner.errors, strict=True)}
