"""Predicting with several models at once, so that their simulators share one call."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.average import AverageModel, blend
from simshot.models.base import Model
from simshot.models.physics import SimulatorModel
from simshot.models.residual import CorrectedModel
from simshot.support.calibration import through_sensors
from simshot.support.replay import replay, stack

MOST_SHARED_ROWS = 2000  # beyond this a call's fixed cost no longer matters, and sharing only takes memory


def predict_together(models: list[Model], rows: Rows) -> list[Array]:
    """The same as each model's own `predict`. They must be of one process and one simulator."""
    calibrated = [found for model in models for found in _calibrated_parts(model)]
    known: dict[int, Array] = {}
    if calibrated and len(rows) <= MOST_SHARED_ROWS:
        process, simulator, names = calibrated[0].process, calibrated[0].simulator, calibrated[0].estimates
        parameters = {
            name: np.array([each.estimates[name]["value"] for each in calibrated]) for name in names
        }
        simulated = stack(replay(simulator, process, rows, parameters), process.outputs)
        for each, y in zip(calibrated, simulated, strict=True):
            known[id(each)] = through_sensors(process, each.sensor_curves, y)

    def predict(model: Model) -> Array:
        if isinstance(model, AverageModel):
            return blend([predict(member) for member in model.members.values()], model.weights)
        if isinstance(model, CorrectedModel):
            return model.correcting(rows, predict(model.base))
        return known[id(model)] if id(model) in known else model.predict(rows)

    return [predict(model) for model in models]


def _calibrated_parts(model: Model) -> list[SimulatorModel]:
    if isinstance(model, AverageModel):
        return [found for member in model.members.values() for found in _calibrated_parts(member)]
    if isinstance(model, CorrectedModel):
        return _calibrated_parts(model.base)
    if not (isinstance(model, SimulatorModel) and model.estimates):
        return []
    # With a sensor curve, a model reads the starting measurements its own way, so it needs its own call.
    return [] if model.sensor_curves and model.process.start_rows else [model]
