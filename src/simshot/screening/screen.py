"""The whole screening, in the order in which one fault could hide another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simshot.data.rows import Array, Rows
from simshot.process import Process
from simshot.regression.blanks import Filler
from simshot.regression.history import with_history
from simshot.screening import periods
from simshot.screening.fault import Fault
from simshot.screening.typos import typos
from simshot.screening.wild import wild_inputs
from simshot.screening.yardstick import Yardstick

GUESSES = 32  # pairs of values for a row's blank inputs, which its results then weigh


@dataclass(frozen=True)
class Screened:
    rows: Rows  # with no blank input, and without the labels that were set aside
    blind: Rows  # the same, but no label has helped to fill a blank
    estimated: Array  # (rows,) whether an input was filled in
    set_aside: list[dict[str, str]]  # "name", "variable", "where" and "cause" of each fault


@dataclass(frozen=True)
class Screen:
    process: Process
    dated: bool
    enabled: bool = True
    keep: Sequence[str] = ()  # what is not to be set aside: a variable, or a fault by its name

    def __call__(self, rows: Rows) -> Screened:
        process, sieve = self.process, _Sieve(self, rows)
        sieve.remove(wild_inputs(process, rows))
        if self.enabled and np.isfinite(rows.targets).sum(axis=0).max() >= periods.FEWEST_LABELS:
            if not process.traits.whole_runs:  # a run's conditions are chosen, and stay as they are
                sieve.remove(periods.shutdowns(process, *sieve.seen()))
            for column, name in enumerate(process.outputs):
                sieve.remove(self._bad_results(name, column, *sieve.seen()))
            if not process.traits.whole_runs:
                sieve.remove(periods.frozen_inputs(process, *sieve.seen()))
        return sieve.result()

    def inputs_alone(self, rows: Rows) -> Rows:
        """What can be screened without reading a label."""
        sieve = _Sieve(self, rows.keeping_labels(False))
        sieve.remove(wild_inputs(self.process, rows))
        return sieve.result().blind

    def _bad_results(self, name: str, column: int, rows: Rows, features: Array) -> Iterable[Fault]:
        y, traits = rows.targets[:, column], self.process.traits
        if np.isfinite(y).sum() >= periods.FEWEST_LABELS:
            yield from typos(name, features, y, bool(self.process.time or traits.has_memory))
            if not traits.whole_runs:  # a curve may level off
                yield from periods.frozen_results(name, y, rows.run)


class _Sieve:
    """The rows, from which faults are taken one after another."""

    def __init__(self, screen: Screen, rows: Rows) -> None:
        self.screen, self.process = screen, screen.process
        self.rows = replace(rows, x=rows.x.copy(), y=rows.y.copy())
        self.running = np.ones(len(rows), bool)
        self.set_aside: list[dict[str, str]] = []

    def remove(self, faults: Iterable[Fault]) -> None:
        screen, process, rows = self.screen, self.process, self.rows
        for fault in list(faults) if screen.enabled else []:
            where, name = fault.place(process, rows, screen.dated)
            if name in screen.keep or fault.variable in screen.keep:
                continue
            self.set_aside.append(
                {"name": name, "variable": fault.variable, "where": where, "cause": fault.cause}
            )
            if fault.whole_rows:
                rows.y[fault.rows], self.running[fault.rows] = np.nan, False
            elif fault.variable in process.outputs:
                rows.y[fault.rows, process.outputs.index(fault.variable)] = np.nan
            else:
                rows.x[fault.rows, process.inputs.index(fault.variable)] = np.nan

    def seen(self) -> tuple[Rows, Array]:
        """The rows with their blanks filled, and their features."""
        rows = replace(self.rows, x=self._filled())
        return rows, with_history(self.process, rows, rows.x)

    def result(self) -> Screened:
        rows = blind = replace(self.rows, x=self._filled())
        estimated = np.asarray(np.isnan(self.rows.x).any(axis=1))
        if self.process.traits.rows_stand_alone:
            x = rows.x.copy()
            if (lacking := estimated & rows.labelled).any():
                guesses = self._filler().guesses(self.rows.x[lacking], GUESSES)
                x[lacking] = _likeliest(guesses, rows.y[lacking], rows.keeping_labels(~estimated))
            x[~self.running] = np.median(x[self.running], axis=0)  # or a shutdown would stretch the scales
            rows = replace(rows, x=x)
        return Screened(rows, blind, estimated, self.set_aside)

    def _filler(self) -> Filler:
        x = self.rows.x
        return Filler.of(x[self.running] if np.isfinite(x[self.running]).any(axis=0).all() else x)

    def _filled(self) -> Array:
        x = self.rows.x
        if not np.isnan(x).any():
            return x
        if self.process.traits.rows_stand_alone:
            return self._filler().fill(x)[0]
        return pd.DataFrame(x).ffill().bfill().to_numpy()


def _likeliest(guesses: Array, results: Array, whole: Rows) -> Array:
    """(rows, inputs) the mean of (guesses, rows, inputs), weighted by how well each explains the results.

    At a blind estimate, the error of an input that matters would swamp the noise of all the other rows.
    """
    costs = np.zeros(guesses.shape[:2])
    for labels, measured in zip(whole.targets.T, results.T, strict=True):
        if np.isfinite(labels).sum() >= periods.FEWEST_LABELS:
            yardstick = Yardstick.fit(whole.x, labels)
            predicted = np.array([yardstick.predict(each) for each in guesses])
            costs += np.nan_to_num((predicted - measured) / (yardstick.error(labels) or np.inf)) ** 2 / 2
    weights = np.exp(costs.min(axis=0) - costs)[..., None]
    return guesses[0] + (weights * (guesses - guesses[0])).sum(axis=0) / weights.sum(axis=0)
