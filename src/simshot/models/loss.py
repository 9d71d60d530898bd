"""The one number by which models are compared."""

from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process

NEGLIGIBLE = 0.01  # a relative error well below this is as good as none


def aad_by_run(measured: Array, predicted: Array, run: Array) -> dict[str, float]:
    """Average absolute deviation (%) of each run: the mean of |error| / measured, where that is not zero."""
    use = np.isfinite(measured) & (measured != 0)
    deviation = np.abs(predicted[use] / measured[use] - 1)
    return {str(name): float(100 * deviation[run[use] == name].mean()) for name in dict.fromkeys(run[use])}


def aad_by_output(process: Process, rows: Rows, predicted: dict[str, Array]) -> dict[str, Any]:
    """{output: {model: {run: AAD}}}"""
    return {
        output: {
            name: aad_by_run(measured, values[:, column], rows.run_name) for name, values in predicted.items()
        }
        for column, (output, measured) in enumerate(zip(process.outputs, rows.targets.T, strict=True))
        if np.isfinite(measured).any()
    }


def aad(measured: Array, predicted: Array, run: Array) -> float:
    return float(np.mean(list(aad_by_run(measured, predicted, run).values()) or np.nan))


def relative_errors(process: Process, rows: Rows, predicted: Array, judged: Array | bool = True) -> Array:
    """(outputs,) what models are compared by: AAD for curves, otherwise RMSE over the labels' spread.

    Only the `judged` labels count, but the spread is of them all. A label without a prediction counts as a
    guess of their mean, so that failing is no way to win.
    """
    errors, counts = np.full(len(process.outputs), np.nan), np.isfinite(rows.targets) & judged
    for column, (labels, guess, use) in enumerate(zip(rows.targets.T, predicted.T, counts.T, strict=True)):
        if use.any():
            mean, spread = np.nanmean(labels), np.nanstd(labels)
            measured, guess = labels[use], np.where(np.isfinite(guess[use]), guess[use], mean)
            if process.traits.measure == "aad":
                errors[column] = aad(measured, guess, rows.run[use]) / 100
            else:
                scale = spread if spread > 1e-9 * abs(mean) else abs(mean) or 1.0  # it may be constant
                errors[column] = np.sqrt(np.mean((guess - measured) ** 2)) / scale
    return errors


def loss(process: Process, rows: Rows, predicted: Array, judged: Array | bool = True) -> float:
    """A geometric mean over the outputs, so that one that nothing can predict does not decide alone."""
    errors = relative_errors(process, rows, predicted, judged)
    return float(np.exp(np.nanmean(np.log(errors + NEGLIGIBLE))) - NEGLIGIBLE)
