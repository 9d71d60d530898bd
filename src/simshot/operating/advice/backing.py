"""Whether anything but logged data speaks for a move.

A log cannot show cause: where an operator moved a set-point against an upset that nobody logged, it shows the
upset's effect as the set-point's. The direction must come from a simulator, the user, or deliberate tests.
"""

import numpy as np

from simshot.data.rows import Array
from simshot.models.belief import Question
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import Problem

CLEAR = 3.0  # standard deviations
MATERIAL = 0.1  # of all the moves' effects on a variable: a smaller part needs no backing


def unbacked(problem: Problem, response: Response, now: Array, state: Array) -> list[str]:
    """The moved variables on whose effect the answer rests, and for whose direction nothing else speaks."""
    process, inputs = response.predictor.process, len(response.x)
    free = np.flatnonzero(np.isin(process.inputs, problem.free or []))
    moved = free[state[free] != now[free]]
    x = np.tile(response.x, (len(moved) + 1, 1))  # each move alone, and then none
    x[np.arange(len(moved)), moved] = state[moved]
    x = response.follow(x)
    effects = np.nan_to_num(response.states(x)[:-1] - now)[:, : len(response.names)]
    directions = np.sign(state - now)[moved, None]

    expected = np.zeros(effects.shape)  # the direction of each effect, where something speaks for one
    if (table := response.predictor.table_signs) is not None:
        expected[:, inputs:] = directions * table[moved]
    if physics := response.readings.physics:
        # What reaches the simulator through a regressed reading is the log's word, not its own.
        regressed = np.isin(process.inputs, response.readings.regressed)
        simulated = physics.belief(Question.settling(process, np.where(regressed, x[-1], x), response.time))
        changes, errors = np.nan_to_num(simulated.mean[:-1] - simulated.mean[-1]), simulated.variance
        is_clear = changes**2 > CLEAR**2 * (errors[:-1] + errors[-1])  # an emulator's wobble backs nothing
        expected[:, inputs:] = np.where(is_clear, np.sign(changes), expected[:, inputs:])
    declared = directions * np.array(process.declared_signs)[moved]
    expected[:, inputs:] = np.where(declared != 0, declared, expected[:, inputs:])

    is_modelled = np.isin(response.names, [*process.outputs, *response.readings.regressed])
    relied_on = is_modelled & np.isin(response.names, [problem.objective, *problem.constraints])
    material = np.abs(effects) > MATERIAL * np.abs(effects).sum(axis=0)
    doubtful = (relied_on & material & (np.sign(effects) != expected)).any(axis=1)
    names = [process.inputs[column] for column in moved[doubtful]]
    return [name for name in names if not process.variables[name].tested]
