"""Error against the number of labelled rows: how many more samples would help?"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting.candidates import Entries
from simshot.fitting.metrics import scores
from simshot.fitting.split import FEWEST_LABELS, scorable
from simshot.fitting.validation import fit_and_predict
from simshot.runtime.progress import Progress
from simshot.screening.screen import Screen

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def learning_curve(
    screen: Screen,
    entries: Entries,
    rows: Rows,
    fold: Array,
    seeds: int,
    workers: Executor,
    progress: Progress,
) -> list[dict[str, Any]]:
    """Points {"model", "labels", "seed", "output", "rmse"}, scored on all validation folds together.

    Each fit gets a stretch of consecutive labels from outside its fold; the seed says where that starts.
    """
    judged = [fold == number for number in range(fold.max() + 1)]
    most = min(int((scorable(rows) & ~held).sum()) for held in judged)
    sizes = sorted({max(round(share * most), min(FEWEST_LABELS, most)) for share in SHARES})
    cases = list(product(sizes, range(seeds)))
    tasks = [workers.submit(_held_out, screen, entries, rows, judged, size, seed) for size, seed in cases]
    labels = screen(rows).rows
    return [
        {"model": name, "labels": size, "seed": seed, "output": output, "rmse": score["rmse"]}
        for (size, seed), task in progress.counted(
            zip(cases, tasks, strict=True), len(tasks), "learning curve"
        )
        for name, predicted in task.result().items()
        for output, score in scores(screen.process, labels, predicted).items()
    ]


def gain_from_doubling(points: Sequence[dict[str, Any]], model: str, output: str) -> float | None:
    """The share by which twice the labels would cut the error, if the last three sizes' power law goes on."""
    own = [
        (p["labels"], p["rmse"]) for p in points if (p["model"], p["output"]) == (model, output) and p["rmse"]
    ]
    sizes = sorted({labels for labels, _ in own})[-3:]
    if len(sizes) < 2:
        return None
    errors = [np.nanmedian([rmse for labels, rmse in own if labels == size]) for size in sizes]
    return float(max(1 - 2 ** np.polyfit(np.log(sizes), np.log(errors), 1)[0], 0))


def _held_out(
    screen: Screen, entries: Entries, rows: Rows, judged: list[Array], size: int, seed: int
) -> dict[str, Array]:
    context = next(iter(entries.values())).candidate.context
    context = replace(context, seed=context.seed + seed, memo={})
    seeded = {
        name: replace(entry, candidate=replace(entry.candidate, context=context))
        for name, entry in entries.items()
    }
    rng = np.random.default_rng(context.seed)
    predicted = {name: np.full(rows.y.shape, np.nan) for name in entries}
    for held in judged:
        available = np.flatnonzero(scorable(rows) & ~held)
        keep = ~scorable(rows)
        keep[available[rng.integers(len(available) - size + 1) :][:size]] = True
        for name, fit in fit_and_predict(screen, seeded, rows.keeping_labels(keep), held).items():
            if not isinstance(fit, str):
                predicted[name][held] = fit.mean
    return predicted
