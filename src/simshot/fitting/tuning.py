"""Searching each candidate's settings on the plant's training rows, and sweeping its iteration count."""

from concurrent.futures import Executor
from dataclasses import fields
from typing import Any

import numpy as np

from simshot.data.rows import Rows
from simshot.emulation.base import Emulator
from simshot.fitting import split
from simshot.fitting.candidates import Candidates
from simshot.fitting.query import Training, screen_of
from simshot.fitting.setup import Setup
from simshot.fitting.studies import journal_of, search
from simshot.models.base import Candidate
from simshot.predictor.fingerprint import simulator_fingerprint
from simshot.runtime.files import as_json
from simshot.search.sweep import sweep_iterations


def tune(setup: Setup, candidates: Candidates, training: Training) -> dict[str, Any]:
    """The study of each candidate that has settings of its own to search."""
    searched = {
        name: candidate
        for name, candidate in candidates.items()
        if not candidate.obstacle()
        and candidate.search_space()
        and "settings_from" not in setup.settings.candidates[name]
    }
    if not searched:
        return {}
    rows = screen_of(setup.settings, training)(split.searched_rows(setup.process, training.rows)).rows
    folds = int(training.fold.max()) + 1
    with setup.workers() as pool:
        return {name: _study(setup, name, each, rows, folds, pool) for name, each in searched.items()}


def _study(
    setup: Setup, name: str, candidate: Candidate, rows: Rows, folds: int, pool: Executor
) -> dict[str, Any]:
    settings, context, entry = setup.settings, candidate.context, setup.settings.candidates[name]
    identity: list[Any] = [entry, rows.digest()]
    if candidate.uses_simulator:
        identity += [settings.calibration.starts, context.bounds]
    if candidate.uses_simulator and isinstance(context.simulator, Emulator):
        identity.append(simulator_fingerprint(context.simulator))
    if entry.get("needs_pretraining") and context.pretrained:
        network = context.pretrained
        identity += [[getattr(network, field.name) for field in fields(network) if field.name != "process"]]
    code = [__name__, entry["_target_"]]
    with journal_of(setup, name, identity, code, candidate.uses_simulator) as journal:
        train, validation = split.search_split(setup.process, rows)
        study = search(setup, name, candidate, (train, validation), journal, pool)
        study |= {
            "searched_choice": dict(study["choice"]),
            "tuned_on": np.flatnonzero(validation.labelled).tolist(),
        }
        if (swept := f"sweep-{settings.search.trials}-{folds}") not in journal:
            fold = split.folds(setup.process, rows, folds)
            journal[swept] = as_json(sweep_iterations(candidate, study["choice"], rows, fold, pool))
        if sweep := journal[swept]:
            study["choice"]["iterations"] = sweep["chosen"]
    return study | {"sweep": sweep, "labels": int(rows.labelled.sum())}
