"""What every simulator must do."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from simshot.checks.promises import broken, refuse
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.predictor import storage
from simshot.simulators.base import UNSETTLED, Named, Result, Simulator
from simshot.simulators.loading import as_simulator

CASES, ROWS = 5, 12


@dataclass(frozen=True)
class _Trial:
    simulator: Simulator
    settings: Named  # (cases,)
    courses: Named  # (cases, rows)
    time: Array  # (rows,)
    settling_s: float | None

    def run(self, cases: int | slice = slice(None), rows: slice = slice(None), **parameters: Array) -> Result:
        courses = {name: values[cases, rows] for name, values in self.courses.items()}
        return self.simulator.run(courses, self.time[rows], parameters)

    @cached_property
    def never_settles(self) -> bool:
        return self.settling_s is None and self.simulator.settle(self.settings).reason.startswith(UNSETTLED)


def check_simulator(
    simulator: Simulator,
    ranges: Mapping[str, tuple[float, float]],
    step_s: float = 60.0,
    settling_s: float | None = None,
    fixed_conditions: bool = False,
) -> None:
    """Try a simulator on a few cases, and raise a SimshotError that lists each promise that it breaks.

    `ranges` gives each input's usual (low, high). Rows are `step_s` apart. If the process settles within
    `settling_s`, `transient` must end where `steady` says; without that, it need have no settled state.
    With `fixed_conditions`, as for a curve, inputs do not change during a run.
    """
    name = type(simulator).__name__
    if missing := [each for each in as_simulator(simulator, name).inputs if each not in ranges]:
        raise SimshotError(f"Give a range for each input of {name}. There is none for {', '.join(missing)}.")
    rng = np.random.default_rng(0)

    def drawn(*shape: int) -> dict[str, Array]:
        shares = {each: rng.uniform(0.3, 0.7, shape) for each in simulator.inputs}
        return {each: ranges[each][0] + np.ptp(ranges[each]) * share for each, share in shares.items()}

    moving = drawn(CASES, 1 if fixed_conditions else ROWS)
    courses = {each: np.broadcast_to(values, (CASES, ROWS)) for each, values in moving.items()}
    refuse(
        name, broken(PROMISES, _Trial(simulator, drawn(CASES), courses, np.arange(ROWS) * step_s, settling_s))
    )


def _same(found: Result, expected: Result, *index: int | slice, rtol: float = 1e-6) -> bool:
    """Whether `found` is that part of `expected`."""
    return all(
        np.allclose(found.values[name], values[index], rtol=rtol, atol=0, equal_nan=True)
        for name, values in expected.values.items()
    )


def _solves(trial: _Trial) -> bool:
    """It solves cases from the middle of the ranges."""
    for result in (trial.run(), *([] if trial.never_settles else [trial.simulator.settle(trial.settings)])):
        if result.failed.any():
            raise SimshotError(result.reason)
    return True


def _cases_are_independent(trial: _Trial) -> bool:
    """A batch gives the same results as its cases one by one."""
    settle, case = trial.simulator.settle, CASES - 2
    alone = settle({name: values[case] for name, values in trial.settings.items()})
    return _same(alone, settle(trial.settings), case) and _same(trial.run(case), trial.run(), case)


def _settles(trial: _Trial) -> bool:
    """Holding the inputs ends in the settled state."""
    if trial.settling_s is None:
        return True
    held = {name: values[:, None] for name, values in trial.settings.items()}
    run = trial.simulator.run(held, np.linspace(0, trial.settling_s, ROWS))
    return _same(trial.simulator.settle(trial.settings), run, slice(None), -1, rtol=1e-3)


def _is_causal(trial: _Trial) -> bool:
    """Later rows do not change earlier ones."""
    early = slice(ROWS // 2)
    return _same(trial.run(rows=early), trial.run(), slice(None), early)


def _fails_alone(trial: _Trial) -> bool:
    """A case with a blank input gives NaN, and leaves the other cases as they were."""
    name, blank = trial.simulator.inputs[0], np.arange(CASES) == 2
    settings = {**trial.settings, name: np.where(blank, np.nan, trial.settings[name])}
    if trial.never_settles:
        held = {each: values[:, None] for each, values in settings.items()}
        return bool((trial.simulator.run(held, trial.time).failed[:, -1] == blank).all())
    return bool((trial.simulator.settle(settings).failed == blank).all())


def _takes_parameters_by_case(trial: _Trial) -> bool:
    """Each case may have its own parameters, and they matter."""
    declared = trial.simulator.parameters
    if not declared:
        return True
    ends = {name: p.high if p.high > p.nominal else p.low for name, p in declared.items()}
    pairs = {name: p.nominal + np.array([0, 0.1]) * (ends[name] - p.nominal) for name, p in declared.items()}
    both, nominal = trial.run(0, **pairs), trial.run(0)
    return _same(nominal, both, 0) and not _same(nominal, both, 1)


def _can_be_saved(trial: _Trial) -> bool:
    """The copy in a saved model gives the same results."""
    with tempfile.TemporaryDirectory() as folder:
        storage.save(trial.simulator, Path(folder))
        return _same(storage.load(Path(folder)).run(trial.courses, trial.time), trial.run(), rtol=0)


PROMISES = (
    _solves,
    _cases_are_independent,
    _settles,
    _is_causal,
    _fails_alone,
    _takes_parameters_by_case,
    _can_be_saved,
)
