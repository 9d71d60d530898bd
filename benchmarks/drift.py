"""Synthetic data: a stirred reactor, whose simulator has the wrong rate and activation energy. Twenty models
are fitted with default settings to 60 noisy results each, so their own errors of estimation count, and so
does their doubt about their error. Each then sees 15 histories of each kind. The noise is independent, or
autocorrelated with 0.6 from one result to the next. A step is twice the RMSE that the model has on the stable
plant; it goes up or down, after 0 to 40 stable results. A typo is ten times too large, or has two digits
swapped, and is one of the last five of 30 results.

"Checked once" is `model.check` on the whole file. "Checked after every result" runs the same test on each of
its beginnings, and any alarm counts. Beside the first step is the most that any test could find: one that is
told the model's true error, its autocorrelation and the moment of the step, and has the same chance of a
false alarm in one look.

A drift is "confirmed" by a stricter test, for those who check after every result. Beside it stand two tests
that are told the error, its autocorrelation and the step's size, and are set to 5% false alarms over 100
looks on 20,000 simulated histories: a CUSUM, and a test of the latest five results alone. Even they do not
find 90% within five results, so `drifted` is set for prompt detection, and `confirmed` for repeated looks.
"""

from functools import reduce

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm

import simshot
from benchmarks.figures import figure
from simshot.models.belief import Question
from simshot.predictor.news import News, confirms, onset, past_errors

MODELS, HISTORIES, LABELS = 20, 15, 60
AFTER_STEP = 20  # results
KINDS = {"Independent errors": 0.0, "Autocorrelated errors": 0.6}


class Reactor(simshot.Simulator):
    inputs, results = ("temperature", "feed"), ("conversion",)

    def __init__(self) -> None:
        self.parameters = {"rate": simshot.Parameter(0.7, low=0.1, high=5.0)}

    def steady(self, inputs, parameters):
        damkoehler = parameters["rate"] * np.exp(0.04 * (inputs["temperature"] - 75)) * 5 / inputs["feed"]
        return {"conversion": 100 * damkoehler / (1 + damkoehler)}


def history(
    count: int, rng: np.random.Generator, correlation: float = 0.0, first_day: int = LABELS
) -> pd.DataFrame:
    temperature, feed, noise = rng.uniform(60, 90, count), rng.uniform(3, 8, count), rng.normal(0, 0.5, count)
    for row in range(1, count):
        noise[row] = correlation * noise[row - 1] + np.sqrt(1 - correlation**2) * noise[row]
    damkoehler = 1.1 * np.exp(0.045 * (temperature - 75)) * 5 / feed
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(first_day + np.arange(count), "D")
    conversion = 100 * damkoehler / (1 + damkoehler) + noise
    return pd.DataFrame({"date": days, "temperature": temperature, "feed": feed, "conversion": conversion})


def fitted(rng: np.random.Generator, correlation: float) -> simshot.Predictor:
    train = history(LABELS, rng, correlation, 0)
    settings = {"process.kind": "steady", "query.test": train, "workers.count": 1, "learning_curve.seeds": 0}
    return simshot.fit(train, ["conversion"], Reactor(), settings=settings)


def alarms(model: simshot.Predictor, table: pd.DataFrame, looks: int) -> tuple[np.ndarray, np.ndarray]:
    """`drifted` and `confirmed` after each of the last `looks` results, from one reading of the table."""
    rows = model.request(table).rows
    news = News.of(model, rows, model.belief(Question(rows)), 0)
    past, verdicts = past_errors(model, 0, 1.0), []
    for count in range(len(rows) - looks + 1, len(rows) + 1):
        errors, run = (news.error / news.deviation)[:count], np.arange(count)
        first, shift = onset(model, 0, past, errors, run)
        verdicts.append((first < count, confirms(model, 0, errors, run, shift)))
    assert verdicts[-1] == (news.drifted, news.is_confirmed)
    return tuple(np.transpose(verdicts))


def with_step(results: int, error: float, rng: np.random.Generator, correlation: float) -> pd.DataFrame:
    """A history that ends so many `results` after a step."""
    table = history(rng.integers(41) + results, rng, correlation)
    table.loc[table.index[-results:], "conversion"] += rng.choice([-2, 2]) * error
    return table


