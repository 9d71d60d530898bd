"""What a student sees of a row: its inputs, and for a dynamic process their history, through lags."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.operating.export.columns import Reading
from simshot.operating.export.form import Value, apply, join, state, where
from simshot.predictor.predictor import Predictor
from simshot.regression.evidence import Expectations
from simshot.regression.history import LAG_SHARES, spans
from simshot.regression.scaling import Logarithms
from simshot.runtime.words import count, rounded_count

CHAIN = 8  # lags in series, from a third of a row to the whole memory: together they make any delay
MOST_FEATURES = 400  # above this, a view with a longer history is not tried


@dataclass(frozen=True)
class Views:
    """Sets of features, the smallest first."""

    curved: list[Value]  # for a network
    linear: list[Value]  # a linear model is linear in one of these

    @classmethod
    def of(cls, predictor: Predictor, reading: Reading) -> Self:
        process, x = predictor.process, reading.coordinates[: len(predictor.process.inputs)]
        plain, scaled = x - predictor.domain.plant.centre[: x.width], _as_regressions_see(x, predictor)
        if process.traits.time_is_input:
            time = join(reading.coordinates[-1], apply("sqrt", reading.coordinates[-1]))
            plain, scaled = join(plain, time), join(scaled, time)
        if not process.traits.has_memory:
            return cls([scaled], [plain, scaled])
        opening = _opening(reading, plain)
        plains, scaleds = (_histories(reading, each, opening) for each in (plain, scaled))
        delays = join(scaled, *_delays(reading, scaled), opening)
        return cls(scaleds, [*plains, *scaleds, *[delays] * (delays.width <= MOST_FEATURES)])


def _histories(reading: Reading, x: Value, opening: Value) -> list[Value]:
    short = join(x, *_lags(reading, x), opening)
    long = join(short, *_chain(reading, x))
    return [short, long] if long.width <= MOST_FEATURES else [short]


def _as_regressions_see(x: Value, predictor: Predictor) -> Value:
    """`Logarithms` of the inputs that suit them, `reined_in` beyond the labels."""
    assert predictor.rows and predictor.ignorance
    logs = Logarithms.suiting(predictor.filled(predictor.rows).x)
    if (taken := np.isfinite(logs.floor)).any():
        ratio = x * np.where(taken, 1 / logs.floor, 1)
        x = where(taken, apply("log", apply("max", ratio, 1.0)) + apply("min", ratio - 1, 0.0), ratio)
    box = logs(predictor.ignorance.box)
    inside, length = x.clipped(*box), Expectations().reach * (box[1] - box[0]) + 1e-12
    return (inside - box.mean(axis=0) + apply("asinh", (x - inside) * (1 / length)) * length).called("scaled")


def _lags(reading: Reading, x: Value) -> list[Value]:
    lengths = (share * reading.process.memory_rows for share in LAG_SHARES)
    return [reading.lagged(f"lag of {rounded_count(rows, 'row')}", x, rows) for rows in lengths]


def _chain_lengths(reading: Reading) -> Array:
    return np.geomspace(1 / 3, reading.process.memory_rows, CHAIN)


def _chain(reading: Reading, x: Value) -> list[Value]:
    links = [reading.earlier("a row ago", x)]
    for rows in _chain_lengths(reading):
        links.append(reading.lagged(f"further lag of {rounded_count(rows, 'row')}", links[-1], rows))
    return links


def _delays(reading: Reading, x: Value) -> list[Value]:
    """Every row that a regression's impulse response reaches."""
    links = [x]
    for rows in range(1, min(spans(reading.process)[-1], MOST_FEATURES + 1)):
        links.append(reading.earlier(f"{count(rows, 'row')} ago", links[-1]))
    return links[1:]


def _opening(reading: Reading, x: Value) -> Value:
    """Signals that fade as a run forgets its beginning, and a measured start, which it may never forget."""
    lasting, first = [], [reading.usable]
    lengths = reading.process.memory_rows * np.array(LAG_SHARES)
    if reading.process.start_rows:
        lasting = [reading.measured, reading.start]
        first, lengths = [*first, *lasting, x * reading.measured], _chain_lengths(reading)[:-1]
    signals, fading = join(*first), []
    for rows in lengths:
        before = state(f"start, fading in {rounded_count(rows, 'row')}", signals.width)
        fading.append(before.becomes(where(reading.begins, signals, before * np.exp(-1 / rows))))
    return join(*lasting, *fading)
