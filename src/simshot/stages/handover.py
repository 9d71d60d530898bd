"""Reading what earlier stages wrote."""

import pandas as pd

from simshot.data.rows import read_extra, read_rows
from simshot.fitting.candidates import Candidates, build_candidates
from simshot.fitting.query import Testing, Training
from simshot.fitting.setup import Setup
from simshot.models.base import Model
from simshot.predictor import storage
from simshot.stages import layout
from simshot.stages.job import Job


def training(job: Job) -> Training:
    path = job.out / layout.TRAIN
    return Training(
        read_rows(path, job.process), read_extra(path, "fold"), bool(read_extra(path, "dated")[0])
    )


def testing(job: Job) -> Testing:
    path = job.out / layout.TEST
    noise_free = pd.read_parquet(path).filter(regex="^_noise_free_").to_numpy()
    rows, tested = read_rows(path, job.process), read_extra(path, "tested")
    return Testing(rows, tested, noise_free if noise_free.size else None)


def pretrained_network(job: Job) -> Model | None:
    path = job.out / layout.PRETRAINED
    return storage.load(path) if path.exists() else None


def candidates(job: Job, setup: Setup, training: Training) -> Candidates:
    bounds = job.read(layout.SUPPORT_ABOUT)["bounds"]
    return build_candidates(setup, training, bounds, pretrained_network(job))
