"""Building the configured candidates, for the steps that read labels."""

from collections.abc import Mapping
from typing import Any

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.fitting.setup import Setup
from simshot.models.base import Candidate, Choice, Context, Model
from simshot.simulators.loading import call_target
from simshot.simulators.replay import named_inputs
from simshot.support.bounds import Bounds

NO_ARGUMENTS = ("auto", "needs_pretraining", "settings_from")  # keys that a candidate is not given

Candidates = Mapping[str, Candidate]
Entries = Mapping[str, tuple[Candidate, Choice]]


def build_candidates(setup: Setup, rows: Rows, bounds: Bounds, pretrained: Model | None) -> Candidates:
    """Also lets the simulator refuse `rows` that are impossible."""
    settings = setup.settings
    if setup.simulator:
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


def with_choices(setup: Setup, candidates: Candidates, studies: Mapping[str, Any]) -> Entries:
    """The candidates that suit the process, each with the settings that tuning chose."""

    def choice(name: str) -> Choice:
        source = setup.settings.candidates[name].get("settings_from", name)
        return studies[source]["choice"] if source in studies else {}

    return {name: (each, choice(name)) for name, each in candidates.items() if not each.obstacle()}
