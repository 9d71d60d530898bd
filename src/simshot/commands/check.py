"""`simshot check`: whether new results still agree with a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from simshot.api.load import is_registered, load
from simshot.commands.options import given
from simshot.errors import SimshotError
from simshot.runtime.files import json_text
from simshot.runtime.progress import say

DRIFTED = 3  # the exit status


def check(model: str, files: list[Path], as_json: bool, must_confirm: bool, **file_format: Any) -> int:
    if is_registered(model):
        from simshot.tracking import monitoring

        model = monitoring.pinned(model)
    predictor = load(model).reading_files(**given(file_format))
    found = predictor.check(files)
    print(json_text(asdict(found)) if as_json else found)
    if is_registered(model):
        try:
            monitoring.record_check(model, files, predictor, found)
        except (SimshotError, OSError) as error:  # the verdict stands, and so must its exit status
            say(str(error))
    return DRIFTED if (found.confirmed if must_confirm else found.drifted) else 0
