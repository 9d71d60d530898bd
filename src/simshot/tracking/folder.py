"""Putting a model into a folder that may also hold the user's own files."""

import os
from pathlib import Path
from typing import Any

from simshot.predictor import storage
from simshot.predictor.folder import RESULTS_FOLDER, own_entries, remove_model
from simshot.predictor.predictor import Predictor
from simshot.runtime.files import drafting
from simshot.tracking.package import write_model


def save_model(predictor: Predictor, results: dict[str, Any] | None, folder: Path) -> None:
    """Replace the model in `folder`, and nothing else. Until the new one is whole, none opens."""
    with drafting(folder) as draft:
        write_model(predictor, draft)
        if results:
            storage.save(results, draft / RESULTS_FOLDER)
        if not os.path.lexists(folder):
            draft.rename(folder)  # all at once
            return
        remove_model(folder)
        for entry in reversed(own_entries(draft)):
            (folder / entry).parent.mkdir(parents=True, exist_ok=True)
            (draft / entry).rename(folder / entry)
