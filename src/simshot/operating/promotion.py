"""Whether a new version should replace the champion."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simshot.data.rows import Rows
from simshot.models.loss import loss
from simshot.predictor.predictor import Predictor, label_hashes
from simshot.process import Process


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str


def judge(new: Predictor, rows: Rows, champion: Predictor) -> Decision:
    """Compare the two on labels that neither was fitted to. `rows` are those that `new` learnt from."""
    if new.synthetic and not champion.synthetic:
        return Decision(False, "it learnt from synthetic data, and the champion from measurements")
    old = champion.process
    if not set(_described(old, old.inputs)) <= set(_described(new.process, new.process.inputs)) or (
        _described(old, old.outputs) != _described(new.process, new.process.outputs)
    ):
        return Decision(
            True, "the process's variables have changed, so the old champion cannot predict these rows"
        )
    x = rows.x[:, [new.process.inputs.index(name) for name in old.inputs]]
    rows_for_old = Rows.of(old, x, rows.given, rows.time, rows.run, rows.run_name)
    rows_for_old = replace(rows_for_old, y=rows.y)
    labelled = rows[rows.labelled]
    place = np.column_stack(
        [
            pd.Series(np.arange(len(seen)), seen).groupby(level=0).first().reindex(ours, fill_value=-1)
            for seen, ours in zip(champion.seen.T, label_hashes(rows_for_old).T, strict=True)
        ]
    )
    newer = (place < 0) & np.isfinite(labelled.targets)
    if newer.any():
        theirs = champion.model.predict(rows_for_old.keeping_labels(False))[rows.labelled]
        judged, where = newer, f"the {newer.any(axis=1).sum()} labelled rows newer than the champion"
    else:
        theirs = np.take_along_axis(champion.held_out, place, axis=0)
        judged, where = place >= 0, "the rows that both learnt from (none is newer than the champion)"
    ours, champions = (
        max(loss(new.process, labelled, each, judged), 1e-9) for each in (new.held_out, theirs)
    )
    ratio = ours / champions
    return Decision(
        ratio <= 1 + 1e-9, f"on {where}, its out-of-fold error is {ratio:.0%} of the champion's error"
    )


def _described(process: Process, names: list[str]) -> list[tuple[str, str]]:
    return [(name, process.variables[name].unit) for name in names]
