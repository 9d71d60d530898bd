"""Writing a table that is safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from simshot.files import publishing


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with publishing(path) as draft:
        table.to_csv(draft, index=False)
