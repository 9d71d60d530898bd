"""Files as people save them. Every value here is made up."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simshot.data.inspect import inspect_file
from simshot.data.reading import sheet
from simshot.data.reading.numbers import readings
from simshot.errors import SimshotError
from simshot.process import FileFormat

CLEAN = "Time,Feed,Temp\n2024-03-13 08:00,1200.5,-3.25\n2024-03-13 09:00,980.25,4.5\n"
TIMES = [pd.Timestamp("2024-03-13 08:00"), pd.Timestamp("2024-03-13 09:00")]


@pytest.fixture
def inspect(tmp_path):
    def read(text, saved_as="utf-8", **settings):
        path = tmp_path / "export.csv"
        path.write_bytes(text.encode(saved_as))
        return inspect_file(path, FileFormat(**settings))

    return read


def rewritten(first, second, separator=";"):
    return f"Time;Feed;Temp\n2024-03-13 08:00;{first}\n2024-03-13 09:00;{second}\n".replace(";", separator)


FORMS = {
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars and spaces": CLEAN.replace(",", " | "),
    "aligned by spaces": CLEAN.replace(" ", "T").replace(",", "    "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Daily report, unit 4\nExported,2024-03-14\nInterval,60\n\n" + CLEAN,
    "title over semicolons": "Report, March\n" + rewritten("1200,5;-3,25", "980,25;4,5"),
    "group row": ",Column 2,\n" + CLEAN,
    "description row": CLEAN.replace("Temp\n", "Temp\n,Feed to column,Top tray\n"),
    "tags above 'Value'": ",Feed,Temp\n" + CLEAN.replace("Feed,Temp", "Value,Value"),
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "total and remark": CLEAN + "Total,2180.75,1.25\nEnd of report\n",
    "repeated header": CLEAN.replace("-3.25\n", "-3.25\nTime,Feed,Temp\n"),
    "reversed and repeated": CLEAN.replace("Temp\n", "Temp\n2024-03-13 09:00,980.25,4.5\n"),
    "separator after the header only": CLEAN.replace("Temp", "Temp,"),
    "thousands with points": rewritten("1.200,5;-3,25", "980,25;4,5"),
    "thousands with commas": rewritten('"1,200.5";-3.25', "980.25;4.5", ","),
    "thousands with spaces": rewritten("1\u202f200,5;−3,25", "980,25;4,5"),
    "accountants' negatives": rewritten("1200.5;(3.25)", "980.25;4.5"),
    "units in cells": rewritten("1200.5 kg/h;-3.25 °C", "980.25 kg/h;4.5 °C"),
    "long": "Tag,Time,Value\nFeed,2024-03-13 08:00,1200.5\nFeed,2024-03-13 09:00,980.25\n"
    "Temp,2024-03-13 09:00,4.5\nTemp,2024-03-13 08:00,-3.25\n",
    "side by side": "Time,Feed,Time,Temp\n2024-03-13 08:00,1200.5,2024-03-13 09:00,4.5\n"
    "2024-03-13 09:00,980.25,2024-03-13 08:00,-3.25\n",
    "date and clock apart": "Date,Time,Feed,Temp\n13/03/2024,08:00,1200.5,-3.25\n,09:00,980.25,4.5\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(inspect, form):
    found = inspect(FORMS[form])
    assert found.table[found.time].tolist() == TIMES
    assert found.table.drop(columns=found.time).to_dict("list") == {
        "Feed": [1200.5, 980.25],
        "Temp": [-3.25, 4.5],
    }
    assert found.row_counts.total() == len(FORMS[form].splitlines())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(inspect, encoding):
    found = inspect(CLEAN.replace("Temp", "Température (°C)"), encoding)
    assert [(tag.name, tag.unit) for tag in found.tags] == [("Feed", ""), ("Température (°C)", "°C")]


def test_another_encoding_can_be_named(inspect):
    assert "Расход" in inspect(CLEAN.replace("Feed", "Расход"), "cp1251", encoding="cp1251").table


SPELLINGS = [
    *("%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %H.%M.%S", "%d-%b-%y %H:%M:%S", "%Y%m%dT%H%M%S"),
    *(
        "%Y/%m/%d %H:%M:%S.%f",
        "%B %d, %Y %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H:%M:%S",
        "%Y%m%d%H%M%S",
    ),
]


@given(st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2060, 1, 1)), st.sampled_from(SPELLINGS))
def test_a_date_survives_any_spelling(tmp_path_factory, moment, spelling):
    moments = [moment.replace(microsecond=0, day=day) for day in (3, 25)]
    path = tmp_path_factory.getbasetemp() / "dates.csv"
    path.write_text("Date;Feed\n" + "".join(f"{each:{spelling}};1\n" for each in moments), encoding="utf-8")
    assert inspect_file(path, FileFormat()).table["Date"].tolist() == moments


@pytest.mark.parametrize("cell", ["45364.375", "1710320400", "1710320400000", "13. Mär 2024 09:00"])
def test_dates_as_numbers_and_in_other_languages(inspect, cell):
    assert inspect(f"Timestamp,Feed\n{cell},1\n").table["Timestamp"].tolist() == TIMES[1:]


@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_survives_any_grouping(value, marks):
    cell = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    assert set(readings(cell).values()) == {round(value, 2)}


def test_an_ambiguous_date_names_the_cell_and_the_setting(inspect):
    text = "Date,Feed\n10/3/17,1\n11/3/17,2\n"
    with pytest.raises(SimshotError, match=r"'10/3/17' \(row 2, column 'Date'\).*process.file.day_first"):
        inspect(text)
    assert inspect(text, day_first=True).table["Date"][0] == pd.Timestamp("2017-03-10")
    assert inspect(text, day_first=False).table["Date"][0] == pd.Timestamp("2017-10-03")


def test_rows_that_run_through_midnight_settle_the_date_order(inspect):
    found = inspect("Time,Feed\n3/4/24 23:40,1\n3/4/24 23:50,2\n4/4/24 0:00,3\n")
    assert found.table["Time"][0] == pd.Timestamp("2024-04-03 23:40")


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_an_ambiguous_number_names_the_cell_and_the_setting(inspect, cell, point, comma):
    text = f"Feed;Temp\n980;4\n{cell};5\n"
    with pytest.raises(SimshotError, match=rf"'{cell}' \(row 3, column 'Feed'\).*process.file.decimal"):
        inspect(text)
    assert inspect(text, decimal=".").table["Feed"][1] == point
    assert inspect(text, decimal=",").table["Feed"][1] == comma
    assert inspect(text + "7;2,5\n").table["Feed"][1] == comma


def test_the_decimal_setting_spares_a_plain_csv(inspect):
    assert inspect("Feed,Temp\n1.234,5\n", decimal=",").table["Feed"][0] == 1.234


def test_bad_values_are_missing_and_counted(inspect):
    cells = ["Bad", "1.5", "I/O Timeout", "#N/A", "Bad", "-32767", "5E+30", "", "inf", "<0.1", "0"]
    found = inspect("Feed,Temp\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells)))
    assert found.table["Feed"].dropna().to_dict() == {1: 1.5, 10: 0.0}
    assert found.tags[0].missing.total() == 9
    assert all(f in found.text() for f in ("2 'Bad'", "1 'I/O Timeout'", "1 placeholder -32767", "1 blank"))


def test_a_first_row_of_status_text_is_data(inspect):
    assert inspect("Feed,Temp\nBad,Bad\n1,2\n3,4\n").row_counts["data"] == 3


@pytest.mark.parametrize(
    ("header", "good", "bad", "temp"),
    [
        ("Feed Quality", "Good", "Uncertain", 2),
        ("Feed.Quality", "192", "24", 2),
        ("Valid", "TRUE", "FALSE", 1),
        ("Status", "OK", "Maintenance", 1),
    ],
)
def test_flags_condemn_their_values(inspect, header, good, bad, temp):
    table = inspect(f"Feed,{header},Temp\n1.5,{good},3\n0,{bad},4\n").table
    assert table.count().to_dict() == {"Feed": 1, "Temp": temp}


def test_a_measurement_named_like_a_flag_is_kept(inspect):
    table = inspect("Pump,Pump status,Quality\n1.5,1,98.5\n2.5,0,97.25\n").table
    assert table.count().to_dict() == {"Pump": 2, "Pump status": 2, "Quality": 2}


def test_a_long_export_with_validity_and_events(inspect):
    found = inspect(
        '"VarName";"TimeString";"VarValue";"Validity"\n"A";"13/03/2024 8:00:00";1,5;1\n'
        '"B";"13/03/2024 8:00:00";2,5;0\n"$RT_OFF$";"13/03/2024 8:30:00";0;2\n'
        '"B";"13/03/2024 9:00:00";3,5;1\n'
    )
    np.testing.assert_array_equal(found.table[["A", "B"]], [[1.5, np.nan], [np.nan, 3.5]])
    assert (found.row_counts["data"], found.row_counts["event or without a tag"]) == (3, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_the_clock_change_is_undone_by_naming_the_zone(inspect, order):
    true = pd.date_range("2024-10-26 23:00Z", periods=9, freq="30min").tz_convert("Europe/Berlin")
    text = "Time,Feed\n" + "".join([f"{t:%Y-%m-%d %H:%M},{row}\n" for row, t in enumerate(true)][::order])
    table = inspect(text, timezone="Europe/Berlin").table
    assert table.to_dict("list") == {"Time": list(true), "Feed": list(range(9))}
    assert "process.file.timezone" in inspect(text).text()


def test_offsets_give_true_times(inspect):
    table = inspect("Time,Feed\n2024-03-31T01:30+01:00,1\n2024-03-31T03:00+02:00,2\n").table
    assert table["Time"].diff()[1] == pd.Timedelta("30min")


def test_a_workbook_with_a_unit_row_and_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    data = book.create_sheet("Data")
    for row in [
        [],
        [None, "FT1", "TT1"],
        [None, "(kg/hr)", "°C"],
        [TIMES[0], 1.234, "Bad"],
        [TIMES[1], "2,5", 7],
    ]:
        data.append(row)
    book.save(tmp_path / "book.xlsx")
    found = inspect_file(tmp_path / "book.xlsx", FileFormat())
    assert found.table["time"].tolist() == TIMES
    np.testing.assert_array_equal(found.table[["FT1", "TT1"]], [[1.234, np.nan], [2.5, 7]])
    assert [tag.unit for tag in found.tags] == ["kg/hr", "°C"]
    with pytest.raises(SimshotError, match="Did you mean 'Data'"):
        inspect_file(tmp_path / "book.xlsx", FileFormat(sheet="Dat"))
    data["XFD1000000"] = "stray"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(SimshotError, match=r"XFD1000000.*limit"):
        inspect_file(tmp_path / "book.xlsx", FileFormat())


def test_parquet_with_a_time_index(tmp_path):
    pd.DataFrame({"Feed": [1, 2]}, pd.DatetimeIndex(TIMES, name="Time")).to_parquet(tmp_path / "a.parquet")
    table = inspect_file(tmp_path / "a.parquet", FileFormat()).table
    assert table.to_dict("list") == {"Time": TIMES, "Feed": [1, 2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("Time,Feed\n", "no rows of data"),
        ("1,2\n3,4\n5,6\n", "no header"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 has more cells"),
        ('a,b\n1,"2\n3,4\n5,6\n', "quote"),
        ("PK\x03\x04 cut short", "workbook"),
        ("Date,a\n13/01/2024,1\n01/14/2024,2\n", "one way"),
        ("Date,a\n24-03-10,1\n24-03-11,2\n24-03-14,3\n", "years in full"),
    ],
)
def test_what_cannot_be_read_says_why(inspect, text, message):
    with pytest.raises(SimshotError, match=f"export.csv: .*{message}"):
        inspect(text)


CELLS = [
    "",
    "1",
    "2,5",
    "1.234",
    "Bad",
    "Time",
    "Tag",
    "Value",
    "Status",
    "run",
    "a",
    '"',
    "13/1/24",
    "8:00",
    "kg",
    "Good",
    "²",
    "1741939200",
]


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6), st.sampled_from(",;\t"))
def test_any_text_is_accounted_for_or_refused(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(separator.join, rows)))
    try:
        found = inspect_file(path, FileFormat())
    except SimshotError as error:
        assert "any.csv" in str(error)
    else:
        assert found.row_counts.total() <= len(rows) and "rows" in found.text()


def test_a_file_past_the_size_limit_is_refused(inspect, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_BYTES", 50)
    with pytest.raises(SimshotError, match="limit is 50"):
        inspect(CLEAN)


def test_the_real_exports_account_for_every_row(measured):
    for path in (measured / "exports").glob("*.csv"):
        found = inspect_file(path, FileFormat())
        assert found.row_counts.total() == len(path.read_bytes().splitlines())
        assert found.table.select_dtypes("number").max().max() < 1e6


def test_a_result_that_fails_its_specification_is_still_a_result(inspect):
    assert inspect("Purity,Status\n99.5,Pass\n91.5,Fail\n").table["Purity"].tolist() == [99.5, 91.5]


def test_a_currency_sign_and_wide_brackets(inspect):
    found = inspect("Price,Temp（°C）\n$12.50,4\n-$3.25,5\n")
    assert (found.table["Price"].tolist(), found.tags[1].unit) == ([12.5, -3.25], "°C")
