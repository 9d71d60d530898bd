"""Dividing rows: test rows, validation folds, and the first few labels."""

from collections.abc import Sequence

import numpy as np

from simshot.data.holding_out import FEWEST_RUNS, HoldOut
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError, unknown
from simshot.process import Process
from simshot.runtime.words import agreeing, count

MOST_CURVE_FOLDS = 20
BLOCK_MEMORIES = 2
FEWEST_LABELS = 5
# Settings are searched on this many labels (times a power of ten), so a few new samples repeat no search.
SEARCH_SIZES = (10, 12.5, 16, 20, 25, 32, 40, 50, 63, 80)


def scorable(rows: Rows) -> Array:
    return np.asarray(np.isfinite(rows.targets).any(axis=1))


def labelled_runs(rows: Rows) -> list[str]:
    return list(dict.fromkeys(rows.run_name[scorable(rows)]))


def blocks(process: Process, rows: Rows, count: int) -> Array:
    """(rows,) the block of each labelled row, in order: whole runs if there are enough. Others get -1."""
    use, names = scorable(rows), labelled_runs(rows)
    block = np.full(len(rows), -1)
    if len(names) >= FEWEST_RUNS or process.traits.whole_runs:
        number = {name: index for index, name in enumerate(names)}
        block[use] = (
            np.array([number[name] for name in rows.run_name[use]]) * min(count, len(names)) // len(names)
        )
    else:
        block[use] = np.arange(use.sum()) * min(count, use.sum()) // use.sum()
    return block


def folds(process: Process, rows: Rows, count: int) -> Array:
    """(rows,) the fold that judges each row. Curves are few and whole, so each is left out in turn."""
    if process.traits.whole_runs:
        return blocks(process, rows, MOST_CURVE_FOLDS)
    if process.traits.has_memory and len(labelled_runs(rows)) < FEWEST_RUNS:
        # A shorter block is only a gap to bridge, and says nothing of the next run.
        count = min(count, max(len(rows) // (BLOCK_MEMORIES * process.memory_rows), 2))
    fold = blocks(process, rows, count)
    for measured in np.isfinite(rows.targets).T:
        if len(set(fold[measured])) == 1:  # that fold's fit would know nothing of this output
            fold[measured] = np.arange(measured.sum()) * (fold.max() + 1) // measured.sum()
    return fold


def search_split(process: Process, rows: Rows) -> tuple[Rows, Rows]:
    """Training and validation labels for a search: about a quarter validates, from two places."""
    block = blocks(process, rows, 8)
    validating = (block == block.max()) | ((block == 3) & (block.max() > 5))
    return rows.keeping_labels(~validating), rows.keeping_labels(validating)


def searched_rows(process: Process, rows: Rows) -> Rows:
    """The first rows, cut at a round number of labels. Curves stay whole."""
    labels = int(rows.labelled.sum())
    sizes = [int(size * 10**power) for power in range(8) for size in SEARCH_SIZES]
    cut = first_labels(rows, max((size for size in sizes if size <= labels), default=labels))
    return rows if process.traits.whole_runs or _lacks_labels(process, cut) else cut


def first_labels(rows: Rows, count: int) -> Rows:
    """The rows up to and including the `count`-th labelled one."""
    labelled = np.flatnonzero(rows.labelled)
    if count > len(labelled):
        raise SimshotError(f"query.shots is {count}, but only {len(labelled)} training rows are labelled.")
    return rows[: labelled[count - 1] + 1]


def hold_out(process: Process, rows: Rows, share: float, runs: Sequence[str]) -> Array:
    """(rows,) which rows are for testing: the named runs, or else the latest runs or rows."""
    names = labelled_runs(rows)
    for name in set(runs) - set(names):
        raise unknown("run in query.test_runs", name, names)
    return HoldOut(share, runs).among(rows.run_name, scorable(rows), process.traits.whole_runs)


def require_labels(process: Process, rows: Rows, remark: str = "") -> None:
    if fault := _lacks_labels(process, rows):
        raise SimshotError(f"{fault} {remark}".rstrip())


def _lacks_labels(process: Process, rows: Rows) -> str | None:
    if process.traits.whole_runs and (runs := len(labelled_runs(rows))) < FEWEST_RUNS:
        found = "A lone run" if runs == 1 else f"{runs} runs"
        return f"{found} cannot show how curves depend on conditions: train on at least {FEWEST_RUNS} runs."
    counts = np.isfinite(rows.targets).sum(axis=0)
    for name, measured in zip(process.outputs, counts, strict=True):
        # A curve's simulator may give outputs that nobody measured.
        if measured < FEWEST_LABELS and (not process.traits.whole_runs or not counts.any()):
            start = process.start_rows
            after = f" (after the {agreeing(start, 'row that starts', f'{start} rows that start')} a run)"
            return (
                f"Too few rows: '{name}' has {count(measured, 'training measurement')} to learn from"
                f"{after * bool(start)}, and needs {FEWEST_LABELS}. Add measurements."
            )
    return None
