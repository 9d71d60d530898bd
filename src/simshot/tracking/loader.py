"""Copied into each model folder as `simshot_loader.py`, the only module that MLflow puts on the path.

MLflow puts a model's code first, where the model's partial copy of simshot would hide an installed one.
"""

import sys
from pathlib import Path
from typing import Any

FALLBACK = "fallback"  # the folder beside this file that holds the copy


def _load_pyfunc(data_path: str) -> Any:
    sys.path.append(str(Path(__file__).with_name(FALLBACK)))
    from simshot.tracking import pyfunc

    return pyfunc._load_pyfunc(data_path)
