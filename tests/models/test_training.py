import pytest
import torch
from pytorch_lightning import LightningModule

from simshot.models.training import run_trainer

CLUSTERS = {
    "SLURM": {"SLURM_NTASKS": "4"},
    "SLURM's third task": {"SLURM_NTASKS": "4", "SLURM_NTASKS_PER_NODE": "4", "SLURM_PROCID": "2"},
    "LSF": dict.fromkeys(
        ("LSB_JOBID", "LSB_DJOB_RANKFILE", "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_SIZE"), "4"
    ),
    "torchrun": {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "4", "RANK": "2", "LOCAL_RANK": "2"},
}


class Descent(LightningModule):
    """Each step lowers the weight by one."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def training_step(self, *_):
        return self.weight * 1

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1)


@pytest.mark.parametrize("variables", CLUSTERS.values(), ids=CLUSTERS)
def test_training_ignores_the_cluster_job_around_it(variables, monkeypatch, tmp_path):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hpc_ckpt_1.ckpt").write_text("another program's")
    module = Descent()
    run_trainer(module, steps=3)
    assert module.weight.item() == -3
