"""`simshot init`: a new project that works with no edit."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml

from simshot.commands.options import parsed_format
from simshot.config.overrides import GROUPS
from simshot.config.project import TEMPLATE
from simshot.data.draft import draft_process
from simshot.errors import SimshotError
from simshot.process import FileFormat
from simshot.runtime.files import publishing, remove
from simshot.runtime.progress import say

COPIED = ("dvc.yaml", "params.yaml", "MLproject")
NOT_TEXT = ("null", "true", "false", "yes", "no", "on", "off", "inf", "nan")
GIT_IGNORED = ("__pycache__/", ".*.draft", "/.simshot/", "/runs/", "/dvc_plots/", "/mlflow.db*", "/mlruns/")


def init(folder: Path, files: list[Path], targets: list[str], **file_format: Any) -> None:
    say(write_project(folder, files, targets, parsed_format(file_format)))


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
    name = process_name(folder.name) if files else "glycerin"
    for path in [folder] * folder.is_file() + [folder / each for each in (*COPIED, ".dvc", "out")]:
        _refuse_existing(path)
    description = (
        draft_process(files, targets, name, file_format)
        if files
        else (TEMPLATE / "conf" / "process" / f"{name}.yaml").read_text(encoding="utf-8")
    )

    done = f"Wrote {folder}. Check conf/process/{name}.yaml, then run `dvc repro` or `simshot run` there."
    if not folder.exists():
        with publishing(folder) as draft:
            _fill(draft, name, description, files)
        return done
    # The user's own repository, ignore list and data stay as they are.
    kept = [folder / ".git", folder / ".gitignore", *(file.resolve() for file in files)]
    if (folder / ".gitignore").exists():
        done += f"\nYour .gitignore was left alone. Add these lines to it: {' '.join(GIT_IGNORED)}"
    with tempfile.TemporaryDirectory(prefix=".init.", suffix=".draft", dir=folder) as inside:
        _fill(Path(inside), name, description, files)
        _move_all(_moves(Path(inside), folder, kept))
    return done


def process_name(folder: str) -> str:
    """A name that YAML and Hydra read as text. One that had to change gets a hash, to stay distinct."""
    name = re.sub(r"[^\w-]+", "_", folder, flags=re.ASCII).strip("_-")
    if not re.match("[A-Za-z]", name) or name.lower() in NOT_TEXT:
        name = f"plant_{name}".rstrip("_")
    return name if name == folder else f"{name}_{sha256(os.fsencode(folder)).hexdigest()[:6]}"


def _refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise SimshotError(f"'{path}' exists, and `simshot init` never overwrites. Choose a new folder.")


def _moves(source: Path, target: Path, kept: list[Path]) -> list[tuple[Path, Path]]:
    """The renames that merge one folder into another."""
    if target in kept and target.exists():
        return []
    if source.is_dir() and target.is_dir():
        return [move for entry in source.iterdir() for move in _moves(entry, target / entry.name, kept)]
    _refuse_existing(target)
    return [(source, target)]


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    try:
        for source, target in moves:
            shutil.move(source, target)
    except BaseException:
        for _, target in moves:
            remove(target)
        raise


def _fill(project: Path, name: str, description: str, files: Sequence[Path]) -> None:
    (project / "conf" / "process").mkdir(parents=True)
    (project / "conf" / "simulator").mkdir()
    (project / "conf" / "process" / f"{name}.yaml").write_text(description, encoding="utf-8")
    for copied in COPIED:
        shutil.copyfile(TEMPLATE / copied, project / copied)
    (project / ".gitignore").write_text("\n".join(GIT_IGNORED) + "\n", encoding="utf-8")
    _call(project, "git", "init", "--quiet")
    dvc = (sys.executable, "-m", "dvc")
    _call(project, *dvc, "init", "--quiet")
    (project / ".dvc" / "config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    (project / ".dvcignore").write_text("__pycache__\n*.draft\n")
    copies = [f"data/{file.name}" for file in files]
    if files:
        (project / "data").mkdir()
        for file, copy in zip(files, copies, strict=True):
            shutil.copyfile(file, project / copy)
        _call(project, *dvc, "add", *copies)
    (project / "params.yaml").write_text(_params(name, copies), encoding="utf-8")
    _call(project, "git", "add", "--all")


def _params(name: str, train: list[str]) -> str:
    """The template's keys and comments, without any choice that was made in a checkout of simshot."""
    listed = yaml.safe_dump(train, default_flow_style=True, allow_unicode=True, width=10**6).strip()
    lines = [
        "seed: null",
        "query:",
        f"  train: {listed if train else 'null'}",
        "  test: null",
        "  shots: null",
    ]
    template = (TEMPLATE / "params.yaml").read_text(encoding="utf-8").splitlines()
    heading = [line for line in template if line.startswith("#")]
    groups = [f"{group}: {name if group == 'process' else 'null'}" for group in GROUPS]
    return "\n".join([*heading, *groups, *lines, ""])


def _call(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise SimshotError(
            f"`{' '.join(command[-3:])}` failed, so nothing was written: {done.stderr.strip()}"
        )
