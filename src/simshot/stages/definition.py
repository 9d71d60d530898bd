"""What dvc.yaml says of the stages: in this release, and in the project's own copy, which may be older."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from simshot.config.project import TEMPLATE
from simshot.errors import SimshotError
from simshot.predictor.folder import foreign_files

REMEDY = f"Copy {TEMPLATE / 'dvc.yaml'} over the project's, and add any stages of your own again."
MODEL = "out/model"


def stages_in(folder: Path) -> dict[str, Any]:
    return yaml.safe_load((folder / "dvc.yaml").read_text(encoding="utf-8"))["stages"]


@cache
def stage_sections() -> dict[str, list[str]]:
    """The stages in order, each with the sections of the settings that it may read. Empty means all."""
    return {
        name: [key.removeprefix("fingerprint.") for key in watched(stage) if key != f"fingerprint.{name}"]
        for name, stage in stages_in(TEMPLATE).items()
    }


def watched(stage: dict[str, Any]) -> list[str]:
    """The keys of config.json that DVC watches for a stage."""
    files = (entry for entry in stage.get("params", []) if isinstance(entry, dict))
    return [key for entry in files for keys in entry.values() for key in keys or []]


def outputs(stage: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each of a stage's output paths, with its options."""
    entries = [entry for kind in ("outs", "metrics", "plots") for entry in stage.get(kind, [])]
    return dict(next(iter(entry.items())) if isinstance(entry, dict) else (entry, {}) for entry in entries)


def refuse_harmful_definition(root: Path) -> None:
    """An older dvc.yaml serves, unless DVC would then miss an edit or delete a file of the user's."""
    if not (root / "dvc.yaml").is_file():
        return
    own = stages_in(root)
    for name, stage in stages_in(TEMPLATE).items():
        if name not in own:
            continue  # the user may do without the later stages, and the earlier ones' files will be missed
        needed = {*stage.get("deps", []), f"fingerprint.{name}"} if watched(stage) else set()
        if missing := needed - {*own[name].get("deps", []), *watched(own[name])}:
            raise SimshotError(
                f"The stage {name} in dvc.yaml does not watch {', '.join(sorted(missing))}, so it would "
                f"miss edits. {REMEDY}"
            )
    model = outputs(own.get("advise", {})).get(MODEL)
    if model is not None and not model.get("persist") and (files := foreign_files(root / MODEL)):
        raise SimshotError(f"With this dvc.yaml, DVC would delete your file '{files[0]}'. {REMEDY}")
