"""Searching for the LSTM that best learns the support set, then training it for longer."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.fitting.metrics import scores
from simshot.fitting.settings import FitSettings
from simshot.fitting.setup import Setup
from simshot.fitting.studies import journal_of, search
from simshot.fitting.support import Support
from simshot.models.base import Context, Model
from simshot.runtime.words import count
from simshot.support.design import with_biased_readings

if TYPE_CHECKING:
    from simshot.models.neural.scratch import Scratch

CHECKS_PER_TRIAL = 5


@dataclass(frozen=True)
class Pretrained:
    """Both are None if no candidate needs the network, or there is nothing to train it on."""

    network: Model | None = None
    study: dict[str, Any] | None = None


def pretrain(setup: Setup, support: Support) -> Pretrained:
    settings = setup.settings
    if not (settings.pretrain.needed and support.rows):
        return Pretrained()
    candidate = pretraining(settings)
    train, validation, test = split_support(settings, support.rows)
    identity = settings.pretrain.model_dump(), settings.network.model_dump(), train.digest()
    with journal_of(setup, "pretrain", identity, [__name__]) as journal:
        with setup.workers() as pool:
            study = search(setup, "pretrain", candidate, (train, validation), journal, pool)
        if (final := f"network-{settings.search.trials}") not in journal:
            iterations = settings.pretrain.final_iterations
            setup.progress.say(f"  training the best settings for {count(iterations, 'iteration')}")
            journal[final] = candidate.fit(train, study["choice"] | {"iterations": iterations})
        # The journal outlives edits to the process's note and file format, which the model must carry.
        network = replace(journal[final], process=setup.process)
    study["support_test"] = scores(setup.process, test, network.predict(test.keeping_labels(False)))
    return Pretrained(network, study)


def pretraining(settings: FitSettings) -> "Scratch":
    from simshot.models.neural.scratch import Scratch

    return Scratch(
        Context(settings.process, settings.seed, accelerator=settings.trainer.accelerator),
        space=settings.network.sizes.model_dump() | settings.network.rates.model_dump(),
        iterations=settings.pretrain.iterations,
        batch_rows=settings.pretrain.batch_rows,
        check_every=max(settings.pretrain.iterations // CHECKS_PER_TRIAL, 1),
        patience=settings.pretrain.iterations,
        anneal=True,
        ignore=settings.network.ignore,
    )


def split_support(settings: FitSettings, rows: Rows) -> tuple[Rows, Rows, Rows]:
    """80/10/10 by whole runs, at random, since an exported table is sorted by its inputs."""
    rows = with_biased_readings(settings.process, rows, settings.pretrain.reading_bias, settings.seed)
    run = np.unique(rows.run, return_inverse=True)[1]
    tenth = np.random.default_rng(settings.seed).permutation(run.max() + 1)[run] % 10
    if not (tenth > 1).any():
        raise SimshotError("The support set has too few cases. Add cases, or choose simulator=none.")
    return rows[tenth > 1], rows[tenth == 0], rows[tenth == 1]
