"""`simshot suggest`: the next tests, or a project's first, as a table to fill in."""

from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from simshot.api.load import load
from simshot.commands.options import given, refuse_overwriting
from simshot.data.write import write_table
from simshot.errors import SimshotError
from simshot.operating.planning import suggest as planning
from simshot.runtime.progress import say


def suggest(
    model: str, count: int, among: Path | None, problem: str | None, output: Path, **file_format: Any
) -> None:
    refuse_overwriting(output, [among] if among else [])
    if output.exists():
        raise SimshotError(f"'{output}' exists, and may hold results that were filled in. Name a new file.")
    planning.check_count(count)
    folder = Path(model).expanduser()
    if (folder / "params.yaml").is_file() and not (folder / "model").is_dir():
        table = _first_tests(folder.resolve(), count, among and among.resolve(), problem, given(file_format))
        then = "name it as query.train"
    else:
        table = planning.suggest(load(model).reading_files(**given(file_format)), count, among, problem)
        then = "hand it to `simshot update`"
    write_table(table, output)
    print(*(f"{number}. {text}" for number, text in enumerate(table.attrs["tests"], 1)), sep="\n")
    say(*table.attrs["notes"], f"Wrote {output}. Fill in the results, and {then}.")


def _first_tests(
    project: Path, count: int, among: Path | None, problem: str | None, file_format: dict[str, Any]
) -> pd.DataFrame:
    from simshot.config.compose import compose
    from simshot.fitting.kept_cases import in_folder
    from simshot.operating.planning.first import first_tests
    from simshot.stages.compute import setup_with_simulator
    from simshot.stages.job import Job
    from simshot.stages.support import CASES

    with chdir(project):
        config = compose()
        job = Job(config.model_copy(update={"process": config.process.reading(file_format)}), project, Path())
        if any(job.user_file(name).exists() for name in config.query.train):
            raise SimshotError(
                f"'{project}' has results, in {config.query.train[0]}. Train it, and name its model folder, "
                "such as out/model. To plan as if there were none, set query.train to null."
            )
        job.allow_own_modules()
        cases = partial(in_folder, project / Path(config.budget.folder or CASES).expanduser())
        return first_tests(
            replace(setup_with_simulator(job), cases=cases), config.advice, count, among, problem
        )
