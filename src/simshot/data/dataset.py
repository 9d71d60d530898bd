"""Query data that a process brings with it."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """What `query.builtin` returns: tables with the process's column names and units."""

    train: pd.DataFrame
    test: pd.DataFrame | None = None
    synthetic: bool = False
    # Only a synthetic plant knows these: the outputs of every test row before noise was added.
    test_noise_free: pd.DataFrame | None = None
