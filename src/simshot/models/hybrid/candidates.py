"""Ways of learning a curve on a semi-empirical simulator. Torch and Lightning load on the first fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from simshot.data.rows import Rows
from simshot.errors import SimshotError, unknown
from simshot.models.base import Candidate, Choice, Model, Outcome, Space
from simshot.models.hybrid.runs import Runs, logs
from simshot.models.loss import loss
from simshot.simulators.semi_empirical import SemiEmpirical
from simshot.support.extension import METHODS, Method

if TYPE_CHECKING:
    from simshot.models.hybrid.estimation import Estimates
    from simshot.models.hybrid.model import Correlated, Networked

HIDDEN_UNITS, STEPS = 6, 10  # unless the search chooses them
MOST_STEPS, PATIENCE = 15, 5


@dataclass(frozen=True)
class Correlations(Candidate):
    """Correlations fitted to the training runs feed the physical model, without networks."""

    uses_simulator = True
    refined: bool = False  # also fit the simulator's refinements of its classical model

    @property
    def description(self) -> str:
        return "the physical model, with fitted correlations for its coefficients"

    @property
    def simulator(self) -> SemiEmpirical:
        return cast(SemiEmpirical, self.context.simulator)

    def obstacle(self) -> str | None:
        process = self.context.process
        if not process.traits.time_is_input or not isinstance(self.context.simulator, SemiEmpirical):
            return "it needs a process of kind 'curve', and a simulator that is SemiEmpirical"
        if set(process.inputs) != set(self.simulator.inputs):
            return (
                f"its inputs must be exactly {', '.join(self.simulator.inputs)}; "
                "declare your own values of a physical property as an output"
            )
        if strangers := [name for name in process.outputs if name not in self.simulator.results]:
            return f"the simulator does not give {', '.join(strangers)}"
        return self._needs_curves() if self.refined else None

    def _needs_curves(self) -> str | None:
        outputs = self.context.process.outputs
        if self.simulator.curve_name not in outputs or set(self.simulator.learnt) <= set(outputs):
            return "it learns from measured curves, and this process tabulates their coefficients instead"
        return None

    def fit(self, train: Rows, choice: Choice) -> Model:
        return self._correlated(self._estimates(train))

    def _estimates(self, train: Rows) -> "Estimates":
        from simshot.models.hybrid.estimation import estimate

        def fit() -> "Estimates":
            return estimate(
                self.simulator, Runs.of(self.context.process, self.simulator, train), self.refined
            )

        return self.context.remembered(f"run estimates {self.refined}", train, fit)

    def _correlated(self, found: "Estimates") -> "Correlated":
        from simshot.models.hybrid.findings import tables
        from simshot.models.hybrid.model import Correlated

        own, findings = found.runs.own_properties(self.simulator), tables(self.simulator, found)
        return Correlated(self.context.process, self.simulator, found.parameters, own, findings)


@dataclass(frozen=True)
class Hybrid(Correlations):
    """The method of Fonseca and others (1999): networks learn the runs' coefficients and their extension."""

    is_network = True
    extension: Method = "mem"
    points_per_run: int = 9  # the paper's 90 for ten runs of pepper, and 54 for six of rosemary
    tuning_steps: int = 0  # further steps on the measured curves themselves, through the physical model
    # Choose the sizes and the steps on validation runs. It gains little: the networks only smooth points.
    search: bool = False

    def __post_init__(self) -> None:
        if self.extension not in METHODS:
            raise unknown("extension", self.extension, METHODS)
        if self.points_per_run < 1:
            raise SimshotError(f"Set points_per_run to 1 or more, not {self.points_per_run}.")

    @property
    def description(self) -> str:
        model = "a refined physical model" if self.refined else "the physical model"
        tuned = ", then on the measured curves" if self.tuning_steps else ""
        return (
            f"networks that give {model} its coefficients, trained on {self.extension.upper()} points{tuned}"
        )

    def obstacle(self) -> str | None:
        return super().obstacle() or (self._needs_curves() if self.tuning_steps else None)

    def search_space(self) -> Space:
        searched = self.simulator.learnt if self.search else ()
        return {f"hidden_{name}": {"low": 2, "high": 12, "log": False} for name in searched}

    def fit(self, train: Rows, choice: Choice) -> Model:
        from simshot.models.hybrid import training

        found = self._estimates(train)
        model = self._untrained(found, choice)
        model = training.train(model, training.points_loss(model), choice.get("steps", STEPS))
        return self._tuned(model, found)

    def attempt(self, train: Rows, validation: Rows, choice: Choice, par: Mapping[int, float]) -> Outcome:
        """Stop early on the validation runs. A trial is too short to be worth pruning."""
        from simshot.models.hybrid import training

        def judge(model: Model) -> float:
            return loss(self.context.process, validation, model.predict(validation))

        losses: dict[int, float] = {}
        models: dict[int, Networked] = {}

        def best() -> int:
            return min(losses, key=losses.__getitem__)

        def watch(step: int, model: "Networked") -> bool:
            models[step], losses[step] = model, judge(model)
            return step - best() >= PATIENCE

        found = self._estimates(train)
        model = self._untrained(found, choice)
        training.train(model, training.points_loss(model), MOST_STEPS, watch)
        model = self._tuned(models[best()], found)
        return Outcome(judge(model), tuple(losses.items()), found={"steps": best()})

    def _untrained(self, found: "Estimates", choice: Choice) -> "Networked":
        from simshot.models.hybrid.model import Networked
        from simshot.models.hybrid.networks import start
        from simshot.models.hybrid.points import draw, semi_empirical_points

        correlated, learnt, seed = self._correlated(found), self.simulator.learnt, self.context.seed
        drawn = draw(found.runs.inputs, self.context.bounds, self.points_per_run, seed)
        points = semi_empirical_points(correlated, found, self.extension, drawn)
        features = list(found.conditions)
        relevant = np.array([[feature in found.depends_on[name] for name in learnt] for feature in features])
        sizes = [choice.get(f"hidden_{name}", HIDDEN_UNITS) for name in learnt]
        networks = start(logs(points, features), logs(points, learnt), relevant, sizes, seed)
        arrays = {name: tensor.numpy() for name, tensor in networks.items()}
        return Networked(**vars(correlated), features=features, networks=arrays, points=points)

    def _tuned(self, model: "Networked", found: "Estimates") -> "Networked":
        from simshot.models.hybrid import training

        if not self.tuning_steps or not len(found.runs.point_run):
            return model
        return training.train(model, training.curves_loss(model, found), self.tuning_steps)
