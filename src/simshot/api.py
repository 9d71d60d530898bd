"""Opening a saved or registered model."""

from json import JSONDecodeError
from pathlib import Path

from safetensors import SafetensorError

from simshot.errors import SimshotError
from simshot.predictor import storage
from simshot.predictor.predictor import Predictor
from simshot.predictor.storage import DATA_FOLDER

REGISTRY_SCHEMES = ("models:/", "runs:/")


def load(model: str | Path) -> Predictor:
    """Open a model folder, or a registry address such as `models:/glycerin@champion`.

    This runs the simulator source that the model carries, so open only models that you trust.
    """
    if str(model).startswith(REGISTRY_SCHEMES):
        from simshot.tracking.registry import load_registered

        return load_registered(str(model))
    folder = Path(model).expanduser()
    for data in (folder / DATA_FOLDER, folder / "model" / DATA_FOLDER):
        if (data / storage.DESCRIPTION).is_file():
            try:
                return storage.load(data)
            except (JSONDecodeError, SafetensorError) as error:
                raise SimshotError(f"The model in '{folder}' is damaged ({error}). Copy it again.") from None
    raise SimshotError(
        f"There is no simshot model in '{folder}'. Name a run's model folder, such as out/model, "
        "or a registry address, such as models:/glycerin@champion."
    )
