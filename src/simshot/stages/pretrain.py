"""Stage: search for the LSTM that best learns the support set, then train it for longer."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simshot.data.rows import Rows, read_rows
from simshot.errors import SimshotError
from simshot.evaluation.metrics import scores
from simshot.models.base import Context
from simshot.predictor import storage
from simshot.runtime.files import publishing, write_json
from simshot.runtime.progress import say
from simshot.runtime.sources import code_digest
from simshot.stages import compute, layout
from simshot.stages.job import Job
from simshot.support.design import with_biased_readings

if TYPE_CHECKING:
    from simshot.models.neural.scratch import Scratch

CHECKS_PER_TRIAL = 5


def run(job: Job) -> None:
    with job.folder(layout.PRETRAIN) as folder:
        if job.config.pretrain.needed and (job.out / layout.SUPPORT_ROWS).exists():
            _pretrain(job, folder)
        else:
            write_json(folder / layout.PRETRAIN_STUDY.name, None)


def pretraining(job: Job) -> "Scratch":
    from simshot.models.neural.scratch import Scratch

    config = job.config
    return Scratch(
        Context(job.process, config.seed, accelerator=config.trainer.accelerator),
        space=config.network.sizes.model_dump() | config.network.rates.model_dump(),
        iterations=config.pretrain.iterations,
        batch_rows=config.pretrain.batch_rows,
        check_every=max(config.pretrain.iterations // CHECKS_PER_TRIAL, 1),
        patience=config.pretrain.iterations,
        anneal=True,
        ignore=config.network.ignore,
    )


def split_support(job: Job) -> tuple[Rows, Rows, Rows]:
    """80/10/10 by whole runs, at random, since an exported table is sorted by its inputs."""
    rows = read_rows(job.out / layout.SUPPORT_ROWS, job.process)
    rows = with_biased_readings(job.process, rows, job.config.pretrain.reading_bias, job.config.seed)
    run = np.unique(rows.run, return_inverse=True)[1]
    tenth = np.random.default_rng(job.config.seed).permutation(run.max() + 1)[run] % 10
    if not (tenth > 1).any():
        raise SimshotError("The support set has too few cases. Add cases, or choose simulator=none.")
    return rows[tenth > 1], rows[tenth == 0], rows[tenth == 1]


def _pretrain(job: Job, folder: Path) -> None:
    config, process, candidate = job.config, job.process, pretraining(job)
    train, validation, test = split_support(job)
    identity = config.pretrain.model_dump(), config.network.model_dump(), config.trainer.accelerator
    with compute.journal(
        job, "pretrain", identity, train.digest(), code_digest([__name__], job.root)
    ) as kept:
        with compute.workers(job) as pool:
            study = compute.search(job, "pretrain", candidate, (train, validation), kept, pool)
        network = kept / f"network-{config.search.trials}"
        if not network.exists():
            say(f"  training the best settings for {config.pretrain.final_iterations} iterations")
            choice = study["choice"] | {"iterations": config.pretrain.final_iterations}
            with publishing(network) as draft:
                storage.save(candidate.fit(train, choice), draft)
        # The journal outlives edits to the process's note and file format, which the model must carry.
        storage.save(replace(storage.load(network), process=process), folder / layout.PRETRAINED.name)
    study["support_test"] = scores(process, test, storage.load(network).predict(test.keeping_labels(False)))
    write_json(folder / layout.PRETRAIN_STUDY.name, study)
