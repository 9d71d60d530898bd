"""`simshot init`: a new project that works with no edit."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from simshot.config.project import TEMPLATE
from simshot.data.draft import draft_process
from simshot.errors import SimshotError
from simshot.files import publishing
from simshot.process import FileFormat

COPIED = ("dvc.yaml", "params.yaml", "MLproject")
GIT_IGNORED = "__pycache__/\n/.simshot/\n/runs/\n/mlflow.db*\n/mlruns/\n"


def write_project(
    folder: Path, files: Sequence[Path], targets: Sequence[str], file_format: FileFormat
) -> str:
    """Write the project, all or nothing, and say what to do next."""
    if bool(files) != bool(targets):
        raise SimshotError(
            "Give --from FILE together with --target COLUMN. `simshot inspect FILE` lists the columns."
        )
    if len({file.name for file in files}) < len(files):
        raise SimshotError("Two of the files have the same name. Rename one.")
    if not shutil.which("git"):
        raise SimshotError("`simshot init` needs git. Install it and try again.")
    folder = folder.expanduser().resolve()
    name = re.sub(r"\W+", "_", folder.name, flags=re.ASCII).strip("_") if files else "glycerin"
    if files and (not re.match("[A-Za-z]", name) or yaml.safe_load(name) != name):
        name = f"plant_{name}".rstrip("_")  # YAML and Hydra must read it as text
    _refuse_clashes(folder, [*COPIED, "conf", "data", "out", ".dvc", ".dvcignore", ".gitignore"])
    description = draft_process(files, targets, name, file_format) if files else None

    with publishing(folder.parent / f".{folder.name}.new") as draft:
        process_file = draft / "conf" / "process" / f"{name}.yaml"
        process_file.parent.mkdir(parents=True)
        if description:
            process_file.write_text(description, encoding="utf-8")
        else:
            shutil.copyfile(TEMPLATE / "conf" / "process" / process_file.name, process_file)
        _fill(draft, name, files)
    built = folder.parent / f".{folder.name}.new"
    folder.mkdir(exist_ok=True)
    for entry in built.iterdir():
        if not (folder / entry.name).exists():  # only .git can be there already
            entry.rename(folder / entry.name)
    shutil.rmtree(built)
    return f"Wrote {folder}. Check conf/process/{name}.yaml, then run `dvc repro` or `simshot run` there."


def _refuse_clashes(folder: Path, names: list[str]) -> None:
    if clashes := [folder] * folder.is_file() + [folder / name for name in names if (folder / name).exists()]:
        raise SimshotError(
            f"'{clashes[0]}' exists, and `simshot init` never overwrites. Choose a new folder."
        )


def _fill(project: Path, name: str, files: Sequence[Path]) -> None:
    for copied in COPIED:
        shutil.copyfile(TEMPLATE / copied, project / copied)
    (project / ".gitignore").write_text(GIT_IGNORED, encoding="utf-8")
    _call(project, "git", "init", "--quiet")
    dvc = (sys.executable, "-m", "dvc")
    _call(project, *dvc, "init", "--quiet")
    (project / ".dvc" / "config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    (project / ".dvcignore").write_text("__pycache__\n*.draft\n")
    if files:
        (project / "data").mkdir()
        copies = [f"data/{file.name}" for file in files]
        for file, copy in zip(files, copies, strict=True):
            shutil.copyfile(file, project / copy)
        _call(project, *dvc, "add", "--quiet", *copies)
        train = yaml.safe_dump(copies, default_flow_style=True, allow_unicode=True, width=10**6).strip()
        params = (project / "params.yaml").read_text(encoding="utf-8")
        params = params.replace("process: glycerin", f"process: {name}").replace(
            "train: null", f"train: {train}"
        )
        (project / "params.yaml").write_text(params, encoding="utf-8")
    _call(project, "git", "add", "--all")


def _call(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SimshotError(
            f"`{' '.join(command[-3:])}` failed, so nothing was written: {done.stderr.strip()}"
        )
