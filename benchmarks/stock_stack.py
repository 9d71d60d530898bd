"""A study as the libraries' own tutorials write one, as the peer for simshot's searches."""

import contextlib
import io
import math
from dataclasses import replace
from pathlib import Path

import mlflow
import optuna
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.loggers import MLFlowLogger
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

from simshot.data.rows import Rows
from simshot.models.neural.learner import Learner
from simshot.models.neural.scratch import Scratch
from simshot.search.study import distributions


class Stock(pl.LightningModule):
    """simshot's network and loss, with automatic optimisation and one Lightning step for each iteration."""

    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self.network, self.plan, self.skip = learner.network, learner.plan, learner.skip
        self.trainable = [tensor for tensor in self.network.parameters() if tensor.requires_grad]
        self.anchors = [tensor.detach().clone() for tensor in self.trainable]

    def loss(self, batch):
        x, y, known = batch
        return ((self.network(x) - y) * known).square().sum() / (2 * known.sum())

    def training_step(self, batch, _):
        self.log("train_loss", loss := self.loss(batch))
        return loss

    def on_after_backward(self):
        for tensor, anchor in zip(self.trainable, self.anchors, strict=True) if self.plan.anchored else ():
            tensor.grad -= self.plan.l2 * anchor

    def validation_step(self, batch, _):
        self.log("val_loss", self.loss(batch))

    def configure_optimizers(self):
        plan = self.plan
        kind = {"adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop, "sgd": torch.optim.SGD}[
            plan.optimiser
        ]
        extra = {"lr": 10 * plan.learning_rate, "momentum": 0.9} if plan.optimiser == "sgd" else {}
        optimiser = kind(self.trainable, **{"lr": plan.learning_rate, "weight_decay": plan.l2} | extra)
        if not plan.anneal:
            return optimiser
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, plan.iterations)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def create_store(folder: Path) -> str:
    uri = f"sqlite:///{folder / 'stock.db'}"
    mlflow.MlflowClient(uri).create_experiment("stock", (folder / "artifacts").as_uri())
    return uri


def search(candidate: Scratch, train: Rows, validation: Rows, trials: int, uri: str) -> float:
    """The best validation loss. PyTorch may use both cores here, as it does by default."""
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0))
    torch.set_num_threads(2)
    for _ in range(trials):
        trial = study.ask(distributions(candidate.search_space()))
        learner = candidate.learner(train, validation, trial.params)
        # Unfrozen, a learner keeps the windows as they are: the stock stack caches no layer's outputs.
        raw = Learner(learner.start, train, validation, replace(learner.plan, freeze=()), 0)
        windows, plan = TensorDataset(*raw.examples), learner.plan
        size = min(plan.batch_rows // raw.examples[0].shape[1], len(windows))
        batches = DataLoader(
            windows, size, sampler=RandomSampler(windows, num_samples=size * plan.check_every)
        )
        held_out = DataLoader(TensorDataset(*raw.held_out), len(raw.held_out[0]))
        logger = MLFlowLogger("stock", tracking_uri=uri)
        logger.log_hyperparams(trial.params)
        stopping = EarlyStopping(
            "val_loss", patience=plan.iterations if plan.anneal else candidate.patience // plan.check_every
        )
        with contextlib.redirect_stdout(io.StringIO()):
            trainer = pl.Trainer(
                max_steps=plan.iterations, logger=logger, callbacks=[stopping], accelerator="cpu"
            )
            trainer.fit(Stock(learner), batches, held_out)
        study.tell(trial, math.log(min(float(stopping.best_score), 1.0)))
    torch.set_num_threads(1)
    return math.exp(study.best_value)
