"""`simshot suggest`: the next tests, or a project's first, as a table to fill in."""

from pathlib import Path
from typing import Any

from simshot.api.load import load
from simshot.commands.options import given, refuse_overwriting
from simshot.data.write import write_table
from simshot.operating.planning import suggest as planning
from simshot.runtime.progress import say


def suggest(
    model: str, count: int, among: Path | None, problem: str | None, output: Path, **file_format: Any
) -> None:
    refuse_overwriting(output, [among] if among else [])
    planning.check_count(count)
    table = planning.suggest(load(model).reading_files(**given(file_format)), count, among, problem)
    write_table(table, output)
    print(*(f"{number}. {text}" for number, text in enumerate(table.attrs["tests"], 1)), sep="\n")
    say(*table.attrs["notes"], f"Wrote {output}. Fill in the results, and hand it to `simshot update`.")
