import csv

import numpy as np
import pandas as pd
import pytest

from simshot.data.inspect import inspect_file
from simshot.data.write import write_csv
from simshot.errors import SimshotError
from simshot.process import FileFormat


def test_no_cell_is_a_formula_and_our_reader_gets_the_text_back(tmp_path):
    texts = ["=1+1", "+x", "-2+3", "@SUM(A1)", "'=kept", 'a,"b"', "x;=1", "°C"]
    table = pd.DataFrame({"=name": texts, "-dP": -np.arange(1, 9) / 3})
    write_csv(table, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert not any(cell[0] in "=+-@" for cell in header + [row[0] for row in rows])
    assert [float(row[1]) for row in rows] == table["-dP"].tolist()
    assert inspect_file(tmp_path / "out.csv", FileFormat()).table.to_dict("list") == table.to_dict("list")


@pytest.mark.parametrize(
    ("time", "zone", "text"),
    [
        ("2024-03-13", None, "2024-03-13"),
        ("2024-03-13 08:30", None, "2024-03-13T08:30:00"),
        ("2024-03-13 08:30:00.25", None, "2024-03-13T08:30:00.250"),
        ("2024-01-13", "America/St_Johns", "2024-01-13T00:00:00-03:30"),
    ],
)
def test_times_are_iso_and_blanks_are_empty(tmp_path, time, zone, text):
    write_csv(
        pd.DataFrame({"t": pd.DatetimeIndex([time, None], tz=zone), "y": [np.nan, 1.5]}), tmp_path / "a.csv"
    )
    assert (tmp_path / "a.csv").read_text() == f"t,y\n{text},\n,1.5\n"


def test_a_path_that_cannot_be_written_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(SimshotError, match="folder"):
        write_csv(pd.DataFrame({"y": [1]}), tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
