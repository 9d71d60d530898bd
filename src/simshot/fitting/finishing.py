"""From a validated model to a predictor: with its intervals, its domain and the rows that it learnt from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from simshot.data.rows import Rows
from simshot.fitting.selection import Selection
from simshot.fitting.setup import Setup
from simshot.fitting.support import Support
from simshot.predictor.domain import Domain, Region
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.support.bounds import TIME


def finish(
    setup: Setup, selection: Selection, rows: Rows, support: Support, query_about: Mapping[str, Any]
) -> Predictor:
    """The champion of `selection`, which was fitted to `rows`."""
    process, champion = setup.process, selection.about["champion"]
    result = selection.results[champion]
    domain = Domain(Region.around(_vouched_for(process, rows).coordinates(process)))
    if selection.about["models"][champion]["uses_simulator"]:
        domain = _with_support(process, domain, support)
    return Predictor.of(
        champion,
        [result.model, *result.fold_models],
        rows,
        result.held_out,
        domain,
        simulator=setup.simulator,
        synthetic=query_about["synthetic"],
        dated=query_about["dated"],
    )


def _vouched_for(process: Process, rows: Rows) -> Rows:
    """The rows whose conditions the labels say something about."""
    labelled = np.flatnonzero(rows.labelled)
    if process.traits.has_memory:
        return rows[: labelled[-1] + 1]
    rows = rows[labelled]
    if process.traits.time_is_input:  # a measured point vouches for its curve from time zero
        halfway, start = replace(rows, time=rows.time / 2), replace(rows, time=rows.time * 0)
        return rows.followed_by(halfway).followed_by(start)
    return rows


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
