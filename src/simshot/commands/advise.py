"""`simshot advise`: sensitivities and set-points, from the latest rows of a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from simshot.api.load import load
from simshot.commands.options import given
from simshot.operating.advice import advise as advising
from simshot.operating.advice.targets import from_texts
from simshot.operating.advice.text import as_text
from simshot.runtime.files import json_text


def advise(model: str, files: list[Path], as_json: bool, targets: list[str], **file_format: Any) -> None:
    wanted = from_texts(targets)
    advice = advising.advise(load(model).reading_files(**given(file_format)), files, wanted)
    print(json_text(asdict(advice)) if as_json else as_text(advice))
