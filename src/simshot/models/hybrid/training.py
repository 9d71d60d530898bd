"""Training the networks with Lightning: on semi-empirical points, and through the physical model."""

from collections.abc import Callable
from dataclasses import replace

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from simshot.models.hybrid.estimation import Estimates
from simshot.models.hybrid.model import Networked
from simshot.models.hybrid.networks import forward
from simshot.models.hybrid.runs import logs, take
from simshot.models.training import run_trainer

ITERATIONS_PER_STEP = 10  # of L-BFGS; Lightning's cost is by the step
WEIGHT_DECAY = 1e-5
SMALL_ERROR = 0.02  # relative errors count by their size above this, as in AAD, and by their square below

Networks = dict[str, Tensor]
Loss = Callable[[Networks], Tensor]
# Is told the steps done and the model so far, and says whether to stop.
Watcher = Callable[[int, Networked], bool]


def points_loss(model: Networked) -> Loss:
    """The mean squared error of the log coefficients at the semi-empirical points."""
    conditions = torch.tensor(logs(model.points, model.features))
    targets = torch.tensor(logs(model.points, model.simulator.learnt))
    return lambda networks: nn.functional.mse_loss(forward(networks, conditions), targets)


def curves_loss(model: Networked, found: Estimates) -> Loss:
    """The AAD of the measured curves. The semi-empirical points still hold the networks between the runs."""
    runs, on_points = found.runs, points_loss(model)
    at = take(found.conditions, runs.point_run)
    conditions, measured = torch.tensor(logs(at, model.features)), torch.tensor(runs.point_value)
    correlated = {name: torch.tensor(values) for name, values in model.correlate(at).items()}
    size = measured.clamp(min=runs.floor)
    weight = float(model.points["generated"].sum()) / len(runs.names)  # a point counts as much as a run

    def loss(networks: Networks) -> Tensor:
        learnt = dict(zip(model.simulator.learnt, forward(networks, conditions).exp().unbind(1), strict=True))
        curve = model.simulator.curve(at, runs.point_time, correlated | learnt)
        on_curves = nn.functional.smooth_l1_loss(curve / size, measured / size, beta=SMALL_ERROR)
        return on_curves + weight * on_points(networks)

    return loss


def train(model: Networked, loss: Loss, steps: int, watcher: Watcher | None = None) -> Networked:
    """Networks this small train fastest on the processor, all points at once."""
    learner = _Learner(model, loss, watcher)
    run_trainer(learner, steps)
    return learner.snapshot()


class _Learner(LightningModule):
    def __init__(self, model: Networked, loss: Loss, watcher: Watcher | None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.initial, self.loss, self.watcher = model, loss, watcher
        tensors = {name: torch.tensor(values) for name, values in model.networks.items()}
        self.weights = nn.ParameterDict({name: tensors[name] for name in ("in", "bias", "out", "level")})
        self.networks = tensors | dict(self.weights)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.lbfgs = torch.optim.LBFGS(
            self.parameters(), max_iter=ITERATIONS_PER_STEP, history_size=10, line_search_fn="strong_wolfe"
        )
        return self.lbfgs

    def training_step(self, step: int, _: int) -> None:
        self.lbfgs.step(self._objective)
        if self.watcher and self.watcher(step + 1, self.snapshot()):
            self.trainer.should_stop = True

    def _objective(self) -> Tensor:
        self.lbfgs.zero_grad()
        size = self.networks["in"].square().sum() + self.networks["out"].square().sum()
        objective = self.loss(self.networks) + WEIGHT_DECAY * size
        objective.backward()
        return objective.detach()

    def snapshot(self) -> Networked:
        if not all(weights.isfinite().all() for weights in self.parameters()):
            raise FloatingPointError("The hybrid's networks diverged.")
        return replace(
            self.initial, networks={n: t.detach().numpy().copy() for n, t in self.networks.items()}
        )
