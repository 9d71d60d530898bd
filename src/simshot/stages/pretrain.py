"""Stage: pretrain the LSTM on the support set."""

from simshot.fitting.pretraining import pretrain
from simshot.predictor import storage
from simshot.runtime.files import write_json
from simshot.stages import compute, layout
from simshot.stages.job import Job
from simshot.stages.support_files import read_support


def run(job: Job) -> None:
    pretrained = pretrain(compute.setup(job), read_support(job))
    with job.folder(layout.PRETRAIN) as folder:
        write_json(folder / layout.PRETRAIN_STUDY.name, pretrained.study)
        if pretrained.network:
            storage.save(pretrained.network, folder / layout.PRETRAINED.name)
