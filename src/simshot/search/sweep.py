"""The iteration-accuracy sweep: how long to train, judged on validation folds."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import BREAKDOWNS, Candidate, Choice


def sweep_iterations(
    candidate: Candidate, choice: Choice, rows: Rows, fold: Array, workers: Executor
) -> dict[str, Any] | None:
    """{"iterations": [...], "r2": {output: [...]}, "chosen": count}, or None if there is nothing to sweep."""
    judged = [fold == number for number in range(fold.max() + 1)]
    tasks = [
        workers.submit(_one_fold, candidate, rows.keeping_labels(~held), rows.keeping_labels(held), choice)
        for held in judged
    ]
    curves = [(curve, held) for task, held in zip(tasks, judged, strict=True) if (curve := task.result())]
    if not curves:
        return None
    labels = np.array([np.isfinite(rows.targets[held]).sum(axis=0) for _, held in curves])
    iterations = sorted(set.intersection(*(set(curve) for curve, _ in curves)))
    # (folds, iterations, outputs)
    errors = np.nan_to_num([[curve[count] for count in iterations] for curve, _ in curves])
    r2 = {}
    for output, name in enumerate(candidate.context.process.outputs):
        if labels[:, output].any():
            mse = np.average(errors[..., output], axis=0, weights=labels[:, output])
            r2[name] = 1 - mse / (np.nanvar(rows.targets[:, output]) or 1.0)
    loss = np.sqrt(1 - np.array(list(r2.values()))).mean(axis=0)
    if iterations[0] == 0:  # the start is a model already: among so many counts, some beat it by chance
        by_fold = np.sqrt(errors / np.nanvar(rows.targets, axis=0).clip(1e-300)).sum(axis=2)
        loss[(by_fold > by_fold[:, :1]).any(axis=0)] = np.inf
    best = loss.argmin()
    return {"iterations": iterations, "r2": r2, "chosen": iterations[best]}


def _one_fold(candidate: Candidate, train: Rows, validation: Rows, choice: Choice) -> dict[int, Array]:
    try:
        return candidate.sweep(train, validation, choice)
    except BREAKDOWNS:
        return {}
