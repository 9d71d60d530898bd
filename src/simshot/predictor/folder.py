"""Which files of a model folder are simshot's. Any others are the user's, and are left alone."""

from pathlib import Path

from simshot.runtime.files import remove

DATA_FOLDER = "data"  # the predictor
RESULTS_FOLDER = "results"  # what its fit found, test rows included: for its scores and report
DESCRIPTION, TENSORS, SOURCE = "simshot.json", "tensors.safetensors", "simulator"  # in each of those
ATTACHED = "attached-files"  # among the source: an FMU, or a program's scripts and templates

# simshot looks for the first and MLflow for the second, so these go first and come last.
ENTRIES = (
    f"{DATA_FOLDER}/{DESCRIPTION}",
    "MLmodel",
    f"{DATA_FOLDER}/{TENSORS}",
    f"{DATA_FOLDER}/{SOURCE}",
    f"{RESULTS_FOLDER}/{DESCRIPTION}",
    f"{RESULTS_FOLDER}/{TENSORS}",
    "code/simshot_loader.py",
    "code/fallback",
    "code/simshot",  # in format 1
    "conda.yaml",
    "python_env.yaml",
    "requirements.txt",
)


def own_entries(folder: Path) -> list[Path]:
    """Relative to `folder`."""
    return [Path(entry) for entry in ENTRIES if (folder / entry).exists()]


def foreign_files(folder: Path) -> list[Path]:
    own = [folder / entry for entry in ENTRIES]
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return [path for path in files if not any(path.is_relative_to(entry) for entry in own)]


def discard_model(folder: Path) -> None:
    """With its folder, unless the user keeps something there: an empty one would pass for a result."""
    if folder.is_dir() and not folder.is_symlink() and not foreign_files(folder):
        remove(folder)
    remove_model(folder)


def remove_model(folder: Path) -> None:
    for entry in own_entries(folder):
        remove(folder / entry)
