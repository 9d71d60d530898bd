"""Building the configured candidates, for the steps that read labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.fitting.query import Training, screen_of
from simshot.fitting.setup import Setup
from simshot.models.base import Candidate, Choice, Context, Model
from simshot.simulators.loading import call_target
from simshot.simulators.replay import named_inputs
from simshot.support.bounds import Bounds

NO_ARGUMENTS = ("auto", "needs_pretraining", "settings_from")  # keys that a candidate is not given

Candidates = Mapping[str, Candidate]


@dataclass(frozen=True)
class Entry:
    """A candidate with the settings that tuning chose."""

    candidate: Candidate
    choice: Choice = field(default_factory=dict)
    # The search's own, before the iterations were swept on the folds: what a fold can fairly judge.
    fold_choice: Choice = field(default_factory=dict)
    tuned_on: Sequence[int] = ()  # the rows whose labels chose it, and so cannot judge it


Entries = Mapping[str, Entry]


def build_candidates(
    setup: Setup, training: Training, bounds: Bounds, pretrained: Model | None
) -> Candidates:
    """Also lets the simulator refuse training rows that are impossible."""
    settings = setup.settings
    if setup.simulator:
        rows = screen_of(settings, training).inputs_alone(training.rows)
        setup.simulator.check(named_inputs(setup.process, rows.x))
    context = Context(
        process=setup.process,
        seed=settings.seed,
        simulator=setup.simulator,
        bounds=bounds,
        pretrained=pretrained,
        accelerator=settings.trainer.accelerator,
        calibration_starts=settings.calibration.starts,
    )
    return {name: build_candidate(name, entry, context) for name, entry in settings.candidates.items()}


def build_candidate(name: str, entry: Mapping[str, Any], context: Context) -> Candidate:
    arguments = {key: value for key, value in entry.items() if key not in NO_ARGUMENTS}
    candidate = call_target(arguments, f"candidates.{name}", context=context)
    if not isinstance(candidate, Candidate):
        raise SimshotError(f"candidates.{name}._target_ must be a subclass of simshot.Candidate.")
    return candidate


def obstacles(candidates: Candidates, rows: Rows) -> dict[str, str]:
    """Why each candidate that does not suit the process, or these training rows, does not."""
    reasons = {name: each.obstacle() or each.obstacle_in(rows) for name, each in candidates.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def with_choices(setup: Setup, candidates: Candidates, studies: Mapping[str, Any]) -> Entries:
    def entry(name: str) -> Entry:
        if not (study := studies.get(setup.settings.candidates[name].get("settings_from", name))):
            return Entry(candidates[name])
        return Entry(candidates[name], study["choice"], study["searched_choice"], study["tuned_on"])

    return {name: entry(name) for name in candidates}