def trial(model: simshot.Predictor, error: float, rng: np.random.Generator, correlation: float) -> dict:
    stable, falsely_confirmed = alarms(model, table := history(100, rng, correlation), 100)
    longer = with_step(10, error, rng, correlation)
    stepped = longer[:-5]
    found, confirmed = alarms(model, with_step(AFTER_STEP, error, rng.spawn(1)[0], correlation), AFTER_STEP)
    mistyped, row = table[:30].copy(), rng.integers(25, 30)
    value = mistyped.loc[row, "conversion"]
    mistyped.loc[row, "conversion"] = rng.choice([10 * value, value + 9 * (value // 1 % 10 - value // 10)])
    return {
        "found": (check := model.check(stepped)).drifted,
        "warned": check.drifted or check.suspect,
        "found later": any(alarms(model, longer, 10)[0]),
        "found at any age": np.mean(found[4:]),
        **{f"confirmed in {count}": any(confirmed[:count]) for count in (5, 10, AFTER_STEP)},
        "falsely confirmed": any(falsely_confirmed),
        "found first": model.check(stepped[-5:]).drifted,
        "once": model.check(table).drifted,
        "ever": any(stable),
        "each look": np.mean(stable),
        "typo": model.check(mistyped).drifted,
    }


def most_powerful(correlation: float, false_alarms: float) -> float:
    """Neyman and Pearson's bound for five results, after a first-order process is whitened."""
    step = 2 * np.array([1, *[1 - correlation] * 4]) / np.sqrt(1 - correlation**2)
    return float(norm.cdf(np.linalg.norm(step) - norm.isf(false_alarms / 2)))


def told_tests(correlation: float, histories: int = 20_000) -> dict[str, list[float]]:
    """The shares of steps that each finds within 5, 10 and `AFTER_STEP` results."""
    rng, spread = np.random.default_rng(0), np.sqrt(1 - correlation**2)
    stable, start = rng.normal(size=(histories, 100)), rng.integers(41, size=(histories, 1))  # whitened

    def whitened_step(is_after: np.ndarray) -> np.ndarray:
        return lfilter([1, -correlation], 1, 2.0 * is_after) / spread

    def log_odds(errors: np.ndarray, age: int) -> np.ndarray:
        step = whitened_step(np.ones(age))
        odds = np.abs(lfilter(step[::-1], 1, errors)) - step @ step / 2
        return np.where(np.arange(100) >= age - 1, odds, -np.inf)

    stepped, shares = stable + whitened_step(np.arange(100) >= start), {}
    for name, ages in {"CUSUM": range(1, 2 * AFTER_STEP), "latest five": [5]}.items():
        quiet, loud = (
            reduce(np.maximum, (log_odds(each, age) for age in ages)) for each in (stable, stepped)
        )
        is_alarm = loud > np.quantile(quiet.max(axis=1), 0.95)
        since = np.take_along_axis(is_alarm, start + np.arange(AFTER_STEP), axis=1)
        shares[name] = [since[:, :count].any(axis=1).mean() for count in (5, 10, AFTER_STEP)]
    return shares


def measure() -> list[dict]:
    figures = []
    for kind, correlation in KINDS.items():
        rng, trials = np.random.default_rng(0), []
        for model in [fitted(rng, correlation) for _ in range(MODELS)]:
            later = history(1000, rng, correlation)
            error = np.sqrt(np.mean((model.predict(later)["conversion"] - later["conversion"]) ** 2))
            trials += [trial(model, error, rng, correlation) for _ in range(HISTORIES)]
        share = 100 * pd.DataFrame(trials).mean()
        bound = f"at most {most_powerful(correlation, share['each look'] / 100):.0%}"
        figures += [
            figure(
                f"{kind}: steps found by one check after five results",
                share["found"],
                "%",
                least=90,
                peer=bound,
            ),
            figure(f"{kind}: the same, if they are the first five to be checked", share["found first"], "%"),
            figure(f"{kind}: found then, or called suspect", share["warned"], "%"),
            figure(f"{kind}: found within ten, checked after every result", share["found later"], "%"),
            figure(
                f"{kind}: found by one check, 5 to {AFTER_STEP} results after", share["found at any age"], "%"
            ),
            figure(f"{kind}: false alarms in 100 results, checked once", share["once"], "%", most=5),
            figure(f"{kind}: false alarms, checked after every result", share["ever"], "%", most=5),
            figure(f"{kind}: alarms with one typo", share["typo"], "%", most=5),
            figure(
                f"{kind}: falsely confirmed, checked after every result",
                share["falsely confirmed"],
                "%",
                most=5,
            ),
        ]
        told = told_tests(correlation)
        for place, count in enumerate((5, 10, AFTER_STEP)):
            beside = ", ".join(f"{name} {shares[place]:.0%}" for name, shares in told.items())
            what = f"{kind}: steps confirmed within {count} results"
            figures.append(figure(what, share[f"confirmed in {count}"], "%", peer=beside))
    return figures
