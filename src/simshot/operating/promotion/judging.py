"""The rules that decide. In doubt, the champion stays."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.fitting.contest import Contest
from simshot.operating.promotion.evidence import Evidence
from simshot.predictor.predictor import Predictor
from simshot.process import Process

FEWEST_ROWS, FEWEST_RUNS = 8, 3  # independent ones, for any verdict
WORST_CASE = 1.25  # the highest ratio that the evidence may allow for a model that is called no worse
MOST_LEEWAY = 0.05  # by which its ratio may exceed one, if it has learnt from newer labels
MOST_LOST = 0.1  # the share of the champion's labels that a model may lack without being held to it

Reader = Callable[[Process], Rows]


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str


def judge(new: Predictor, champion: Predictor, read: Reader | None = None) -> Decision:
    """Compare the two on labels that neither was fitted to.

    `read` gives the data that `new` learnt from, as another description of the process reads it. It is
    needed only if the champion's description asks for what the new one's rows do not hold.
    """
    if new.synthetic and not champion.synthetic:
        return Decision(False, "it learnt from synthetic data, and the champion from measurements")
    if lost := _outputs(champion.process) - _outputs(new.process):
        return Decision(False, f"it does not predict {', '.join(sorted(lost))}, as the champion does")
    if new.rows is None:
        return Decision(False, "it has not kept the rows that it learnt from")
    try:
        as_read = _for_the_champion(new.process, new.rows, champion.process, read)
        evidence = Evidence.gather(new, new.rows, champion, as_read)
    except SimshotError as error:
        return Decision(False, f"the champion cannot be judged on this data ({str(error).rstrip('.')})")
    return _weigh(evidence, new.process)


def _weigh(evidence: Evidence, process: Process) -> Decision:
    fewest, unit = (FEWEST_RUNS, "runs") if process.traits.whole_runs else (FEWEST_ROWS, "independent rows")
    if evidence.share_missed > MOST_LOST:
        return Decision(False, f"it lacks the latest {evidence.share_missed:.0%} of the champion's labels")

    # After a drift the champion still wins on the old rows, so the newer ones speak first.
    on_newer = np.where(evidence.is_newer, evidence.champion, np.nan)
    newer = Contest.between(evidence.out_of_fold, on_newer, evidence.group)
    # The folds that judge the newer rows may all lack a wild label that has spoilt the final model.
    as_fitted = Contest.between(evidence.as_fitted, on_newer, evidence.group)
    if newer.groups >= fewest:
        found = f"on the {newer.rows} labelled rows newer than the champion, {newer}"
        if newer.low > 1 + MOST_LEEWAY:
            return Decision(False, found)
        if as_fitted.low > 1 + MOST_LEEWAY:
            return Decision(False, f"on the {newer.rows} newer rows, though it has learnt them, {as_fitted}")
        if newer.high < 1 and as_fitted.high < 1:
            return Decision(True, found)

    # An update inherits its held-out errors from its parent, so they cannot show that it was spoilt.
    on_old = Contest.between(evidence.on_old, evidence.champion, evidence.group)
    refitted = f"on {on_old.rows} earlier rows, which it has learnt, {on_old}"
    if on_old.groups >= fewest and on_old.low > 1 + MOST_LEEWAY:
        return Decision(False, refitted)

    whole = Contest.between(evidence.out_of_fold, evidence.champion, evidence.group)
    if whole.groups < fewest:
        return Decision(
            False,
            f"a comparison needs {fewest} {unit} that both learnt from or that are known to be newer than "
            f"the champion, and there are {whole.groups}",
        )
    found = f"on {whole.rows} labelled rows, {newer.rows or 'none'} of them newer than the champion, {whole}"
    if np.allclose([whole.low, whole.high], 1):
        found = (
            f"on {whole.rows} labelled rows, {newer.rows or 'none'} of them newer than the champion, its "
            "held-out predictions are the champion's own, and cannot tell the two apart"
        ) + f"; {refitted}" * (on_old.groups >= fewest)
    # Folds understate what newer labels add, and moving the folds' edges alone shifts the ratio a little.
    leeway = min(newer.rows / whole.rows, MOST_LEEWAY) + 1e-9
    is_no_worse = whole.ratio <= 1 + leeway and whole.high <= WORST_CASE
    if whole.high >= 1 and is_no_worse and evidence.share_kept < 1 - MOST_LOST:
        return Decision(False, f"{found}, and it learnt from fewer")
    return Decision(whole.high < 1 or is_no_worse, found)


def _for_the_champion(process: Process, rows: Rows, old: Process, read: Reader | None) -> Rows:
    """The rows' own columns if they serve, or else the data read again."""
    if _layout(old) <= _layout(process):
        inputs = [process.inputs.index(name) for name in old.inputs]
        outputs = [process.outputs.index(name) for name in old.outputs]
        return replace(rows, x=rows.x[:, inputs], y=rows.y[:, outputs], given=rows.given[:, outputs])
    if not read:
        raise SimshotError("it describes the process in another way")
    return read(old.model_copy(update={"file": process.file}))


def _layout(process: Process) -> set[object]:
    """What decides the meaning of a process's rows."""
    delays = {(name, process.variables[name].dead_time_s) for name in process.outputs}
    return {(process.kind, process.step_s, process.start_rows), *delays, *map(process.label, process.inputs)}


def _outputs(process: Process) -> set[str]:
    return set(map(process.label, process.outputs))
