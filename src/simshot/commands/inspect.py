"""`simshot inspect`: what is read from a file."""

from pathlib import Path
from typing import Any

from simshot.commands.options import parsed_format, refuse_overwriting
from simshot.data.inspect import inspect_file
from simshot.data.write import write_table


def inspect(file: Path, output: Path | None, **file_format: Any) -> None:
    refuse_overwriting(output, [file])
    inspection = inspect_file(file, parsed_format(file_format))
    print(inspection.text())
    if output:
        write_table(inspection.table, output)
