"""A toy reactor whose best set-points are known by hand."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simshot.data.rows import Rows
from simshot.models.base import Model
from simshot.models.validated import ValidatedModel
from simshot.operating.advice.advise import advise_rows
from simshot.predictor.domain import Domain
from simshot.predictor.intervals import Intervals
from simshot.predictor.predictor import Predictor
from simshot.predictor.region import Region
from simshot.process import Process
from simshot.simulators.base import Parameter, Simulator

VARIABLES = {
    "feed": {"role": "manipulated", "unit": "t/h", "limits": [0, 10], "tested": True},
    "heat": {"role": "manipulated", "unit": "kW", "limits": [0, 10], "tested": True},
    "weather": {"role": "disturbance", "limits": [0, 10], "tested": True},
    "flow": {"role": "reading", "unit": "t/h"},
    "rate": {"role": "output", "unit": "t/h"},
    "impurity": {"role": "output", "unit": "%"},
}
MOST = {"objective": "rate", "direction": "maximise"}
CLEAN = MOST | {"constraints": {"impurity": {"at_most": "now"}}}
EVERYWHERE = np.array([[0, 0, 0, -5], [10, 10, 10, 30]], float)


class Reactor(Simulator):
    """`flow` lags behind twice the feed."""

    inputs = ("feed", "heat", "weather")
    results = ("flow", "rate", "impurity")
    parameters = {"gain": Parameter(2.0, 1.0, 4.0)}  # noqa: RUF012

    def steady(self, inputs, parameters):
        flow = parameters["gain"] * inputs["feed"]
        return {"flow": flow, "rate": flow + inputs["weather"], "impurity": inputs["feed"] + inputs["heat"]}

    def transient(self, inputs, time, parameters, start):
        results = super().transient(inputs, time, parameters, start)
        return results | {
            "flow": pd.DataFrame(results["flow"].T).ewm(alpha=0.2, adjust=False).mean().values.T
        }


@dataclass(frozen=True)
class Learnt(Model):
    """It knows of the feed's effect on `rate` only through the reading, and of heat better than `Reactor`."""

    tilt: float = 0.0
    fails_above: float = np.inf

    def predict(self, rows):
        feed, heat, weather, flow = rows.x.T
        y = np.column_stack([flow + weather, 20 + (2 + self.tilt) * feed - heat])
        y[:, 0] *= 1 - np.exp(-rows.time / 600) if self.process.kind == "curve" else 1
        return np.where(feed[:, None] > self.fails_above, np.nan, y)


def reactor(
    problem=None, kind="steady", error=1e-6, tilt=0.0, fails_above=np.inf, variables=VARIABLES, **changes
):
    timing = {"dynamic": {"step_s": 1, "memory_rows": 10}, "curve": {"time_unit": "min"}}.get(kind, {})
    process = Process.parse({"name": "toy", "kind": kind, "time": "t", "variables": variables, **timing}, "")
    random = np.random.default_rng(0)
    free = random.uniform(3, 7, (400, 3))
    x = np.column_stack([free, 2 * free[:, 0] + random.normal(0, 0.05, 400)])
    rows = Rows.of(process, x, time=random.uniform(0, 3600, 400))
    folds = [Learnt(process, each, fails_above) for each in tilt * np.array([-1, 0, 1])]
    predictor = Predictor(
        name="learnt",
        model=ValidatedModel(
            process, Learnt(process, 0.0, fails_above), folds, np.full(2, error**2), np.zeros(2)
        ),
        intervals=Intervals(np.ones(2), np.zeros(2), np.full(2, 50.0), np.full(2, 50.0)),
        domain=Domain(Region.around(rows.coordinates(process)), None if kind == "curve" else EVERYWHERE),
        bias_gains=np.zeros(2),
        seen=np.zeros(0),
        held_out=np.zeros((0, 2)),
        simulator=Reactor(),
        advice={"problems": {"best": problem} if problem else {}},
    )
    return replace(predictor, **changes)


def least_heat(impurity):
    constraints = {"impurity": {"at_most": impurity}, "feed": {"at_least": "now"}}
    return {"objective": "heat", "direction": "minimise", "constraints": constraints}


def advice_at(predictor, feed=5.0, heat=5.0, weather=5.0, time=0.0):
    x = np.array([[feed, heat, weather, 2 * feed]])
    return advise_rows(predictor, Rows.of(predictor.process, x, time=[time]))


def proposal_at(predictor, **where):
    (proposal,) = advice_at(predictor, **where).proposals
    return proposal, {value.name: value for value in proposal.moves + proposal.readings + proposal.outputs}
