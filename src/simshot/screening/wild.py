"""Inputs that no instrument measured. No label is read."""

from collections.abc import Iterator

import numpy as np

from simshot.data.rows import Rows
from simshot.data.wild import is_wild
from simshot.process import Process
from simshot.screening.fault import Fault


def wild_inputs(process: Process, rows: Rows) -> Iterator[Fault]:
    for name, values in zip(process.inputs, rows.x.T, strict=True):
        if (wild := is_wild(values)).any():
            shown = ", ".join(f"{value:g}" for value in np.unique(values[wild])[:3])
            yield Fault(name, np.flatnonzero(wild), f"is {shown}, far from all its other values")
