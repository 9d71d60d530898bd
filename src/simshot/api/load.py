"""Opening a saved or registered model."""

from json import JSONDecodeError
from pathlib import Path

from safetensors import SafetensorError

from simshot.api.predictor import Predictor
from simshot.errors import SimshotError
from simshot.predictor import storage
from simshot.predictor.folder import DATA_FOLDER, DESCRIPTION, RESULTS_FOLDER

REGISTRY_SCHEMES = ("models:/", "runs:/")


def load(model: str | Path) -> Predictor:
    """Open a model folder, or a registry address such as `models:/glycerin@champion`.

    This runs the source code that the model carries, so open only models that you trust.
    """
    if is_registered(model):
        return _opened(_registered_folder(str(model)))
    named = Path(model).expanduser()
    for folder in (named, named / "model"):
        if (folder / DATA_FOLDER / DESCRIPTION).is_file():
            return _opened(folder)
    raise SimshotError(
        f"There is no simshot model in '{named}'. Name a run's model folder, such as out/model, "
        "or a registry address, such as models:/glycerin@champion."
    )


def is_registered(model: str | Path) -> bool:
    return str(model).startswith(REGISTRY_SCHEMES)


def _registered_folder(address: str) -> Path:
    from simshot.tracking.addresses import local_folder

    if folder := local_folder(address):
        return folder
    from simshot.tracking.registry import fetch_registered

    return fetch_registered(address)


def _opened(folder: Path) -> Predictor:
    try:
        has_results = (folder / RESULTS_FOLDER / DESCRIPTION).is_file()
        results = storage.load(folder / RESULTS_FOLDER) if has_results else None
        return Predictor.around(storage.load(folder / DATA_FOLDER), results)
    except (JSONDecodeError, SafetensorError) as error:
        raise SimshotError(f"The model in '{folder}' is damaged ({error}). Copy it again.") from None
