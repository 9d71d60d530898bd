"""A synthetic reactor, whose catalyst may lose its activity."""

import numpy as np
import pandas as pd

import simshot
from tests.pipeline.reactor.reactor import Reactor

__all__ = ["NOISE", "Reactor", "fit", "history", "judged"]

NOISE = 0.5


def history(first_day, days, activity=1.0):
    rng = np.random.default_rng(first_day)
    temperature, feed = rng.uniform(60, 90, days), rng.uniform(3, 8, days)
    damkoehler = activity * 1.1 * np.exp(0.045 * (temperature - 75)) * 5 / feed
    conversion = 100 * damkoehler / (1 + damkoehler) + rng.normal(0, NOISE, days)
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(first_day + np.arange(days), "D")
    return pd.DataFrame({"date": dates, "temperature": temperature, "feed": feed, "conversion": conversion})


def fit(table, simulator=None, model="linear"):
    quick = {"workers.count": 1, "learning_curve.seeds": 0, "query.folds": 3, "process.kind": "steady"}
    return simshot.fit(table, ["conversion"], simulator, settings=quick | {"model": model})


def judged(model, table):
    """The RMSE, the coverage and the mean width."""
    result = model.predict(table)
    inside = table.conversion.between(result.conversion_low, result.conversion_high)
    width = (result.conversion_high - result.conversion_low).mean()
    return np.sqrt(((result.conversion - table.conversion) ** 2).mean()), inside.mean(), width
