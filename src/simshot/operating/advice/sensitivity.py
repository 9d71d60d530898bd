"""How each output answers to each input, by the model and by the untouched simulator."""

import numpy as np

from simshot.data.rows import Array
from simshot.models.physics import SimulatorModel
from simshot.operating.advice.answer import Sensitivity
from simshot.operating.advice.readings import following
from simshot.operating.advice.response import Response
from simshot.process import Process

STEP = 0.025  # of an input's limits, to each side
NEGLIGIBLE = 0.01  # of the strongest input's effect on that output: the sign of less is no disagreement


def sensitivities(response: Response, now: Array) -> list[Sensitivity]:
    """Central differences around the state `now`; one-sided at a limit, or where one side fails."""
    process, simulator = response.predictor.process, response.predictor.simulator
    count, outputs = len(process.inputs), slice(len(process.inputs), len(response.names))
    here, (low, high) = now[:count], response.limits
    span = np.where(high - low > 1e-5 * np.abs(here), high - low, np.nan)
    steps = np.diag(np.nan_to_num(STEP * span))
    x = np.clip(np.vstack([here - steps, here + steps, here]), np.fmin(low, here), np.fmax(high, here))
    present = _switch_levels(process, x, here)
    is_reading = np.isin(process.inputs, following(process))
    follows = np.append(np.tile(~is_reading, 2), True)
    x[follows] = response.follow(x[follows])
    states = response.states(x)
    states[~np.isfinite(states[:, outputs]).any(axis=1)] = states[-1]
    below = states[:count]
    above = response.states(states[count:-1, :count], origins=below[:, :count])
    moved = np.diag(above - below)[:, None]
    moved = np.where(moved > 0, moved, np.nan)

    effect = response.effect(above, below)
    slope, width = effect.change[:, outputs] / moved, effect.change_width[:, outputs] / moved
    simulated = np.full_like(slope, np.nan)
    if simulator and np.isfinite(here).all():
        y = SimulatorModel(process, simulator).settle(states[:-1, :count], response.time)
        read = np.isin(process.inputs, simulator.inputs)
        simulated[read] = ((y[count:] - y[:count]) / moved)[read]
    disagree = (slope * simulated < 0) & _matters(slope, span) & _matters(simulated, span)

    return [
        Sensitivity(
            output=output,
            input=name,
            role="reading" if is_reading[i] else process.variables[name].role,
            unit=_ratio(process.variables[output].unit, process.variables[name].unit),
            slope=float(slope[i, o]),
            low=float(slope[i, o] - width[i, o]),
            high=float(slope[i, o] + width[i, o]),
            simulator=float(simulated[i, o]),
            disagree=bool(disagree[i, o]),
            span=float(span[i]),
        )
        for o, output in enumerate(process.outputs)
        for i, name in enumerate(process.inputs)
        if i not in present
    ]


def _switch_levels(process: Process, x: Array, here: Array) -> list[int]:
    """Make each step of a text's level the whole switch to it from the present one. Gives those."""
    present = []
    for levels in process.levels.values():
        columns = [process.inputs.index(name) for name in levels]
        for column in columns:
            x[column] = x[len(here) + column] = here
            x[len(here) + column, columns] = np.equal(columns, column)
        present += [column for column in columns if here[column] == 1]
    return present


def _matters(slopes: Array, span: Array) -> Array:
    effects = np.nan_to_num(np.abs(slopes) * span[:, None])
    return effects > NEGLIGIBLE * effects.max(axis=0)


def _ratio(output_unit: str, input_unit: str) -> str:
    return f"{output_unit} per {input_unit}".strip() if input_unit else output_unit
