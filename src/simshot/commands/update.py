"""`simshot update`: let a model learn from new results."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from simshot.api.load import is_registered, load
from simshot.api.predictor import Predictor
from simshot.commands.options import given
from simshot.errors import SimshotError
from simshot.predictor.folder import DATA_FOLDER, DESCRIPTION
from simshot.runtime.progress import say


def update(model: str, files: list[Path], output: Path | None, **file_format: Any) -> None:
    if not (output or is_registered(model)):
        raise SimshotError("Name a folder for the updated model: --output DIR.")
    if output and (output / DATA_FOLDER / DESCRIPTION).exists():
        raise SimshotError(
            f"--output '{output}' already holds a model. Name a new folder, or delete that one."
        )
    if is_registered(model):
        from simshot.tracking.monitoring import pinned

        model = pinned(model)
    old = load(model)
    read = old.reading_files(**given(file_format))
    new = read.update(files)
    has_learnt, new = new is not read, replace(new, file_format=old.file_format)
    if output:
        new.save(output)
        say(f"Wrote the model to {output}.")
    if has_learnt and is_registered(model):
        _register(new, model, files, output)


def _register(new: Predictor, address: str, files: list[Path], saved: Path | None) -> None:
    from simshot.tracking.monitoring import register_update

    with tempfile.TemporaryDirectory() as scratch:
        if not saved:
            new.save(saved := Path(scratch, "model"))
        version = register_update(address, files, new, new.results["metrics"] if new.results else {}, saved)
    say(f"{version.name} version {version.number} is registered: {version.address}. {version.news}".rstrip())
