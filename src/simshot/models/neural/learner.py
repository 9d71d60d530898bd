"""The Lightning module that trains a network, whether from scratch or from pretrained weights."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError, unknown
from simshot.models.neural.model import NetworkModel
from simshot.models.neural.networks import Network
from simshot.models.neural.windows import windows
from simshot.models.training import run_trainer

MOST_WINDOWS = 128  # in a batch; rows that stand alone are a window each
MOST_VALIDATION_ROWS = 8192
RISE = 0.03  # the share of the iterations in which an annealed rate rises
GPU_WORK = 1e8  # multiplications in one batch below which launching GPU kernels is assumed to cost more


@dataclass(frozen=True)
class Plan:
    """How to train."""

    iterations: int
    learning_rate: float
    l2: float
    optimiser: str
    batch_rows: int  # 1 means one labelled row an iteration
    check_every: int  # iterations in one Lightning step, after which validation is scored
    anneal: bool = False  # raise the rate quickly, then lower it to zero along a cosine
    patience: float = math.inf  # iterations without a better validation loss
    anchored: bool = False  # L2 pulls towards the starting weights, not towards zero
    freeze: tuple[str, ...] = ()
    may_stay: bool = False  # the starting weights are validated too, as iteration 0
    par: Mapping[int, float] = field(default_factory=dict)  # stop if the loss is worse at that iteration


class Learner(LightningModule):
    """Minimises half the mean squared error of the scaled outputs. Blank labels are masked.

    With `doubts`, (rows, outputs) in the process's units, each error is measured in those instead.
    """

    def __init__(
        self,
        model: NetworkModel,
        train: Rows,
        validation: Rows | None,
        plan: Plan,
        seed: int,
        doubts: Array | None = None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.start, self.plan, self.rng = model, plan, np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.network = Network.of(model)
        self.skip = freeze(self.network, plan.freeze)
        weights = 1.0 if doubts is None else model.y_span / doubts
        # Short windows put more of them in a batch. Validation sees what a prediction would.
        self.examples = self._examples(train, train.y, weights, overlap=2)
        self.held_out = (
            self._examples(validation, validation.targets, 1.0, warm_up=model.warm_up) if validation else None
        )
        self.curve: list[tuple[int, float]] = []  # (iteration, validation loss)
        self.errors: list[Array] = []  # (outputs,) mean squared validation error, in the process's units
        self.pruned = False

    def _examples(self, rows: Rows, labels: Array, weights: Array | float, **cut: int) -> list[Tensor]:
        """Features, labels and their weights (zero for a blank), for the windows that have a label."""
        index, predicts = windows(self.start.process, rows, **cut)
        scaled = self.start.scaled_outputs(labels).astype(np.float32)
        known = (np.isfinite(scaled) * weights)[index] * predicts[..., None]
        use = known.any(axis=(1, 2))
        if not use.any():
            raise FloatingPointError("no labels are left to learn from")
        index = index[use]
        with torch.no_grad():  # frozen first layers always give the same result, so they run once
            x = self.network.layers[: self.skip](torch.from_numpy(self.start.features(rows)[index]))
        return [x, torch.from_numpy(np.nan_to_num(scaled)[index]), torch.from_numpy(known[use]).float()]

    def learn(self, accelerator: str) -> NetworkModel:
        if not self.plan.iterations:
            return self.start
        if accelerator == "auto":
            work = min(self.plan.batch_rows, self.examples[1].numel()) * sum(
                map(torch.numel, self.parameters())
            )
            accelerator = "cuda" if work > GPU_WORK and torch.cuda.is_available() else "cpu"
        run_trainer(self, math.ceil(self.plan.iterations / self.plan.check_every), accelerator)
        weights = {name: values.cpu().numpy() for name, values in self.network.state_dict().items()}
        return replace(self.start, weights=weights)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Frozen tensors never reach the optimiser, so L2 cannot shrink them.
        self.trainable = [tensor for tensor in self.parameters() if tensor.requires_grad]
        self.anchors = [tensor.detach().clone() for tensor in self.trainable]
        common: dict[str, Any] = {"lr": self.plan.learning_rate, "weight_decay": self.plan.l2}
        match self.plan.optimiser:
            case "adam":
                # As the rate is annealed the gradients shrink fast, and a long average would lag behind.
                betas = (0.9, 0.95 if self.plan.anneal else 0.999)
                return torch.optim.Adam(self.trainable, betas=betas, fused=True, **common)
            case "rmsprop":
                return torch.optim.RMSprop(self.trainable, foreach=True, **common)
            case (
                "sgd"
            ):  # it does not normalise gradients, so it gets larger steps from the same range of rates
                return torch.optim.SGD(
                    self.trainable, momentum=0.9, fused=True, **common | {"lr": 10 * common["lr"]}
                )
        raise unknown("optimiser", self.plan.optimiser, ("adam", "rmsprop", "sgd"))

    def on_fit_start(self) -> None:
        self.examples = [tensor.to(self.device) for tensor in self.examples]
        self.held_out = self.held_out and [tensor.to(self.device) for tensor in self.held_out]
        if self.held_out and self.plan.may_stay:
            self._validate(0, *self.held_out)

    def training_step(self, step: int, _: int) -> None:
        # A Lightning step costs as much as a small network's iteration, so each holds several.
        plan, optimiser = self.plan, self.trainer.optimizers[0]
        last = min((step + 1) * plan.check_every, plan.iterations)
        for iteration in range(step * plan.check_every, last):
            if plan.anneal:
                share = (1 + math.cos(math.pi * iteration / plan.iterations)) / 2
                share *= min((iteration + 1) / (RISE * plan.iterations), 1)
                optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            x, y, known = self._batch()
            predicted = self.network(x, self.skip)
            # The loss's slope, by hand: autograd's few extra steps would show in a network this small.
            slope = (predicted.detach() - y).mul_(known).mul_(known).div_(known.count_nonzero())
            for tensor in self.trainable:  # `zero_grad` does the same, at a cost that shows here
                tensor.grad = None
            predicted.backward(slope)
            if plan.anchored:  # the optimiser adds l2 · weight, which makes this l2 · (weight − anchor)
                gradients: Any = [tensor.grad for tensor in self.trainable]
                torch._foreach_sub_(gradients, self.anchors, alpha=plan.l2)
            optimiser.step()
        if not slope.square().sum().isfinite():
            raise FloatingPointError(f"training diverged at a learning rate of {plan.learning_rate:.3g}")
        if self.held_out:
            self._validate(last, *self.held_out)

    def _batch(self) -> list[Tensor]:
        count, length = self.examples[0].shape[:2]
        size = min(max(self.plan.batch_rows // length, 1), MOST_WINDOWS)
        if size >= count and self.plan.batch_rows > 1:
            return self.examples
        chosen = torch.from_numpy(self.rng.choice(count, size, replace=False)).to(self.examples[0].device)
        x, y, known = (tensor.index_select(0, chosen) for tensor in self.examples)
        if self.plan.batch_rows == 1:
            row = self.rng.choice(known[0].any(dim=1).nonzero().flatten().tolist())
            known = known * (torch.arange(length, device=known.device) == row)[:, None]
        return [x, y, known]

    @torch.no_grad()
    def _validate(self, iteration: int, x: Tensor, y: Tensor, known: Tensor) -> None:
        every = math.ceil(x.shape[0] * x.shape[1] / MOST_VALIDATION_ROWS)
        x, y, known = x[::every], y[::every], known[::every]
        squared = ((self.network(x, self.skip) - y) * known).square().sum(dim=(0, 1))
        self.errors.append((squared / known.sum(dim=(0, 1))).cpu().numpy() * self.start.y_span**2)
        self.curve.append((iteration, float(squared.sum() / (2 * known.sum()))))
        best_iteration, best = min(self.curve, key=lambda point: point[1])
        self.pruned = iteration < self.plan.iterations and best > self.plan.par.get(iteration, math.inf)
        self.trainer.should_stop = self.pruned or iteration - best_iteration >= self.plan.patience


def freeze(network: Network, patterns: Iterable[str]) -> int:
    """Freeze the tensors with these names, prefixes or globs. Gives how many first layers are now fixed."""
    tensors = dict(network.named_parameters())
    for pattern in patterns:
        names = [name for name in tensors if fnmatchcase(name, pattern) or name.startswith(f"{pattern}.")]
        if not names:
            parts = ["layers", *(f"layers.{index}" for index in range(len(network.layers))), "head"]
            raise unknown("part of the network in finetune.freeze", pattern, [*parts, *tensors])
        for name in names:
            tensors[name].requires_grad_(False)
    if not any(tensor.requires_grad for tensor in tensors.values()):
        raise SimshotError("finetune.freeze names the whole network. Leave a part, such as 'head', to learn.")
    learning = [any(tensor.requires_grad for tensor in layer.parameters()) for layer in network.layers]
    return [*learning, True].index(True)
