"""The MLflow model folder. Written directly, since MLflow would stamp it with a time and a random id."""

import json
import platform
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from simshot.predictor import storage
from simshot.predictor.folder import DATA_FOLDER
from simshot.predictor.needs import needed_libraries
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.runtime.files import write_text
from simshot.runtime.libraries import pins
from simshot.runtime.sources import INSTALLED
from simshot.tracking import loader

# simshot itself is not on PyPI, so the folder carries its code, less the parts that only training needs.
TRAINING_ONLY = ("stages", "config", "search", "report", "project", "commands", "__main__.py", "cli.py")
LOADER = "simshot_loader"
ALWAYS_NEEDED = (  # to read a table and serve a prediction
    *("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "safetensors", "scipy", "threadpoolctl", "tqdm"),
    *("ftfy", "openpyxl", "pint", "python-calamine"),
)


def write_model(predictor: Predictor, folder: Path) -> None:
    """Write a pyfunc model whose bytes depend only on the predictor and the installed code."""
    storage.save(predictor, folder / DATA_FOLDER)
    package = INSTALLED / "simshot"

    def left_out(parent: str, _: list[str]) -> tuple[str, ...]:
        return ("__pycache__", *TRAINING_ONLY) if Path(parent) == package else ("__pycache__",)

    code = folder / "code"
    shutil.copytree(
        package, code / loader.FALLBACK / "simshot", ignore=left_out, copy_function=shutil.copyfile
    )
    shutil.copyfile(loader.__file__, code / f"{LOADER}.py")
    requirements = pins([*ALWAYS_NEEDED, *needed_libraries(folder / DATA_FOLDER)])
    write_text(folder / "requirements.txt", "\n".join(requirements) + "\n")
    python = platform.python_version()
    flavour = {
        "loader_module": LOADER,
        "code": "code",
        "data": DATA_FOLDER,
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    files = {
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
        "MLmodel": {
            "flavors": {"python_function": flavour},
            "mlflow_version": version("mlflow"),
            "signature": _signature(predictor.process),
        },
    }
    for name, content in files.items():
        write_text(folder / name, yaml.safe_dump(content))


def _signature(process: Process) -> dict[str, str]:
    """No inputs are listed, so that simshot's own reader judges every column.

    MLflow drops unlisted columns, such as a tag's quality or a header with another unit.
    """
    results = [name + suffix for name in process.outputs for suffix in ("", "_low", "_high")]
    parts: dict[str, list[dict[str, Any]]] = {
        "outputs": [
            *(
                {"type": "any", "name": name, "required": False}
                for name in (process.run, process.time)
                if name
            ),
            *({"type": "double", "name": name, "required": True} for name in results),
            {"type": "string", "name": "domain", "required": True},
        ],
        "params": [{"name": "correct_bias", "type": "boolean", "default": False, "shape": None}],
    }
    return {part: json.dumps(columns) for part, columns in parts.items()}
