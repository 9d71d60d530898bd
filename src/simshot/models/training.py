"""Lightning's training loop, with everything that a small model does not need switched off."""

import logging
import signal
import warnings
from pathlib import Path

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException

for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).setLevel(logging.ERROR)


def run_trainer(module: LightningModule, steps: int, accelerator: str = "cpu") -> None:
    """Call `module.training_step(step, step)` `steps` times, or until it sets `trainer.should_stop`."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        trainer = Trainer(
            accelerator=accelerator,
            devices=1,
            # One process trains alone. Lightning would join the SLURM, LSF, MPI or torchrun job around it,
            plugins=[LightningEnvironment()],
            # and under SLURM resume from any other program's checkpoint in the current folder.
            default_root_dir=Path(__file__).parent,
            max_epochs=1,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, train_dataloaders=range(steps))
        except SIGTERMException:
            # Lightning would exit with status 0, and DVC would take the stage for finished.
            raise SystemExit(128 + signal.SIGTERM) from None
