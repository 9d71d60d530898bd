"""How much a series of errors is worth, when neighbours in time or in a run resemble each other."""

import numpy as np

from simshot.data.rows import Array


def independent_count(errors: Array, run: Array) -> float:
    """The effective sample size, n / (1 + 2 Σ ρk), summed until the autocorrelation first turns negative.

    The mean is left in, so that a run with one steady offset counts as about one sample.
    """
    products = np.zeros(len(errors) + 1)
    for series in np.split(errors, np.flatnonzero(run[1:] != run[:-1]) + 1):
        power = np.abs(np.fft.rfft(series, 2 * len(series))) ** 2
        products[: len(series)] += np.fft.irfft(power)[: len(series)]
    if products[0] <= 0:
        return float(len(errors))
    positive = products[1 : np.argmax(products <= 0)]
    return float(len(errors) / (1 + 2 * positive.sum() / products[0]))
