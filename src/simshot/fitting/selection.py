"""Cross-validating the candidates inside the training rows, and picking the champion."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from simshot.errors import SimshotError
from simshot.fitting.candidates import Candidates, Entries, with_choices
from simshot.fitting.learning_curve import gain_from_doubling, learning_curve
from simshot.fitting.metrics import scores
from simshot.fitting.query import Training
from simshot.fitting.setup import Setup
from simshot.fitting.validation import AVERAGE, Comparison, Validated
from simshot.models.average import AverageModel
from simshot.models.base import Candidate


@dataclass(frozen=True)
class Selection:
    results: dict[str, Validated]
    about: dict[str, Any]  # "champion", "models", "failed", "unsuited" and "learning_curve"


def select(setup: Setup, candidates: Candidates, studies: Mapping[str, Any], training: Training) -> Selection:
    process, choice = setup.process, setup.settings.model
    entries = with_choices(setup, candidates, studies)
    unsuited = {name: reason for name, candidate in candidates.items() if (reason := candidate.obstacle())}
    if not (contenders := [name for name in choice.contenders if name in entries]):
        first = choice.contenders[0]
        raise SimshotError(f"{first} cannot model this process: {unsuited[first]}. Try model=auto.")

    with setup.workers() as pool:
        comparison = Comparison.run(process, entries, training.rows, training.fold, pool, setup.progress)
        contenders = comparison.eligible(contenders)
        curve = _learning_curve(setup, comparison, entries, pool)
    described = {name: _described(candidates[name]) for name in comparison.results}
    if choice.average and (average := comparison.average(contenders)):
        assert isinstance(average.model, AverageModel)
        comparison.results[AVERAGE] = average
        described[AVERAGE] = {
            "description": "a weighted average of the best few models",
            "uses_simulator": any(candidates[name].uses_simulator for name in average.model.members),
            "is_network": None,
        }
        contenders.append(AVERAGE)
    champion = min(contenders, key=comparison.loss)
    setup.progress.say(f"  champion: {champion}")

    models = {
        name: {
            "loss": comparison.loss(name),
            "scores": scores(process, training.rows, result.held_out),
            "contender": name in contenders,
            **described[name],
        }
        for name, result in comparison.results.items()
    }
    about = {"champion": champion, "models": models, "failed": comparison.failures, "unsuited": unsuited}
    return Selection(comparison.results, about | {"learning_curve": curve})


def _described(candidate: Candidate) -> dict[str, Any]:
    return {name: getattr(candidate, name) for name in ("description", "uses_simulator", "is_network")}


def _learning_curve(
    setup: Setup, comparison: Comparison, entries: Entries, pool: Executor
) -> dict[str, Any] | None:
    """For the best candidate that uses the simulator, and the best that does not."""
    if not (seeds := setup.settings.learning_curve.seeds):
        return None
    worst_first = sorted(comparison.results, key=comparison.loss, reverse=True)
    best = {entries[name][0].uses_simulator: name for name in worst_first}
    chosen = {name: entries[name] for name in best.values()}
    process = setup.process
    points = learning_curve(process, chosen, comparison.rows, comparison.fold, seeds, pool, setup.progress)
    gains = {name: {y: gain_from_doubling(points, name, y) for y in process.outputs} for name in chosen}
    return {"points": points, "gain_from_doubling": gains}
