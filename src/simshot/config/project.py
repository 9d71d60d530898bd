"""Where a project's files are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# conf/, dvc.yaml, params.yaml and MLproject: inside the wheel, or at the top of a checkout.
TEMPLATE = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]


def project_root() -> Path:
    """The nearest folder, from here upward, that has conf/ and params.yaml; or else the current one."""
    here = Path.cwd()
    projects = (f for f in (here, *here.parents) if (f / "params.yaml").is_file() and (f / "conf").is_dir())
    return next(projects, here)


def lasting(path: Path) -> Path:
    """`path`, or the project's own if it lies in the copy that `dvc exp run --temp` or `--queue` deletes."""
    if not (named := os.environ.get("DVC_ROOT")):  # DVC gives each stage the root of the original
        return path
    original, inside = Path(named).resolve(), path.resolve()
    for folder in (inside, *inside.parents):
        if folder.is_relative_to(original / ".dvc") and (folder / ".dvc").is_dir():
            return original / inside.relative_to(folder)
    return path
