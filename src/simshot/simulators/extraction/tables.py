"""Tables 1 and 2 of Fonseca, Stuart, Oliveira and Lima (1999): each run's conditions and coefficients."""

from pathlib import Path

import numpy as np
import pandas as pd

from simshot.data.dataset import Dataset
from simshot.errors import unknown

TABLES = ("pepper", "rosemary")
# The tables print these columns in multiples of a power of ten.
SCALED = {"u_1e-5_m_s": ("u_m_s", 1e-5), "Km_1e-4_m_s": ("Km_m_s", 1e-4), "yr_1e-3": ("yr", 1e-3)}


def published_runs(table: str, end_min: float) -> Dataset:
    """One row for each run, at the assumed time `end_min`. The yield is blank: it was never published."""
    if table not in TABLES:
        raise unknown("table", table, TABLES)
    runs = pd.read_csv(Path(__file__).with_name(f"{table}_runs.csv")).drop(columns="n_points")
    for printed, (name, factor) in SCALED.items():
        if printed in runs:
            runs[name] = runs.pop(printed) * factor
    return Dataset(runs.assign(**{"time_min": end_min, "yield": np.nan}))
