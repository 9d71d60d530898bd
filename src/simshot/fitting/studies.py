"""Running one search, for pretraining and for tuning."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any

from simshot.data.rows import Rows
from simshot.fitting.setup import Journal, Setup
from simshot.models.base import Candidate


def journal_of(
    setup: Setup, name: str, identity: Any, code: Sequence[str], uses_simulator: bool = False
) -> AbstractContextManager[Journal]:
    """`identity` is whatever decides the study's trials, beside the settings that decide every study's."""
    settings = setup.settings
    common = [
        setup.process.model_dump(exclude={"note", "file"}),
        settings.search.model_dump(exclude={"trials"}),  # more trials only add to a study
        settings.seed,
        settings.trainer.accelerator,
    ]
    return setup.journals.open(name, [*common, identity], code, uses_simulator)


def search(
    setup: Setup, name: str, candidate: Candidate, split: tuple[Rows, Rows], journal: Journal, pool: Executor
) -> dict[str, Any]:
    """{"trials": [...], "choice": {...}} of the candidate's study."""
    from simshot.search.study import Study, best_choice

    wanted = setup.settings.search
    study = Study(name, candidate, *split, journal, wanted.random_trials, wanted.in_flight, wanted.prune)
    trials = study.run(wanted.trials, pool, setup.progress)
    return {"trials": [asdict(trial) for trial in trials], "choice": dict(best_choice(name, trials))}
