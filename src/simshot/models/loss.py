"""The one number by which models are compared."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process

NEGLIGIBLE = 0.01  # a relative error well below this is as good as none


def aad_by_run(measured: Array, predicted: Array, run: Array) -> dict[str, float]:
    """Average absolute deviation (%) of each run: the mean of |error| / measured, where that is not zero."""
    use = np.isfinite(measured) & (measured != 0)
    deviation = np.abs(predicted[use] / measured[use] - 1)
    return {str(name): float(100 * deviation[run[use] == name].mean()) for name in dict.fromkeys(run[use])}


def aad(measured: Array, predicted: Array, run: Array) -> float:
    return float(np.mean(list(aad_by_run(measured, predicted, run).values()) or np.nan))


def relative_errors(process: Process, rows: Rows, predicted: Array) -> Array:
    """(outputs,) what models are compared by: AAD for curves, otherwise RMSE over the labels' spread.

    A row without a prediction counts as a guess of the mean, so that failing is no way to win.
    """
    errors = np.full(len(process.outputs), np.nan)
    for column, (measured, guess) in enumerate(zip(rows.targets.T, predicted.T, strict=True)):
        use = np.isfinite(measured)
        if use.any():
            measured = measured[use]
            guess = np.where(np.isfinite(guess[use]), guess[use], measured.mean())
            if process.kind == "curve":
                errors[column] = aad(measured, guess, rows.run[use]) / 100
            else:
                errors[column] = np.sqrt(np.mean((guess - measured) ** 2)) / (measured.std() or 1.0)
    return errors


def loss(process: Process, rows: Rows, predicted: Array) -> float:
    """A geometric mean over the outputs, so that one that nothing can predict does not decide alone."""
    return float(
        np.exp(np.nanmean(np.log(relative_errors(process, rows, predicted) + NEGLIGIBLE))) - NEGLIGIBLE
    )
