"""Teaching the pretrained network what the calibrated simulator and its correction say of the plant.

A few labels fix a few parameters well, but not thousands of weights. So the labels first go to the
simulator, and the network then learns from as many of its corrected rows as it needs.
"""

from dataclasses import replace

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.base import Context
from simshot.models.belief import Question
from simshot.models.neural.learner import Learner, Plan
from simshot.models.neural.model import NetworkModel
from simshot.models.residual import Residual, ResidualModel
from simshot.process import Process
from simshot.simulators.replay import replay, simulated_readings
from simshot.support.design import MEMORIES_PER_RUN, as_examples, starts_unmeasured
from simshot.support.resembling import resembling

STEADY_ROWS, DYNAMIC_RUNS = 3000, 128
LEARNING_RATE, BATCH_ROWS = 0.02, 1536
START_SCATTER = 0.2  # of the labels' spread


def taught(
    context: Context, network: NetworkModel, train: Rows, iterations: int, freeze: tuple[str, ...]
) -> NetworkModel:
    process, teacher = context.process, Residual(context).fit(train, {})
    assert isinstance(teacher, ResidualModel)
    count = (
        DYNAMIC_RUNS * MEMORIES_PER_RUN * process.memory_rows if process.traits.has_memory else STEADY_ROWS
    )
    cases = resembling(process, train, context.bounds, count, context.seed)
    rng = np.random.default_rng(context.seed)
    cases = _with_starts(process, cases, train, rng)
    if process.start_rows > 1:  # several measured rows must follow each other as the process would
        cases = as_examples(process, replace(cases, y=teacher.base.predict(cases))).keeping_labels(False)
    cases = _with_readings(teacher, cases, train, rng)
    belief = teacher.belief(Question(cases))
    rows = replace(cases, y=belief.mean)
    # Where the teacher is least sure its values are wildest, and would take up the whole network.
    variance = np.fmax(belief.variance, np.nanmedian(belief.variance, axis=0))
    plan = Plan(
        iterations,
        LEARNING_RATE,
        0.0,
        "adam",
        BATCH_ROWS,
        check_every=iterations // 10 + 1,
        anneal=True,
        freeze=freeze,
    )
    return Learner(network, rows, None, plan, context.seed, np.sqrt(variance)).learn(context.accelerator)


def _with_starts(process: Process, cases: Rows, train: Rows, rng: np.random.Generator) -> Rows:
    """Runs begin near where the plant's began, or near any other of its results."""
    if not process.start_rows:
        return cases
    runs, given = cases.run.max() + 1, cases.given.copy()
    first = (cases.position == 0) & ~starts_unmeasured(cases)
    for output, labels in enumerate(train.y.T):
        known = np.isfinite(labels)
        chance = known / known.sum() + _shares(known & (train.position == 0))
        starts = rng.choice(labels, runs, p=_shares(chance)) + rng.normal(
            0, START_SCATTER * labels[known].std(), runs
        )
        given[first, output] = starts[cases.run[first]]
    return replace(cases, given=given)


def _shares(weights: Array) -> Array:
    return weights / (weights.sum() or 1)


def _with_readings(teacher: ResidualModel, cases: Rows, train: Rows, rng: np.random.Generator) -> Rows:
    """The calibrated simulator's readings, with errors drawn from those that it has on the plant's rows."""
    process, base, x = teacher.process, teacher.base, cases.x.copy()
    if readings := simulated_readings(base.simulator, process):
        here, there = (replay(base.simulator, process, rows, base.parameters) for rows in (cases, train))
        for name in readings:
            column = process.inputs.index(name)
            errors = np.nan_to_num(train.x[:, column] - there[name][0])
            x[:, column] = np.where(
                np.isnan(here[name][0]), x[:, column], here[name][0] + rng.choice(errors, len(x))
            )
    return replace(cases, x=x)
