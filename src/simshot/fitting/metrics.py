"""Scores of predictions against measurements. Blank measurements are skipped."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.loss import aad
from simshot.process import Process


def output_scores(measured: Array, predicted: Array, run: Array) -> dict[str, float]:
    """Scores of one output in its own units. `failed` counts the labels that got no prediction."""
    labelled = np.isfinite(measured)
    use = labelled & np.isfinite(predicted)
    counts = {"rows": int(use.sum()), "failed": int((labelled & ~use).sum())}
    if not use.any():
        return dict.fromkeys(("r2", "mse", "mae", "rmse", "mean_run_rmse", "aad"), np.nan) | counts
    measured, predicted, run = measured[use], predicted[use], run[use]
    squared = (predicted - measured) ** 2
    index = np.unique(run, return_inverse=True)[1]
    return {
        "r2": float(1 - squared.mean() / measured.var())
        if np.ptp(measured) > 1e-9 * np.abs(measured).max()
        else np.nan,
        "mse": float(squared.mean()),
        "mae": float(np.sqrt(squared).mean()),
        "rmse": float(np.sqrt(squared.mean())),
        "mean_run_rmse": float(np.sqrt(np.bincount(index, squared) / np.bincount(index)).mean()),
        "aad": aad(measured, predicted, run),
    } | counts


def scores(process: Process, rows: Rows, predicted: Array) -> dict[str, dict[str, float]]:
    """The scores of every output that has labels in `rows`."""
    targets = rows.targets
    return {
        name: output_scores(targets[:, column], predicted[:, column], rows.run_name)
        for column, name in enumerate(process.outputs)
        if np.isfinite(targets[:, column]).any()
    }
