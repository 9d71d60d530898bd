"""Which rows are held out to test. Drafting and fitting both ask, so that neither reads those labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array

FEWEST_RUNS = 3  # with fewer, blocks of time stand in for whole runs


@dataclass(frozen=True)
class HoldOut:
    share: float = 0.2  # as `query.test_share` is by default; 0 if the test rows come in a file of their own
    runs: Sequence[str] = ()

    def among(self, run_name: Array, labelled: Array, whole_runs: bool = False) -> Array:
        """(rows,) the named runs, or else the latest runs or rows. The rows come oldest first."""
        names, runs, labels = list(dict.fromkeys(run_name[labelled])), self.runs, np.flatnonzero(labelled)
        if not self.share or len(labels) < 2:
            return np.zeros(len(labelled), bool)
        if not runs and (len(names) > FEWEST_RUNS or whole_runs):
            runs = names[-max(1, round(self.share * len(names))) :]
        if runs:
            return np.isin(run_name, runs)
        return np.arange(len(labelled)) > labels[-max(1, round(self.share * len(labels))) - 1]


def oldest_run_first(run_name: Array, time: Array) -> Array:
    """The order for dated rows, whose file may list the newest run first."""
    run = np.unique(run_name, return_inverse=True)[1]
    began = np.full(run.max() + 1, np.inf)
    np.fmin.at(began, run, time)
    return np.argsort(began[run], kind="stable")
