"""The workbook, filled in with new rows and recalculated by LibreOffice."""

import re
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from simshot.operating.export import graph, workbook
from simshot.operating.export.workbook import FIRST, NAMES, UNITS
from tests.export.plants import FEED, GRADE, HEAT, PURITY, run_onnx

KINDS, ROWS = ("steady", "dynamic", "curve"), 40
IN_EXCEL_2007 = (
    "ABS ASINH COUNTA EXACT EXP IF IFERROR INDEX ISNUMBER LN LOWER MATCH MAX MIN ROW SQRT SUBSTITUTE"
)
ODD_ROWS = [
    (75, "A*", 3, "In range"),
    (75, " a *", 3, "In range"),
    (140, "=B", 3, f"Out of range: {HEAT}"),
    (1e29, "=B", 3, f"Out of range: {HEAT}"),
    (75, "A*", None, 'No result. Blank or not valid: feed "A" \'s'),
    ("Bad", "A*", 3, f"No result. Blank or not valid: {HEAT}"),
    (-60, "A*", 3, f"No result. Blank or not valid: {HEAT}"),
    (75, "AB", 3, f"No result. Blank or not valid: {GRADE}"),
    (75, None, 3, f"No result. Blank or not valid: {GRADE}"),
    (None, None, None, None),
]


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    """KIND.xlsx and KIND.onnx of each kind."""
    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbook, "ROWS", ROWS + len(ODD_ROWS))
        for kind in KINDS:
            portable = request.getfixturevalue(kind)[1]
            workbook.write(portable, folder / f"{kind}.xlsx")
            graph.write(portable, folder / f"{kind}.onnx")
    return folder


@pytest.fixture(scope="module")
def recalculated(request, folder):
    """For each kind, the rows that were typed in, and the front sheet's rows from its first result on."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    typed = {}
    for kind in KINDS:
        _, portable, table = request.getfixturevalue(kind)
        table = table[[column.name for column in portable.inputs + portable.starts]][:ROWS].copy()
        if kind == "steady":
            odd = pd.DataFrame([row[:3] for row in ODD_ROWS], columns=[HEAT, GRADE, FEED])
            table = pd.concat([table, odd], ignore_index=True)
        if kind == "dynamic":
            table.loc[20, "pump_V"] = np.nan
        _type_in(table, folder / f"{kind}.xlsx", folder / f"typed {kind}.xlsx")
        typed[kind] = table
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run([*command, *folder.glob("typed *")], check=True, capture_output=True, timeout=300)
    sheets = {
        kind: openpyxl.load_workbook(folder / "done" / f"typed {kind}.xlsx", data_only=True) for kind in KINDS
    }
    return {
        kind: (
            table,
            list(
                sheets[kind]
                .worksheets[0]
                .iter_rows(FIRST, FIRST + len(table) - 1, table.shape[1] + 2, None, True)
            ),
        )
        for kind, table in typed.items()
    }


def _type_in(table, source, target):
    book = openpyxl.load_workbook(source)
    for row, values in enumerate(table.itertuples(index=False), FIRST):
        for column, value in enumerate(values, 2):
            cell = book.worksheets[0].cell(row, column)
            cell.value = None if pd.isna(value) else value
            if isinstance(value, str):
                cell.data_type = "s"
    book.save(target)


@pytest.mark.parametrize("kind", KINDS)
def test_its_formulas_give_what_the_onnx_file_gives(recalculated, folder, kind):
    table, rows = recalculated[kind]
    results = run_onnx(folder / f"{kind}.onnx", table[:ROWS])
    expected = np.stack([results[name] for name in ("prediction", "low", "high")], axis=-1)
    shown = np.array([row[:-1] for row in rows[:ROWS]], float)
    assert np.isfinite(shown).mean() > 0.9
    np.testing.assert_allclose(shown, expected.reshape(shown.shape), rtol=1e-7, atol=1e-9)
    assert [row[-1] == "In range" for row in rows[:ROWS]] == (results["range_check"] == 0).tolist()


def test_the_check_names_the_input_and_a_bad_one_gives_no_number(recalculated):
    rows = recalculated["steady"][1][ROWS:]
    assert [row[-1] for row in rows] == [row[-1] for row in ODD_ROWS]
    assert rows[0] == rows[1]
    assert all(isinstance(value, int | float) for row in rows[:4] for value in row[:-1])
    assert all(value is None for row in rows[4:] for value in row[:-1])


def test_names_and_units_are_text(folder):
    book = openpyxl.load_workbook(folder / "steady.xlsx")
    names, units = book.worksheets[0][NAMES], book.worksheets[0][UNITS]
    assert [cell.value for cell in names[1:6]] == [HEAT, GRADE, 'feed "A" \'s', PURITY, f"{PURITY} low"]
    assert [cell.value for cell in units[1:5]] == ["°C", "text", "kg/h", "%"]
    others = [cell for name in ("About", "Weights") for row in book[name] for cell in row]
    assert not any(cell.data_type == "f" for cell in [*names, *units, *others])


@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_to_what_excel_takes(folder, kind):
    book = openpyxl.load_workbook(folder / f"{kind}.xlsx")
    formulas = [cell.value for sheet in book for cell in sheet[FIRST] if cell.data_type == "f"]
    used = set(re.findall(r"([A-Z.]+)\(", " ".join(formulas)))
    assert "INDEX" in used and used <= {*IN_EXCEL_2007.split(), "SUMPRODUCT", "TANH"}
    for formula in formulas:
        assert len(formula) < 8192 and np.cumsum([(c == "(") - (c == ")") for c in formula]).max() < 64
    with zipfile.ZipFile(folder / f"{kind}.xlsx") as archive:
        assert not any("vba" in name.lower() for name in archive.namelist())


def test_neither_file_holds_the_plants_rows(folder, steady):
    """Only the ends of each input's range are there."""
    rows, book = steady[0].rows, openpyxl.load_workbook(folder / "steady.xlsx")
    text = " ".join(str(cell.value) for sheet in book for row in sheet.iter_rows() for cell in row)
    in_workbook = np.unique(np.array(re.findall(r"\d+\.\d+", text), float))
    in_graph = (folder / "steady.onnx").read_bytes()
    for values in (rows.x[:, 0], rows.x[:, -1], rows.y[:, 1]):
        inner = np.sort(values)[1:-1]
        assert not np.isclose(inner[:, None], in_workbook, rtol=1e-9, atol=0).any()
        assert not any(value.tobytes() in in_graph for value in inner)
    assert rows.x[:, 0].max().tobytes() in in_graph  # so a row would have been found
