"""Options that several commands share."""

from pathlib import Path
from typing import Any

from simshot.errors import SimshotError
from simshot.process import FileFormat


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def parsed_format(options: dict[str, Any]) -> FileFormat:
    return FileFormat.parse(given(options), "process.file")


def refuse_overwriting(output: Path | None, inputs: list[Path]) -> None:
    if not output:
        return
    if output.is_symlink() or (output.exists() and not output.is_file()):
        raise SimshotError(f"--output '{output}' is a folder, a link or a device. Name a plain file.")
    if output.exists() and any(file.exists() and output.samefile(file) for file in inputs):
        raise SimshotError(f"--output '{output}' is one of the input files. Name a new file.")
