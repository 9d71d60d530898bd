"""Every candidate in conf/candidates keeps the contract, and learns."""

from dataclasses import dataclass

import numpy as np
import pytest

import simshot
from simshot.checks.examples import Example, examples
from simshot.config.in_memory import compose_in_memory
from simshot.config.models import built_in_candidates
from simshot.fitting.candidates import build_candidate
from simshot.models.base import Context
from simshot.models.loss import loss
from simshot.support.bounds import TIME
from simshot.support.design import design, simulate

SETTINGS = {"scratch.iterations": 60, "finetune.iterations": 60, "model.contenders": built_in_candidates()}
ENTRIES = compose_in_memory(SETTINGS, None).candidates
ENTRIES["augmented"] = ENTRIES["fsl_lstm"] | {"extra_rows": 640}
ENTRIES["taught"] = ENTRIES["fsl_lstm"] | {"lesson": 40}


@pytest.fixture(scope="module")
def real_simulators(context, tank_log, shipped):
    """Tanks with a pretrained network and measured starts, and curves from a semi-empirical simulator."""
    process, simulator = shipped("chamomile")
    bounds = {n: process.variables[n].limits for n in process.inputs} | {TIME: (600, 20000)}
    curves, _ = simulate(simulator, process, design(process, bounds, 120, seed=0))
    return [Example(context, tank_log[2]), Example(Context(process, 0, simulator, bounds), curves)]


@pytest.fixture(params=ENTRIES)
def build(request):
    return lambda context: build_candidate(request.param, ENTRIES[request.param], context)


@pytest.fixture
def suited(build, real_simulators):
    """The first of the real simulators that it suits; and if it is quick, the plain examples too."""
    first = [each for each in real_simulators if not build(each.context).obstacle()][:1]
    plain = [] if build(real_simulators[0].context).is_network else examples()
    return first + [each for each in plain if not build(each.context).obstacle()]


def test_it_keeps_the_contract(build, suited, choice):
    simshot.check_candidate(build, choice, suited)
    assert build(suited[0].context).description


def test_it_learns_more_than_the_mean(build, suited, choice):
    candidate, rows = build(suited[0].context), suited[0].rows
    if type(candidate).__name__ in ("Untouched", "Mean", "LastResult"):
        pytest.skip("it is not meant to learn")
    train = rows.keeping_labels(np.arange(len(rows)) < 0.7 * len(rows))
    predicted = candidate.fit(train, {"frozen": "nothing"} | choice).predict(rows)
    unseen, process = rows.keeping_labels(~train.labelled), candidate.context.process
    mean = np.broadcast_to(np.nanmean(train.y, axis=0), rows.y.shape)
    assert loss(process, unseen, predicted) < 0.8 * loss(process, unseen, mean)


@dataclass(frozen=True)
class Peeker(simshot.Model):
    def predict(self, rows):
        return np.nan_to_num(rows.y) + rows.x[-1, 0]


class Peeking(simshot.Candidate):
    def fit(self, train, choice):
        return Peeker(self.context.process)


def test_the_check_names_each_broken_promise():
    with pytest.raises(simshot.SimshotError, match=r"(?s)never reads a label.*Later rows do not change"):
        simshot.check_candidate(Peeking)
