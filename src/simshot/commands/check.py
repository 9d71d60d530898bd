"""`simshot check`: whether new results still agree with a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from simshot.api.load import load
from simshot.commands.options import given
from simshot.runtime.files import json_text

DRIFTED = 3  # the exit status


def check(model: str, files: list[Path], as_json: bool, **file_format: Any) -> int:
    found = load(model).reading_files(**given(file_format)).check(files)
    print(json_text(asdict(found)) if as_json else found)
    return DRIFTED if found.drifted else 0
