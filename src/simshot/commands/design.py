"""`simshot design`: the cases to run in an outside simulator."""

from pathlib import Path

import numpy as np
import pandas as pd

from simshot.commands.options import refuse_overwriting
from simshot.config.compose import compose
from simshot.config.project import project_root
from simshot.data.write import write_table
from simshot.errors import SimshotError
from simshot.fitting.query import input_ranges
from simshot.fitting.table import declared_parameters
from simshot.operating.planning.sheet import header
from simshot.process import Process
from simshot.runtime.progress import say
from simshot.runtime.words import count
from simshot.simulators.base import Parameter
from simshot.stages.job import Job
from simshot.stages.query import read_query
from simshot.support.bounds import widened
from simshot.support.design import cases_to_export


def design(settings: list[str], output: Path, cases: int) -> None:
    job = Job(compose(settings), project_root(), Path())
    job.allow_own_modules()
    refuse_overwriting(output, list(map(job.user_file, job.config.query.train + job.config.query.test)))
    if cases < 1:
        raise SimshotError("--cases must be at least 1.")
    bounds = widened(
        job.process, input_ranges(job.config, read_query(job).training), job.config.support.widen
    )
    table = cases_to_export(job.process, bounds, cases, job.config.seed, _parameters(job))
    table = _with_levels_named(table, job.process)
    write_table(
        table.rename(columns={name: header(job.process, name) for name in job.process.variables}), output
    )
    say(
        f"Wrote {count(cases, 'case')} to {output}. Fill in the blanks, then set "
        "simulator=table simulator.table=FILE."
    )


def _parameters(job: Job) -> dict[str, Parameter]:
    declared = declared_parameters(job.config.simulator)
    if bare := [name for name, each in declared.items() if not each]:
        raise SimshotError(
            f"Give {bare[0]} a range in simulator.parameters: {{nominal: 1, low: 0.5, high: 2}}."
        )
    return {name: each for name, each in declared.items() if each}


def _with_levels_named(table: pd.DataFrame, process: Process) -> pd.DataFrame:
    """One column of text in place of its variables, with the cases shared evenly among the levels."""
    for tag, levels in process.levels.items():
        first = next(iter(levels))
        place, rank = list(table).index(first), table[first].argsort().argsort().to_numpy()
        table = table.drop(columns=list(levels))
        table.insert(place, tag, np.array(list(levels.values()))[rank * len(levels) // len(table)])
    return table
