"""Cross-validating the candidates inside the training rows, and picking the champion."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from simshot.errors import SimshotError
from simshot.fitting.candidates import Candidates, Entries, obstacles, with_choices
from simshot.fitting.claims import claims
from simshot.fitting.combining import AVERAGE, combined
from simshot.fitting.learning_curve import gain_from_doubling, learning_curve
from simshot.fitting.metrics import scores
from simshot.fitting.query import Training, screen_of
from simshot.fitting.setup import Setup
from simshot.fitting.validation import Comparison, Validated
from simshot.models.average import AverageModel
from simshot.models.base import Candidate


@dataclass(frozen=True)
class Selection:
    results: dict[str, Validated]
    # "champion", "members", "models", "claims", "set_aside", "failed", "unsuited", "learning_curve",
    # "drift" and "drift_variance"
    about: dict[str, Any]


def select(setup: Setup, candidates: Candidates, studies: Mapping[str, Any], training: Training) -> Selection:
    process, choice, screen = setup.process, setup.settings.model, screen_of(setup.settings, training)
    screened = screen(training.rows)
    unsuited = obstacles(candidates, screened.rows)
    entries = with_choices(
        setup, {name: candidates[name] for name in candidates if name not in unsuited}, studies
    )
    if not (contenders := [name for name in choice.contenders if name in entries]):
        first = choice.contenders[0]
        raise SimshotError(f"{first} cannot model this process: {unsuited[first]}. Try model=auto.")

    with setup.workers() as pool:
        comparison = Comparison.at_present(
            screen, entries, training.rows, training.fold, pool, setup.progress, screened
        )
        contenders = comparison.eligible(contenders)
        curve = _learning_curve(setup, comparison, entries, training, pool)
    for name in contenders:
        if comparison.results[name].model.reads_results:
            raise SimshotError(f"{name} is told earlier results, so it can only be in model.baselines.")
    described = {name: _described(candidates[name]) for name in comparison.results}
    champion = min(contenders, key=comparison.loss)
    members = [champion]
    if choice.average:
        average = average_of(comparison, {name: candidates[name] for name in contenders})
        members = list(average.model.members)
        champion, *others = members
        if others:
            champion, comparison.results[AVERAGE] = AVERAGE, average
            described[AVERAGE] = {
                "description": "a weighted average of the contenders",
                "uses_simulator": any(candidates[name].uses_simulator for name in members),
                "is_network": False,
            }
    setup.progress.say(
        *set_aside_notes(comparison.screened.set_aside), *comparison.drift["drift"], f"  champion: {champion}"
    )

    models = {
        name: {
            "loss": comparison.loss(name),
            "scores": scores(process, comparison.labels(name), result.held_out),
            "contender": name in (*contenders, AVERAGE),
            **described[name],
        }
        for name, result in comparison.results.items()
    }
    about = {
        "champion": champion,
        "members": members,
        "models": models,
        "claims": claims(comparison, champion, candidates),
        "set_aside": comparison.screened.set_aside,
        "failed": comparison.failures,
        "unsuited": unsuited,
        "learning_curve": curve,
    }
    return Selection(comparison.results, about | comparison.drift)


def average_of(comparison: Comparison, contenders: Candidates) -> Validated[AverageModel]:
    """The likeliest members come first, since the first calibrated one gives its parameters."""
    plausibility = {name: each.plausibility(comparison.screened.rows) for name, each in contenders.items()}
    return combined(comparison, dict(sorted(plausibility.items(), key=lambda item: -item[1])))


def set_aside_notes(set_aside: list[dict[str, str]]) -> list[str]:
    return [
        "Set aside: {variable} {where} {cause}. To put it back, add '{name}' to screening.keep.".format(
            **each
        )
        for each in set_aside
    ]


def _described(candidate: Candidate) -> dict[str, Any]:
    return {name: getattr(candidate, name) for name in ("description", "uses_simulator", "is_network")}


def _learning_curve(
    setup: Setup, comparison: Comparison, entries: Entries, training: Training, pool: Executor
) -> dict[str, Any] | None:
    """For the best candidate that uses the simulator, and the best that does not."""
    if not (seeds := setup.settings.learning_curve.seeds):
        return None
    fair = [name for name, result in comparison.results.items() if not result.model.reads_results]
    worst_first = sorted(fair, key=comparison.loss, reverse=True)
    best = {entries[name].candidate.uses_simulator: name for name in worst_first}
    chosen = {name: entries[name] for name in best.values()}
    process, screen = setup.process, screen_of(setup.settings, training)
    rows = comparison.present.applied_to(training.rows) if comparison.present else training.rows
    points = learning_curve(screen, chosen, rows, training.fold, seeds, pool, setup.progress)
    gains = {name: {y: gain_from_doubling(points, name, y) for y in process.outputs} for name in chosen}
    return {"points": points, "gain_from_doubling": gains}
