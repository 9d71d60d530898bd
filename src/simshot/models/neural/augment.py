"""Extra rows for fine-tuning: the calibrated simulator's, corrected by MEM."""

import numpy as np

from simshot.data.rows import Rows
from simshot.models.base import Context
from simshot.models.physics import SimulatorModel, least_squares_point
from simshot.support.design import design, simulate
from simshot.support.extension import extend


def with_corrected_rows(context: Context, train: Rows, count: int) -> Rows:
    """`train` and about `count` generated rows, each moved by the simulator's error nearby."""
    assert context.simulator
    process = context.process
    calibrated = SimulatorModel.at(process, context.simulator, least_squares_point(context, train))
    cases = design(process, context.bounds, count, context.seed)
    extra, _ = simulate(calibrated.simulator, process, cases, calibrated.parameters)
    simulated, y = calibrated.predict(train), extra.y.copy()
    for output, labels in enumerate(train.targets.T):
        use = np.isfinite(labels - simulated[:, output])
        if use.any():
            # The simulated value stands in for the state, and is itself the approximate model.
            points = np.column_stack([extra.x, extra.y[:, output]])
            measured = np.column_stack([train.x, simulated[:, output]])[use]
            y[:, [output]] = extend("mem", points, measured, labels[use, None], lambda point: point[:, -1:])
    return train.followed_by(Rows.of(process, extra.x, y, extra.time, extra.run))
