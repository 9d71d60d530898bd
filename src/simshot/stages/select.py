"""Stage: cross-validate the candidates inside the training rows, and pick the champion."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from simshot.data.rows import read_extra, read_rows
from simshot.errors import SimshotError
from simshot.evaluation.learning_curve import gain_from_doubling, learning_curve
from simshot.evaluation.metrics import scores
from simshot.evaluation.validation import AVERAGE, Comparison, Entries
from simshot.models.average import AverageModel
from simshot.predictor import storage
from simshot.runtime.files import write_json
from simshot.runtime.progress import say
from simshot.stages import compute, layout
from simshot.stages.candidates import build_candidates, build_context, with_choices
from simshot.stages.job import Job


def run(job: Job) -> None:
    process, choice = job.process, job.config.model
    train, fold = read_rows(job.out / layout.TRAIN, process), read_extra(job.out / layout.TRAIN, "fold")
    candidates = build_candidates(job, build_context(job, train))
    entries = with_choices(job, candidates)
    unsuited = {name: reason for name, candidate in candidates.items() if (reason := candidate.obstacle())}
    if not (contenders := [name for name in choice.contenders if name in entries]):
        first = choice.contenders[0]
        raise SimshotError(f"{first} cannot model this process: {unsuited[first]}. Try model=auto.")

    with compute.workers(job) as pool:
        comparison = Comparison.run(process, entries, train, fold, pool)
        contenders = comparison.eligible(contenders)
        uses_simulator = {name: entries[name][0].uses_simulator for name in comparison.results}
        curve = _learning_curve(job, comparison, entries, uses_simulator, pool)
    if choice.average and (average := comparison.average(contenders)):
        assert isinstance(average.model, AverageModel)
        comparison.results[AVERAGE] = average
        uses_simulator[AVERAGE] = any(uses_simulator[name] for name in average.model.members)
        contenders.append(AVERAGE)
    champion = min(contenders, key=comparison.loss)
    say(f"  champion: {champion}")

    models = {
        name: {
            "loss": comparison.loss(name),
            "scores": scores(process, train, result.held_out),
            "uses_simulator": uses_simulator[name],
            "contender": name in contenders,
        }
        for name, result in comparison.results.items()
    }
    selection = {"champion": champion, "models": models, "failed": comparison.failures, "unsuited": unsuited}
    with job.folder(layout.SELECT) as folder:
        write_json(folder / layout.SELECTION.name, selection | {"learning_curve": curve})
        storage.save(comparison.results, folder / layout.VALIDATED.name)
        generated = [
            pd.DataFrame(points).assign(_model=name)
            for name, result in comparison.results.items()
            if (points := result.model.semi_empirical())
        ]
        if generated:
            pd.concat(generated).to_parquet(folder / layout.SEMI_EMPIRICAL.name, index=False)


def _learning_curve(
    job: Job, comparison: Comparison, entries: Entries, uses_simulator: Mapping[str, bool], pool: Executor
) -> dict[str, Any] | None:
    """For the best candidate that uses the simulator, and the best that does not."""
    if not (seeds := job.config.learning_curve.seeds):
        return None
    best = {
        uses_simulator[name]: name for name in sorted(comparison.results, key=comparison.loss, reverse=True)
    }
    chosen = {name: entries[name] for name in best.values()}
    points = learning_curve(job.process, chosen, comparison.rows, comparison.fold, seeds, pool)
    gains = {name: {y: gain_from_doubling(points, name, y) for y in job.process.outputs} for name in chosen}
    return {"points": points, "gain_from_doubling": gains}
