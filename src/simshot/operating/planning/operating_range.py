"""Where the plant may run, and the conditions that a test can be given there."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.stats import qmc

from simshot.data.rows import Array, Rows
from simshot.operating.advice.readings import Readings
from simshot.operating.advice.settings import Problem
from simshot.predictor.predictor import Predictor
from simshot.predictor.region import box_distances
from simshot.process import Process

STRETCH = 0.1  # this share of a variable's trial values lies on each limit, where a trend shows best
SCATTER = 0.35  # of the difference between two of the plant's rows
SHOWN_DIGITS = 4  # of a value that is only expected
FEWEST_STEPS = 20  # a rounded variable still has this many values over its range


@dataclass(frozen=True)
class OperatingRange:
    process: Process
    rows: Rows  # what the model learnt from, with blanks filled, and without wild rows or unknown levels
    readings: Readings
    free: Array  # (inputs,) which may be set, each by itself
    box: Array  # (2, inputs)
    present: Array | None = None  # (inputs,) where a problem starts from

    @classmethod
    def of(cls, predictor: Predictor, free: list[str] | None) -> Self:
        """By default, the manipulated variables are `free`."""
        assert predictor.rows
        process, rows = predictor.process, predictor.filled(predictor.rows)
        rows = rows[np.argsort(~predictor.untimed, kind="stable")]  # a row with no time is not the present
        is_usual = (
            box_distances(predictor.domain.plant.box[:, : len(process.inputs)], rows.x).max(axis=1) <= 1
        )
        rows = rows[is_usual & np.isin(rows.x[:, _is_level(process)], (0, 1)).all(axis=1)]
        variables = [process.variables[name] for name in process.inputs]
        seen = np.array([rows.x.min(axis=0), rows.x.max(axis=0)])
        limits = np.array([each.limits or (-np.inf, np.inf) for each in variables]).T
        box = np.where(np.isfinite(limits), limits, np.clip(seen, *limits))
        free = process.with_role("manipulated") if free is None else free
        settable = np.isin(process.inputs, free)
        if not free and process.firm_limits:  # whoever declared the limits may run anywhere within them
            settable = np.array(
                [bool(v.limits) and v.role != "reading" and v.equals is None for v in variables]
            )
        return cls(process, rows, Readings.after(predictor, rows), settable, box)

    def around_present(self, problem: Problem) -> Self:
        """The moves that advice may make from the latest row."""
        assert problem.largest_move
        present = np.where(self.free, self.rows.x[-1], significant(self.rows.x[-1], SHOWN_DIGITS))
        nearest, reach = np.clip(present, *self.box), problem.largest_move * np.ptp(self.box, axis=0)
        return replace(self, box=np.clip([nearest - reach, nearest + reach], *self.box), present=present)

    def as_it_runs(self, count: int) -> Array:
        """(count, inputs) the free variables evenly over their limits, and the others as they come."""
        return np.where(
            self.free, self._spread(count, stretch=0.0, seed=0), self._like_the_plant(count, seed=0)
        )

    def to_try(self, count: int) -> Array:
        """(at most `count`, inputs) distinct, round conditions. With nothing free, any like the plant's."""
        others = self._like_the_plant(count, seed=1)
        if self.present is not None:
            others[:] = self.present
        elif self.free.any():  # a grade can be waited for, but other disturbances cannot be foreseen
            usual = significant(np.quantile(self.rows.x, 0.5, axis=0, method="nearest"), SHOWN_DIGITS)
            others = np.where(_is_level(self.process), others, usual)
        else:
            others = self._rounded(others)
        set_points = self._rounded(self._spread(count, STRETCH, seed=1))
        return np.unique(np.where(self.free, set_points, others), axis=0)

    def _spread(self, count: int, stretch: float, seed: int) -> Array:
        unit = np.zeros((count, len(self.free)))
        if self.free.any():
            unit[:, self.free] = qmc.Halton(self.free.sum(), seed=seed).random(count)
        return self.box[0] + np.clip((unit - stretch) / (1 - 2 * stretch), 0, 1) * np.ptp(self.box, axis=0)

    def _like_the_plant(self, count: int, seed: int) -> Array:
        """Its rows, each moved along the difference of two others: inputs that go together still do."""
        x, rng = self.rows.x, np.random.default_rng(seed)
        base, first, second = (x[np.resize(rng.permutation(len(x)), count)] for _ in range(3))
        second = rng.permutation(second)
        moved = np.clip(base + SCATTER * (first - second), x.min(axis=0), x.max(axis=0))
        return np.where(_is_level(self.process), base, moved)

    def _rounded(self, x: Array) -> Array:
        """Round values inside the box. An end that is itself a short number may be reached."""
        steps = np.array([round_step(width) for width in np.ptp(self.box, axis=0)])
        is_switch = np.isin(self.rows.x, (0, 1)).all(axis=0) & (np.ptp(self.box, axis=0) == 1)
        steps = np.where(is_switch, 1.0, steps)
        inward = rounded(self.box + np.outer([0.5, -0.5], steps), steps)
        return np.clip(rounded(x, steps), *np.where(significant(self.box, 3) == self.box, self.box, inward))


def _is_level(process: Process) -> Array:
    return np.array([process.variables[name].equals is not None for name in process.inputs])


def round_step(width: float) -> float:
    """1, 2 or 5 times a power of ten; or 0, for a variable that never moves."""
    if not width > 0:
        return 0.0
    longest = width / FEWEST_STEPS * (1 + 1e-9)
    power = 10 ** np.floor(np.log10(longest))
    return float(max(digit * power for digit in (1, 2, 5) if digit * power <= longest))


def rounded(values: Array, step: Array | float) -> Array:
    multiples = np.where(step, np.round(values / np.where(step, step, 1)) * step, values)
    return significant(multiples, 12)  # 3 × 0.1 is not 0.3


def significant(values: Array, digits: int) -> Array:
    return np.char.mod(f"%.{digits}g", values).astype(float) + 0.0  # nor is there a −0
