"""An exported table of cases as a simulator: an emulator of it, over its inputs and any parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import Field

from simshot.calibration.prior import Prior
from simshot.data.load import Source, load_cases
from simshot.emulation.base import Emulator
from simshot.emulation.cases import Cases
from simshot.emulation.pointwise import MOST_POINTS, PointwiseEmulator, Scales
from simshot.errors import SimshotError
from simshot.fitting.setup import Setup
from simshot.process import Process, Settings, Variable
from simshot.runtime.words import count
from simshot.simulators.base import Parameter

FEWEST_CASES = 10
NOISY = 0.1  # of a result's spread


class _Declared(Settings):
    parameters: dict[str, Parameter] | list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Table:
    source: Source
    parameters: Mapping[str, Parameter | None] = field(
        default_factory=dict
    )  # None: as far as its column goes


def declared_parameters(settings: Mapping[str, Any]) -> Mapping[str, Parameter | None]:
    """From the simulator's settings."""
    declared = _Declared.parse({"parameters": settings.get("parameters") or []}, "simulator").parameters
    return dict.fromkeys(declared) if isinstance(declared, list) else declared


def emulate_table(setup: Setup, table: Table) -> tuple[Emulator, dict[str, Any]] | None:
    """None if it lacks an output, or has too few cases."""
    process, wide = setup.process, _with_parameters(setup.process, table)
    rows = load_cases(table.source, wide)[0]
    columns = dict(zip(wide.inputs + wide.outputs, [*rows.x.T, *rows.y.T], strict=True))
    columns = {name: values for name, values in columns.items() if np.isfinite(values).all()}
    parameters = {name: _parameter(name, declared, columns) for name, declared in table.parameters.items()}
    constant = [name for name in process.inputs if name in columns and not np.ptp(columns[name])]
    varied = [name for name in process.inputs if name in columns and name not in constant]
    inputs = [name for name in varied if process.variables[name].role != "reading"] or varied
    results = [name for name in (*varied, *process.outputs) if name in columns and name not in inputs]
    # A repeated case says nothing new, and would make the emulator seem exact when one is left out.
    places = np.column_stack([rows.time, *(columns[name] for name in (*inputs, *parameters))])
    distinct = np.unique(places, axis=0, return_index=True)[1]
    if len(distinct) < FEWEST_CASES or not (inputs and set(process.outputs) <= set(results)):
        setup.progress.say(
            f"The table has {count(len(distinct), 'distinct case')}. To be corrected or calibrated, it "
            f"needs {FEWEST_CASES}, with every output."
        )
        return None
    setup.progress.say(
        *(f"{name} is constant in the table, which cannot show its effect." for name in constant)
    )
    x, y = (np.column_stack([columns[name] for name in names]) for names in (inputs, results))
    points = Prior.of(parameters).points(columns, len(x))
    some = np.random.default_rng(0).permutation(distinct)[:MOST_POINTS]  # a table is often sorted
    cases = Cases(x[:, None], rows.time[:, None], points, np.full_like(y, np.nan))[some]
    scales = Scales.of(np.array([x.min(axis=0), x.max(axis=0)]), float(rows.time.max()))
    emulator = PointwiseEmulator.fit(
        (tuple(inputs), tuple(results), parameters), scales, cases, y[some, None]
    )
    if (emulator.typical_errors() > NOISY * y.std(axis=0)).any():
        setup.progress.say(
            "The table's inputs do not explain its results well. If its cases also vary parameters, name "
            "those columns in simulator.parameters. Otherwise, add cases."
        )
    return emulator, {"calls": len(cases), "failed": 0, "reason": ""}


def _with_parameters(process: Process, table: Table) -> Process:
    for name in table.parameters.keys() & process.variables.keys():
        raise SimshotError(f"'{name}' is both a variable and in simulator.parameters. Keep one of the two.")
    extra = dict.fromkeys(table.parameters, Variable(role="disturbance"))
    return Process.parse(process.model_dump() | {"variables": process.variables | extra}, "process")


def _parameter(name: str, declared: Parameter | None, columns: Mapping[str, Any]) -> Parameter:
    """Calibration keeps to the part of its range that the table has."""
    if name not in columns or not np.ptp(columns[name]):
        raise SimshotError(
            f"simulator.parameters names '{name}', but no column of the table varies it. "
            "Add one, as `simshot design` does, or leave the name out."
        )
    low, high = float(columns[name].min()), float(columns[name].max())
    if not declared:
        return Parameter(float(np.median(columns[name])), low, high)
    if low >= declared.high or high <= declared.low:
        raise SimshotError(
            f"The table has '{name}' from {low:.4g} to {high:.4g}, outside its range. Check it."
        )
    low, high = max(low, declared.low), min(high, declared.high)
    return Parameter(min(max(declared.nominal, low), high), low, high)
