"""`simshot export`: a model that needs no Python."""

from pathlib import Path

from simshot.api.load import load
from simshot.commands.options import refuse_overwriting


def export(model: str, output: Path) -> None:
    refuse_overwriting(output, [])
    print(load(model).export(output))
