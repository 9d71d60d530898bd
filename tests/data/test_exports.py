"""Files as historians, loggers, simulators and archivers write them. Every value here is made up."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from simshot.data.draft import draft_from
from simshot.data.inspect import inspect_file
from simshot.data.load import load_cases, load_for_prediction, load_measured
from simshot.data.reading import sheet
from simshot.errors import SimshotError
from simshot.process import FileFormat

CASES = Path(__file__).parent / "cases"
TIMES = pd.date_range("2025-03-14 08:00", periods=6, freq="10min")
HOT, FLOW = [71.2, 72.5, 73.1, 74.8, 75.4, 76.9], [3.1, 3.4, 3.2, 3.8, 3.6, 3.9]
HOT_LESS_ONE, FLOW_LESS_ONE = ([*values[:2], nan, *values[3:]] for values in (HOT, FLOW))


@pytest.fixture(scope="module")
def pump():
    return draft_from([CASES / "pump.csv"], ["Power"], "pump", FileFormat()).process


@pytest.fixture
def saved(tmp_path):
    def save(content, name="export.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_tags(found, expected):
    assert [tag.name for tag in found.tags if tag.read] == list(expected)
    assert_array_equal(found.table[list(expected)].T, list(expected.values()))


@pytest.mark.parametrize(
    ("name", "time", "expected"),
    [
        ("good_column.csv", "Timestamp", {"TI_1": HOT_LESS_ONE, "FI_2": FLOW_LESS_ONE}),
        ("dotted_quality.csv", "TimeStamp", {"TI_1": HOT_LESS_ONE, "FI_2": FLOW}),
        ("epoch_wide.csv", "t_stamp", {"TI_1": HOT, "FI_2": FLOW}),
        ("epoch_long.csv", "t_stamp", {"1": HOT_LESS_ONE, "2": FLOW_LESS_ONE}),
        ("logger.dat", "TIMESTAMP", {"RECORD": range(6), "Tin_Avg": HOT, "Flow_Avg": FLOW}),
        ("rig.lvm", "X_Value", {"Level": HOT, "Flow": FLOW}),
        ("comma_in_header.csv", "time", {"w": HOT, "der(w,1)": FLOW, "x": range(10, 16)}),
    ],
)
def test_exports_of_real_systems(name, time, expected):
    found = inspect_file(CASES / name, FileFormat())
    assert_tags(found, expected)
    assert str(found.table[time][1]).startswith(("2025-03-14 08:10:00", "0.5"))


def long_table(header, good, bad):
    """Two tags, whose third readings are bad. Rows are templates."""
    rows = [header]
    for number, (tag, values) in enumerate({"TI_1": HOT, "FI_2": FLOW}.items()):
        for place, (time, value) in enumerate(zip(TIMES, values, strict=True)):
            cells = {"tag": tag, "time": time, "epoch": int(time.timestamp()), "value": value}
            rows.append((bad if place == 2 else good).format(**cells, row=6 * number + place, number=number))
    return "\n".join(rows)


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        (
            "NAME,IP_TREND_TIME,IP_TREND_VALUE,IP_TREND_QSTATUS",
            "{tag},{time},{value},Good",
            "{tag},{time},0,Suspect",
        ),
        ("Messstelle,Zeitpunkt,Istwert,Güte", "{tag},{time},{value},192", "{tag},{time},0,24"),
        ("a,b,c,d,e", "{row},{epoch},{tag},{value},Good", "{row},{epoch},{tag},0,Bad"),
        (
            "NodeId,SourceTime,Value,StatusCode",
            "{tag},{time},{value},0x00000000",
            "{tag},{time},0,0x80050000",
        ),
        ("ts,path,intvalue,floatvalue,q", "{epoch},{tag},NULL,{value},192", "{epoch},{tag},NULL,0,516"),
        (
            "DateTime,TagName,Description,Value,vValue,Quality,OPCQuality,TagKey",
            "{time},{tag},Not in use {number},{value},{value},0,192,{number}",
            "{time},{tag},Not in use {number},0,0,1,24,{number}",
        ),
    ],
)
def test_a_long_table_is_known_by_its_shape(saved, header, good, bad):
    found = inspect_file(saved(long_table(header, good, bad)), FileFormat())
    assert_tags(found, {"TI_1": HOT_LESS_ONE, "FI_2": FLOW_LESS_ONE})
    assert found.table[found.time].tolist() == list(TIMES)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("Confidence", "100", "0"), ("Quality", "3", "0"), ("Zustand", "gut", "gestört"), ("Status", "", "E")],
)
def test_a_quality_that_is_not_understood_is_asked_about(saved, name, good, bad):
    path = saved(
        long_table(f"Tag,Time,Value,{name}", "{tag},{time},{value}," + good, "{tag},{time},0," + bad)
    )
    with pytest.raises(SimshotError, match=f"'{name}'.*good_codes"):
        inspect_file(path, FileFormat())
    assert_array_equal(inspect_file(path, FileFormat(good_codes=[good])).table["TI_1"], HOT_LESS_ONE)
    assert inspect_file(path, FileFormat(ignore=[name])).table["TI_1"][2] == 0


def test_a_wide_table_with_a_column_of_names_stays_wide(saved):
    table = pd.DataFrame({"Sampled": TIMES, "Analyst": list("ABABAB"), "Purity": HOT})
    assert inspect_file(saved(table.to_csv(index=False)), FileFormat()).wide


def test_the_unit_of_a_long_tables_values_serves_its_tags(saved):
    found = inspect_file(saved("Tag,Time,Value (kg/h)\nA,2025-03-14,1.5\nB,2025-03-14,2.5"), FileFormat())
    assert [tag.unit for tag in found.tags] == ["kg/h", "kg/h"]


@pytest.mark.parametrize(
    ("value", "flag", "good", "bad"),
    [
        ("TI_1 (°C)", "TI_1 Quality", "Good", "Bad"),
        ("TI_1.PV", "TI_1.Q", "192", "0"),
        ("TI_1", "Quality_TI_1", "Good", "Comm Fail"),
        ("TI_1", "TI_1 Güte", "Good", "Bad"),
        ("TI_1", "TI_1_IsGood", "True", "False"),
    ],
)
def test_a_flag_finds_its_tag(saved, value, flag, good, bad):
    table = inspect_file(saved(f"{value},FI_2,{flag}\n1.5,3.5,{good}\n0,4.5,{bad}"), FileFormat()).table
    assert table.count().to_dict() == {value: 1, "FI_2": 2}


@pytest.mark.parametrize(("name", "scale"), [("when", 1), ("ts", 1000), ("", 10**9)])
def test_an_epoch_is_a_time_under_any_name(saved, name, scale):
    table = pd.DataFrame({"TI_1": HOT, name: [int(time.timestamp()) * scale for time in TIMES]})
    found = inspect_file(saved(table.to_csv(index=False)), FileFormat())
    assert found.table[found.time].tolist() == list(TIMES)


@pytest.mark.parametrize("text", ["Hours,y\n0,5\n2,6\n4,7", "Laufzeit [h],y\n0,5\n2,6\n4,7"])
def test_a_count_of_hours_from_zero_is_a_time(saved, text):
    assert inspect_file(saved(text), FileFormat()).timeline.period == 7200


@pytest.mark.parametrize("name", ["E (Pa)", "Stiffness"])
def test_large_measurements_are_no_times(saved, name):
    values = [1.1e9, 1.2e9, 1.3e9, 1.4e9] if "Pa" in name else [1.1e9, 1.4e9, 1.2e9, 1.3e9]
    assert inspect_file(pd.DataFrame({name: values, "y": HOT[:4]}), FileFormat()).time is None


def test_names_that_outnumber_the_cells_are_refused(saved):
    with pytest.raises(SimshotError, match="more names than its rows have cells"):
        inspect_file(saved("time,Feed, raw,x\n0,1.5,2\n1,2.5,3\n"), FileFormat())


@pytest.mark.parametrize("name", ["pump_barrels.csv", "pump_capitals.csv", "pump_flagged.csv"])
def test_other_units_and_flags_give_the_same_row(pump, name):
    first, *flagged = load_for_prediction(CASES / name, pump).rows.x
    assert_allclose(first, [158.987, 1500, 20], rtol=1e-4)
    assert all(np.isnan(row[0]) for row in flagged)


@pytest.mark.parametrize("header", ["Water (%)", "Water", "Water (wt%)"])
def test_a_cell_that_shows_a_percentage_is_one(pump, tmp_path, header):
    book = openpyxl.Workbook()
    for row in [[], [None, "Feed", "Speed", header], [None, 100, 1500, 0.2], [None, 100, 1500, 0.01234]]:
        book.active.append(row)
    book.active["D3"].number_format, book.active["D4"].number_format = "0.0%", "0%"
    book.active["B3"].number_format = '0"%"'  # a mere suffix, which scales nothing
    book.save(tmp_path / "rows.xlsx")
    rows = load_for_prediction(tmp_path / "rows.xlsx", pump).rows
    assert_allclose(rows.x, [[100, 1500, 20], [100, 1500, 1.234]])


@pytest.mark.parametrize("header", ["Status", "Solver status", "ExitFlag"])
def test_the_majority_does_not_say_which_cases_converged(pump, saved, header):
    path = saved((CASES / "pump_cases.csv").read_text().replace("Status", header))
    with pytest.raises(SimshotError, match=f"'{header}'.*good_codes"):
        load_cases(path, pump)
    told = pump.model_copy(update={"file": FileFormat(good_codes=[0])})
    assert load_cases(path, told)[0].x[:, 0].tolist() == [110, 120, 130]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("Status", "0", "-2"),
        ("Outcome", "Converged", "Failed"),
        ("Error code", "0", "1"),
        ("Status", "OK", "MaxIter"),
    ],
)
def test_a_status_that_speaks_for_itself_needs_no_majority(pump, saved, header, good, bad):
    path = saved(f"Feed,Power,{header}\n1,5,{good}\n2,6,{bad}\n3,7,{bad}")
    assert load_cases(path, pump)[0].y.tolist() == [[5]]


def zipped(path, *names, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return path


def test_a_packed_file_reads_as_its_content_within_the_limit(saved, tmp_path, monkeypatch):
    content = b"a,b\n" + b"1.5,2\n" * 1000
    packed = [
        saved(gzip.compress(content), "a.csv.gz"),
        zipped(tmp_path / "a.zip", "export/a.csv", "__MACOSX/._a.csv", content=content),
    ]
    assert [inspect_file(path, FileFormat()).table["a"].sum() for path in packed] == [1500, 1500]
    monkeypatch.setattr(sheet, "MAX_BYTES", 5000)
    for path in packed:
        with pytest.raises(SimshotError, match="when unpacked, and the limit is 5,000"):
            inspect_file(path, FileFormat())


def test_what_is_no_single_table_is_refused_for_its_true_cause(saved, tmp_path):
    for path, cause in [
        (zipped(tmp_path / "two.zip", "a.csv", "b.csv", content="a\n1"), "archive of 2 files"),
        (saved(gzip.compress(b"a,b\n1,2\n")[:-9]), "damaged"),
        (saved(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "a.png"), "not text"),
    ]:
        with pytest.raises(SimshotError, match=cause):
            inspect_file(path, FileFormat())


def test_several_workbooks_give_their_data_sheets_and_all_their_limits(tmp_path):
    paths = [tmp_path / "first.xlsx", tmp_path / "second.xlsx"]
    for day, path in enumerate(paths):
        audit = {
            "When": TIMES[0],
            "User": "op",
            "Tag": "y",
            "Action": "edit",
            "Why": "drift",
            "Old": range(30),
        }
        data = {"Time": TIMES + pd.Timedelta(days=day), "u": np.array(FLOW) + day, "v": HOT[::-1], "y": HOT}
        with pd.ExcelWriter(path) as book:
            pd.DataFrame(audit).head(30 * day + 1).to_excel(book, sheet_name="Audit", index=False)
            pd.DataFrame(data | {f"only{day}": FLOW}).to_excel(book, sheet_name=f"day {day}", index=False)
    process = draft_from(paths, ["y"], "plant", FileFormat()).process
    assert (process.inputs, process.variables["u"].limits) == (["u", "v"], (3.1, 4.9))
    assert len(load_measured(paths, process).rows) == 12


def test_a_unit_in_a_column_of_its_own_is_a_stated_unit(pump, saved):
    text = "Feed,Feed unit,Speed,Water,Unit\n1000,bbl/d,1500,20,A\n"
    assert_allclose(load_for_prediction(saved(text), pump).rows.x, [[158.987, 1500, 20]], rtol=1e-4)
    with pytest.raises(SimshotError, match="both 'bbl/d' and 'm3/d'"):
        load_for_prediction(saved(text + "150,m3/d,1500,20,C"), pump)
