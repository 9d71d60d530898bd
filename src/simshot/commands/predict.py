"""`simshot predict`: every row of a file, with intervals."""

from pathlib import Path
from typing import Any

from simshot.api.load import load
from simshot.commands.options import given, refuse_overwriting
from simshot.data.write import write_table
from simshot.runtime.progress import say
from simshot.runtime.words import count


def predict(model: str, files: list[Path], output: Path, correct_bias: bool, **file_format: Any) -> None:
    refuse_overwriting(output, files)
    result = load(model).reading_files(**given(file_format)).predict(files, correct_bias)
    write_table(result, output)
    say(*result.attrs["notes"], f"Wrote {count(len(result), 'row')} to {output}.")
