"""The tests that could be made, and the rows at which the model should get better."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.operating.planning.operating_range import OperatingRange, round_step, rounded
from simshot.process import Process

CONDITIONS = 256  # to choose from, and as many again to judge by
COSTLY_CONDITIONS = 96  # where each is a whole curve, or has to settle
CURVE_TIMES = np.array([0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8])  # of its duration, before its end
SAMPLES_PER_CURVE = 5
REMEDY = "Check the limits. If the process never settles, choose --among the rows of a planned log."


@dataclass(frozen=True)
class Options:
    rows: Rows
    samples: Array  # the numbers of the rows that could be measured
    test: Array  # (samples,) the test that each belongs to: a curve has several
    aims: Array  # the numbers of the rows at which the error matters
    samples_each: int = 1  # the most that a test takes
    settled: bool = False

    @classmethod
    def within(cls, where: OperatingRange, count: int, duration: float) -> Self:
        """Tests anywhere in the operating range. A curve lasts `duration` s."""
        process = where.process
        for name in process.predictions.values():
            raise SimshotError(
                f"'{name}' comes from an outside simulator, so it is not known for a new test. List possible "
                "tests with their predictions, and choose --among them."
            )
        number = max(CONDITIONS if process.traits.rows_stand_alone else COSTLY_CONDITIONS, 2 * count)
        conditions, times = where.to_try(number), _sampling_times(process, duration)
        conditions = np.tile(conditions, (-(-count // len(conditions)), 1))  # too few to differ: repeat them
        rows = held(where, conditions, times)
        each = np.arange(len(rows))
        options = cls(rows, each, rows.run, each, SAMPLES_PER_CURVE, process.traits.has_memory)
        if where.present is not None:
            return options
        every_other_time = times[(len(times) + 1) % 2 :: 2]
        return options.aiming_at(held(where, where.as_it_runs(number), every_other_time))

    def aiming_at(self, aims: Rows) -> Self:
        return replace(self, rows=self.rows.followed_by(aims), aims=len(self.rows) + np.arange(len(aims)))

    @property
    def last_samples(self) -> Array:
        """(tests,) the row on which each ends."""
        return self.samples[np.diff(self.test, append=-1) != 0]

    @property
    def places(self) -> Array:
        """(tests, inputs that vary) where each ends, in widths of their range."""
        x = self.rows.x[self.last_samples]
        x = x[:, np.ptp(x, axis=0) > 1e-9 * np.abs(x).max(axis=0)]
        return np.asarray(x / np.ptp(x, axis=0))


def _sampling_times(process: Process, duration: float) -> Array:
    if not process.traits.time_is_input:
        return np.zeros(1)
    end = duration / process.seconds_per_time_unit
    return np.append(rounded(CURVE_TIMES * end, round_step(end)), end) * process.seconds_per_time_unit


def held(where: OperatingRange, conditions: Array, times: Array) -> Rows:
    """A run for each row of conditions, with its readings at `times`. One that fails is left out."""
    x = np.stack([where.readings.follow(conditions, time) for time in times], axis=1)
    x = x[np.isfinite(x).all(axis=(1, 2))]
    if len(x) and (physics := where.readings.physics) and where.process.traits.has_memory:
        settles = np.isfinite(physics.settle(x[:, 0])).any(axis=1)  # only a simulator can tell
        x = x[settles]
    if not len(x):
        raise SimshotError(f"The simulator fails at the conditions to be tested. {REMEDY}")
    run = np.arange(len(x)).repeat(len(times))
    return Rows.of(where.process, x.reshape(len(run), -1), time=np.tile(times, len(x)), run=run)
