"""Stretches of rows in which the plant was shut down, or a sensor was frozen."""

from collections.abc import Iterator

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.screening.fault import Fault
from simshot.screening.yardstick import Yardstick

OFF, RUNNING = 0.1, 0.5  # of an input's median: below the first it is off, and it runs above the second
MOST_OFF = 1 / 3  # of the rows
FAR_OFF, WORSE = 6.0, 1.5  # in errors of the yardstick
SHORTEST_FREEZE, MOST_REPEATS, CHANCE = 6, 0.2, 1e-4
FEWEST_LABELS = 10  # that a yardstick needs


def shutdowns(process: Process, rows: Rows, features: Array) -> Iterator[Fault]:
    """An input that otherwise runs steadily falls to about zero, and the results are of another kind."""
    found = np.zeros(len(rows), bool)
    for name, values in zip(process.inputs, rows.x.T, strict=True):
        usual = np.median(values)
        off = values < OFF * usual
        if usual <= 0 or not 0 < off.mean() < MOST_OFF or np.quantile(values[~off], 0.05) < RUNNING * usual:
            continue
        if process.start_rows:  # such runs may begin from rest
            off &= ~np.concatenate([np.logical_and.accumulate(off[run]) for run in rows.runs])
        if not off.any() or found[off].mean() > 0.5 or not (rows.labelled & off).any():
            continue
        spoilt = _and_after(process, rows, off)
        if any(
            _are_apart(y, off, spoilt) or _misfit(features, y, off, spoilt) > FAR_OFF for y in rows.targets.T
        ):
            found |= spoilt
            yield Fault(
                name, np.flatnonzero(spoilt), "is near zero or recovering, as in a shutdown", whole_rows=True
            )


def frozen_inputs(process: Process, rows: Rows, features: Array) -> Iterator[Fault]:
    """The results must show that it really moved: a setting may well be held for a while."""
    for name, values in zip(process.inputs, rows.x.T, strict=True):
        if process.variables[name].tested or process.variables[name].role == "manipulated":
            continue  # it is held on purpose, and a surprising result is what a test is for
        for stretch in _freezes(values, rows.run, max(SHORTEST_FREEZE, process.history_rows)):
            spoilt = _and_after(process, rows, stretch)
            if any(_misfit(features, y, stretch, spoilt, varying=True) > WORSE for y in rows.targets.T):
                cause = (
                    f"stands at {values[stretch][0]:g} while the results move, as if its sensor were frozen"
                )
                yield Fault(name, np.flatnonzero(spoilt), cause, whole_rows=process.traits.has_memory)


def frozen_results(name: str, y: Array, run: Array) -> Iterator[Fault]:
    labelled = np.flatnonzero(np.isfinite(y))
    for stretch in _freezes(y[labelled], run[labelled], SHORTEST_FREEZE):
        repeats = labelled[stretch][1:]
        yield Fault(name, repeats, f"stands at {y[repeats[0]]:g}, as if its analyser were frozen")


def _freezes(values: Array, run: Array, shortest: int) -> Iterator[Array]:
    """Masks of the stretches in which a value repeats, far longer than it does by chance elsewhere.

    At the ends of its range a value may saturate, and a whole run may be held at one.
    """
    repeats = np.append(False, (values[1:] == values[:-1]) & (run[1:] == run[:-1]))
    stretch = np.cumsum(~repeats) - 1
    lengths = np.bincount(stretch)
    elsewhere = lengths[stretch] < shortest
    chance = (repeats[elsewhere].sum() + 1) / (elsewhere.sum() + 2)
    if chance > MOST_REPEATS or elsewhere.mean() < 0.5:
        return
    for number in np.flatnonzero((lengths >= shortest) & (len(values) * chance ** (lengths - 1.0) < CHANCE)):
        inside = stretch == number
        is_whole_run = inside.sum() == (run == run[inside][0]).sum()
        if values.min() < values[inside][0] < values.max() and not is_whole_run:
            yield inside


def _and_after(process: Process, rows: Rows, stretch: Array) -> Array:
    """With the rows that still remember it."""
    index = np.arange(len(rows))
    latest = np.maximum.accumulate(np.where(stretch, index, -len(rows) - process.history_rows))
    return (index - latest < process.history_rows) & (rows.run == rows.run[latest.clip(0)])


def _are_apart(y: Array, inside: Array, spoilt: Array) -> bool:
    """Whether most labels `inside` lie well beyond all those that are not spoilt."""
    own, others = (y[each & np.isfinite(y)] for each in (inside, ~spoilt))
    if not len(own) or len(others) < FEWEST_LABELS:
        return False
    return bool(np.median(np.maximum(own - others.max(), others.min() - own)) > np.ptp(others) / 2)


def _misfit(features: Array, y: Array, inside: Array, spoilt: Array, varying: bool = False) -> float:
    """The typical error of the labels `inside`, by a model of the unspoilt ones, over its error on those.

    With `varying`, an offset does not count: a plant that is held at one point may well have drifted.
    """
    judged, others = inside & np.isfinite(y), np.where(spoilt, np.nan, y)
    if not judged.any() or np.isfinite(others).sum() < FEWEST_LABELS:
        return 0.0
    yardstick = Yardstick.fit(features, others)
    errors = yardstick.predict(features[judged]) - y[judged]
    typical = (
        errors.std(ddof=1) if varying and len(errors) >= SHORTEST_FREEZE else np.sqrt(np.mean(errors**2))
    )
    return float(typical / (yardstick.error(others) or np.inf))
