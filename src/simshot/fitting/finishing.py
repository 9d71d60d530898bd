"""From a validated model to a predictor: with its intervals, its domain and the rows that it learnt from."""

from dataclasses import replace
from typing import Any

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting.query import Training
from simshot.fitting.refit import Trained
from simshot.fitting.relearning import recipe
from simshot.fitting.selection import Selection
from simshot.fitting.setup import Setup
from simshot.fitting.support import Support
from simshot.fitting.validation import Validated
from simshot.models.effects import effects
from simshot.models.signs import NEGLIGIBLE
from simshot.predictor.bias import best_gains
from simshot.predictor.domain import Domain
from simshot.predictor.ignorance import Ignorance
from simshot.predictor.intervals import Intervals
from simshot.predictor.labels import label_hashes
from simshot.predictor.predictor import Predictor
from simshot.predictor.region import Region
from simshot.process import Process
from simshot.regression.blanks import Filler
from simshot.simulators.base import Simulator
from simshot.support.bounds import TIME


def finish(
    setup: Setup, selection: Selection, training: Training, screened: Rows, trained: Trained
) -> Predictor:
    """The champion of `selection`, which was fitted to `training`, whose rows are given `screened` too."""
    process, champion, support = setup.process, selection.about["champion"], trained.support
    uses_simulator = selection.about["models"][champion]["uses_simulator"]
    physics, doubt = setup.simulator if uses_simulator else None, np.array(selection.about["drift_variance"])
    learnt = grounds(selection.results[champion], training.rows, screened, physics, doubt)
    if uses_simulator:
        learnt["domain"] = _with_support(process, learnt["domain"], support)
    return Predictor(
        name=champion,
        table_signs=_table_signs(process, support),
        simulator=setup.simulator,
        synthetic=trained.query.about["synthetic"],
        dated=training.dated,
        recipe=recipe(setup.settings, selection.about["members"]),
        **learnt,
    )


def grounds(
    result: Validated, learnt: Rows, screened: Rows, physics: Simulator | None, drift_variance: Array
) -> dict[str, Any]:
    """The fields of a predictor that follow from the rows that it has `learnt`.

    `physics` is the simulator, if the model uses it. `drift_variance` is the doubt of the present level.
    """
    model, process = result.model, result.model.process
    sizes = np.sqrt((effects(model, screened, np.arange(len(process.inputs))) ** 2).mean(axis=1))
    domain = Domain.of(process, screened, sizes)
    simulated = np.isin(process.inputs, physics.inputs if physics else [])
    judged = screened.keeping_labels(result.judged)
    intervals = Intervals.fit(
        judged, result.held_out, result.variance, model.knows_its_error, process.traits.whole_runs
    )
    intervals = replace(intervals, level=intervals.level + drift_variance)
    errors = (screened.targets - result.held_out) / np.sqrt(intervals.widened_variance(result.variance))
    return {
        "model": model,
        "intervals": intervals,
        "domain": domain,
        "bias_gains": best_gains(process, screened, result.held_out),
        "seen": label_hashes(learnt),
        "held_out": result.held_out[learnt.labelled],
        "past_errors": errors[learnt.labelled],
        "ignorance": Ignorance.of(process, screened, sizes, simulated, domain.plant.holes),
        "filler": Filler.of(screened.x) if process.most_blank_inputs else None,
        "rows": learnt,
    }


def _table_signs(process: Process, support: Support) -> Array | None:
    """(inputs, outputs) which way each input of an exported table clearly moves each output there."""
    if not (support.rows and (names := support.about.get("columns"))):
        return None
    free = [process.inputs.index(name) for name in names if process.variables[name].role != "reading"]
    x, y = (each - each.mean(axis=0) for each in (support.rows.x[:, free], np.nan_to_num(support.rows.y)))
    signs = np.zeros((len(process.inputs), len(process.outputs)))
    slopes = np.linalg.lstsq(x, y)[0]
    errors = np.sqrt(np.outer(np.diag(np.linalg.pinv(x.T @ x)), (y - x @ slopes).var(axis=0)))
    clear = np.abs(slopes) > np.maximum(
        3 * errors, NEGLIGIBLE * y.std(axis=0) / (np.ptp(x, axis=0)[:, None] + 1e-300)
    )
    signs[free] = np.sign(slopes) * clear
    return signs


def _with_support(process: Process, domain: Domain, support: Support) -> Domain:
    coordinates = process.inputs + [TIME] * process.traits.time_is_input
    box = np.array([support.about["bounds"][name] for name in coordinates]).T
    cases, from_table = None, [process.inputs.index(name) for name in support.about.get("columns", [])]
    if support.rows and from_table:
        exported = support.rows.x[:, from_table]
        cases, box[:, from_table] = Region.around(exported), (exported.min(axis=0), exported.max(axis=0))
    # The plant's readings may be offset from the simulator's, and a move carries that offset along.
    readings = [process.inputs.index(name) for name in process.with_role("reading")]
    plant = domain.plant.box[:, readings]
    ends = np.vstack([box[:, readings], plant + np.outer([-1, 1], np.ptp(plant, axis=0) / 4)])
    box[:, readings] = ends.min(axis=0), ends.max(axis=0)
    return replace(domain, simulated=box, cases=cases, case_columns=from_table)
