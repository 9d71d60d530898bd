import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from simshot.data.inspect import inspect_file
from simshot.data.write import write_csv, write_table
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


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.XLSX", b"PK"), ("a.parquet", b"PAR1"), ("a.csv.gz", b"\x1f\x8b"), ("a.tsv", b"t\t")],
)
def test_a_file_is_what_its_name_says(tmp_path, name, start):
    table = pd.DataFrame(
        {"t": pd.date_range("2024-03-13 08:30", periods=2), "y": [np.nan, 1.5], "z": [0.1, -2]}
    )
    write_table(table, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    pd.testing.assert_frame_equal(inspect_file(tmp_path / name, FileFormat()).table, table, check_dtype=False)


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ["=1+1", "#N/A", "007", "@SUM(A1)"]
    write_table(pd.DataFrame({"=name": texts}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *texts]]


def test_a_format_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(SimshotError, match=r"\.csv, \.xlsx or \.parquet"):
        write_table(pd.DataFrame({"y": [1]}), tmp_path / "a.xls")
    assert not list(tmp_path.iterdir())
