"""Two models' errors on the same labels: their ratio, and how far it can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from simshot.data.correlation import independent_count
from simshot.data.rows import Array, Rows
from simshot.process import Process

CONFIDENCE = 0.95  # of each bound
# An error counts at most this many times the upper quartile: about 3.5 standard deviations. A mistyped label
# then costs both models the same, and a model that often fails still pays for it.
CAP = 3.0
NEGLIGIBLE = 1e-6  # of an output's spread: errors below it are rounding


@dataclass(frozen=True)
class Contest:
    """The ratio of the mean capped errors, new over old, as a geometric mean over the outputs."""

    ratio: float
    low: float
    high: float
    rows: int
    groups: int  # of rows that are one observation together

    @classmethod
    def between(cls, new: Array, old: Array, group: Array) -> Self:
        """`new` and `old` are (rows, outputs) errors over the outputs' spreads, NaN where not judged.

        The bounds are the delta method's for the ratio's logarithm, with each group summed first.
        """
        judged = np.isfinite(new) & np.isfinite(old)
        outputs, rows = np.flatnonzero(judged.any(axis=0)), judged.any(axis=1)
        if not rows.any():
            return cls(1.0, 0.0, np.inf, 0, 0)
        log_ratio, influence = 0.0, np.zeros(len(new))
        for output in outputs:
            use = judged[:, output]
            ours, theirs = _capped(new[use, output], old[use, output])
            log_ratio += np.log(ours.mean() / theirs.mean()) / len(outputs)
            influence[use] += (ours / ours.sum() - theirs / theirs.sum()) / len(outputs)
        by_group = np.bincount(np.unique(group[rows], return_inverse=True)[1], influence[rows])
        margin = _margin(by_group)
        ratio, low, high = np.exp([log_ratio, log_ratio - margin, log_ratio + margin]).tolist()
        return cls(ratio, low, high, int(rows.sum()), len(by_group))

    def __str__(self) -> str:
        return f"its error is {self.ratio:.0%} of the champion's ({self.low:.0%} to {self.high:.0%})"


def groups(process: Process, rows: Rows) -> Array:
    """(rows,) a whole curve is one observation, and so are the rows within one memory of a process."""
    return rows.run if process.traits.whole_runs else np.arange(len(rows)) // process.history_rows


def _capped(new: Array, old: Array) -> tuple[Array, Array]:
    cap = max(CAP * np.percentile([new, old], 75, axis=1).max(), NEGLIGIBLE)
    return np.clip(new, NEGLIGIBLE, cap), np.clip(old, NEGLIGIBLE, cap)


def _margin(influence: Array) -> float:
    """Student's bound on a sum of terms whose neighbours may resemble each other."""
    count = len(influence)
    if count < 2:
        return np.inf
    independent = np.clip(independent_count(influence, np.zeros(count)), 2, count)
    variance = (influence**2).sum() * count / (independent - 1)
    return float(stdtrit(independent - 1, CONFIDENCE) * np.sqrt(variance))
