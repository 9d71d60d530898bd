"""Which one of the simulator's parameters would explain a drift, had it changed."""

from dataclasses import dataclass

import numpy as np

from simshot.calibration.prior import Prior
from simshot.data.rows import Array, Rows
from simshot.models.physics import SimulatorModel
from simshot.predictor.news import News
from simshot.regression.history import reaching
from simshot.simulators.replay import replay, stack

STOPS = 9  # values of each parameter that are simulated
BETWEEN = 257  # and those that are interpolated
LATEST = 40  # results that are explained
LEAST_EXPLAINED = 0.5
AS_GOOD = 4.0  # a difference in chi-square within which the results cannot tell two parameters apart


@dataclass(frozen=True)
class Cause:
    parameter: str
    calibrated: float
    value: float  # that explains the drift best
    explained: float  # the share of the squared errors that it removes
    at_limit: bool  # of its declared range

    def __str__(self) -> str:
        limit = ", the end of its range" * self.at_limit
        return f"{self.parameter} from {self.calibrated:.3g} to {self.value:.3g}{limit}"


def causes(physics: SimulatorModel, rows: Rows, news: list[News]) -> list[Cause]:
    """The parameter that explains it best, and those that do about as well. Empty if none explains it.

    Every output counts, so a parameter must also leave alone those that have not drifted.
    """
    began = min(each.row[each.since[-LATEST:]].min() for each in news if each.drifted)
    used = [(each, (each.row >= began) & ~each.is_lone) for each in news]
    span = reaching(physics.process, rows, rows.labelled & (np.arange(len(rows)) >= began))
    first, simulated = span.start, _along_each_parameter(physics, rows[span])
    errors = np.concatenate([(each.error / each.deviation)[use] for each, use in used])
    levels = [simulated[:, each.row[use] - first, each.output] / each.deviation[use] for each, use in used]
    calibrated, *moved = np.hstack(levels)
    changes = np.reshape(np.array(moved) - calibrated, (-1, STOPS, len(errors)))

    prior, points = Prior.of(physics.simulator.parameters), np.linspace(0, 1, BETWEEN)
    costs = np.array([((errors - _interpolated(each, points)) ** 2).sum(axis=1) for each in changes])
    costs = np.nan_to_num(costs, nan=np.inf)
    best, left = costs.argmin(axis=1), costs.min(axis=1)
    values, explained = prior.values(points[best]), 1 - left / (errors @ errors)
    rivals = (left - left.min() <= AS_GOOD * max(left.min() / len(errors), 1)) & (explained > LEAST_EXPLAINED)
    return [
        Cause(
            name := prior.names[place],
            physics.parameters[name].item(),
            float(values[name]),
            float(explained[place]),
            bool(best[place] in (0, BETWEEN - 1)),
        )
        for place in np.argsort(left, kind="stable")
        if rivals[place]
    ]


def _along_each_parameter(physics: SimulatorModel, rows: Rows) -> Array:
    """(1 + parameters × STOPS, rows, outputs) as calibrated, and with each in turn across its range."""
    prior = Prior.of(physics.simulator.parameters)
    stops = prior.values(np.linspace(0, 1, STOPS)[:, None].repeat(len(prior.names), axis=1))
    sets = {name: value.repeat(1 + len(prior.names) * STOPS) for name, value in physics.parameters.items()}
    for place, name in enumerate(prior.names):
        sets[name][1 + place * STOPS :][:STOPS] = stops[name]
    return stack(replay(physics.simulator, physics.process, rows, sets), physics.process.outputs)


def _interpolated(changes: Array, points: Array) -> Array:
    """(points, results) from (STOPS, results)."""
    return np.column_stack([np.interp(points, np.linspace(0, 1, STOPS), each) for each in changes.T])
