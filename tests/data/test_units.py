"""Units as engineers write them. The expected values are from the definitions, not from pint."""

import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simshot.data.load import load_for_prediction
from simshot.data.reading.units import conversion, looks_like_unit, split_unit
from simshot.errors import SimshotError
from simshot.process import Process

BARREL, GALLON, POUND, BTU = 0.158987295, 3.785411784, 0.45359237, 1055.056
# What one of each unit, written between bars, comes to.
ONE = [
    ("bbl/d|BBL/DAY|BPD|bopd|BPSD|b/d|barrels per day", BARREL, "m3/d"),
    ("Mbbl/d|MBPD|mbpd|kbpd|kb/d|KBD|kbbl/d|1000 bbl/d", 1e3 * BARREL, "m³/d"),
    ("MMbbl|MMBBL", 1e6 * BARREL, "M3"),
    ("gpm|GPM|USGPM|gal/min|US gal/min|GAL/MIN", GALLON, "L/min"),
    ("IGPM|imp gal/min", 4.54609, "LPM"),
    ("MGD", 1e3 * GALLON, "m3/d"),
    ("ML/d|km3/d|e3m3/d|10^3 m3/d", 1000, "m3/d"),
    ("ML/MIN|ml/min|cc/min|cm3/min", 0.06, "l/hr"),
    ("CFM|acfm|ft3/min", 1.69901, "M3/HR"),
    ("MMSCFD|MMscf/d|mmscfd|MM SCFD", 1116.3, "Nm3/h"),
    ("MSCFH|Mscf/hr|kscfh", 1000 / 60, "SCFM"),
    ("kNm3/h|KNM3/H", 1000, "Nm³/hr"),
    ("Nm3|NM3|Nm^3", 288.15 / 273.15, "Sm3"),
    ("lb/h|LB/HR|lbs/hr|lbm/h|PPH|lb h-1", POUND, "KG/H"),
    ("Mlb/h|MLB/HR|klb/hr|KPPH|M lb/h", POUND, "t/h"),
    ("t/h|T/H|TPH|tonne/h|te/hr|MT/h|MTPH|metric tons/h|Mg/h", 1000, "kg/hr"),
    ("short ton/d|US tons/day", 2000 * POUND, "kg/d"),
    ("ton/h|TONS/HR", 24, "ton/d"),
    ("kt/y|ktpa|kt/a", 1000 / 365, "TPD"),
    ("lbmol/h|LB-MOL/HR|lbmole/hr", POUND, "kgmole/h"),
    ("MMBtu/h|MMBTU/HR|mmBtu/hr|MM Btu/h|MMBTUH", BTU / 3600, "MW"),
    ("MBtu/h|MBH|kBtu/hr", BTU / 3600, "KW"),
    ("Gcal/h|GCAL/HR", 1.163, "mw"),
    ("mW", 1e-9, "MW"),
    ("hp|HP|BHP|horsepower", 0.7457, "kW"),
    ("Btu/lb-F|BTU/LB/°F|Btu/(lb·°R)|kcal/kg°C|kcal/kg deg C", 4.1868, "kJ/kg K"),
    ("Btu/hr-ft2-F|Btu/(h·ft²·°F)", 5.67826, "W/m2.K"),
    ("barg|BARG|bar(g)|bar g|Bar-G|bar (gauge)", 201.325, "kPa"),
    ("psig|PSIG", 15.69595, "PSIA"),
    ("kPag|KPA(G)", 1.02325, "bara"),
    ("kg/cm2g|KG/CM2 G|kgf/cm²(g)", 0.980665, "barg"),
    ("MPa|MPA|mpa", 10, "BAR"),
    ("mbar|MBAR|hPa", 100, "Pa"),
    ("inH2O|in H2O|INH2O|inWC|in. w.c.|inH₂O", 249.089, "Pa"),
    ("mmH2O|MMWC|mmWG", 9.80665, "Pa"),
    ("mmHg|MMHG|Torr|mmHgA", 133.322, "Pa"),
    ("°C|DEG C|degC|Deg. C|℃|ºC|oC|0C|C|degrees Celsius|degree_Celsius|CELSIUS", 33.8, "deg F"),
    ("degR|°R|R", 5 / 9, "K"),
    ("°F/min", 100 / 3, "°C/h"),
    ("cP|CP|cps|mPa.s|mPa·s|MPA.S|mPas", 1e-3, "Pa s"),
    ("cSt|CST", 1, "mm2/s"),
    ("wt%|% w/w|WT %|mass%|%|% (m/m)|pct", 1e4, "ppmw"),
    ("ppm|PPM|mg/kg|wppm|g/t", 1e-4, "wt%"),
    ("mole fraction|mol/mol", 100, "mol%"),
    ("%/min", 60, "%/h"),
    ("mil|MILS", 25.4, "µm"),
    ("rpm|RPM|1/min|min-1|r/min|rev/min", 1 / 60, "Hz"),
    ("mS/cm|MS/CM", 1000, "µS/cm"),
    ("MG/L|mg/l", 1, "g/m3"),
    ("kNm|kN·m", 1000, "Nm"),
]


@pytest.mark.parametrize(("spellings", "expected", "target"), ONE)
def test_units_mean_what_engineers_mean(spellings, expected, target):
    found = {unit: sum(conversion(unit, target)) for unit in spellings.split("|")}
    assert found == pytest.approx(dict.fromkeys(found, expected), rel=1e-4)
    assert [unit for unit in found if split_unit(f"Feed ({unit})") != ("Feed", unit)] == []


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *(("wt%", "mol%"), ("ppmv", "mg/kg"), ("%LEL", "vol%"), ("kg/h", "K"), ("Nm3/h", "m3/h")),
        *(("zork", "K"), ("ton/h", "t/h"), ("Mt/y", "t/y"), ("Mgal", "gal"), ("Mm3", "m3"), ("MTPA", "t/y")),
        ("ML/h", "L/h"),
    ],
)
def test_unlike_and_doubtful_units_do_not_convert(source, target):
    with pytest.raises(SimshotError, match=r"unknown|different things|2,000 lb"):
        conversion(source, target)


PIECES = [*"m/ ().-^%°2310", "kg", "h", "bar", "g", "C", "e", "per", "MM", "in", "pint", "nan", "class"]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_converts_there_and_back_or_is_refused(unit):
    try:
        (scale, _), (back, _) = conversion(unit, f"{unit} 10"), conversion(f"{unit} 10", unit)
    except SimshotError as error:
        assert str(error) and isinstance(looks_like_unit(unit), bool)
    else:
        assert scale * back == pytest.approx(1)


def read(header, **variable):
    variables = {"u": {"role": "manipulated", **variable}, "y": {"role": "output"}}
    process = Process.parse({"name": "p", "kind": "steady", "variables": variables}, "process")
    return load_for_prediction(pd.DataFrame({header: [1]}), process).rows.x[0, 0]


@pytest.mark.parametrize(
    ("header", "unit", "message"),
    [
        ("u (zork/h)", "kg/h", "'zork/h' is unknown"),
        ("u (kg/h)", "sacks", "'sacks' is unknown"),
        ("u (psi)", "psig", "gauge or absolute"),
        ("u (ton/h)", "t/h", "short ton"),
    ],
)
def test_a_stated_unit_is_converted_or_refused(header, unit, message):
    with pytest.raises(SimshotError, match=message):
        read(header, unit=unit)


def test_file_unit_settles_what_a_header_leaves_open():
    assert read("u (psi)", unit="psig", file_unit="psig") == 1
    assert read("u (bar)", unit="bara", file_unit="barg") == pytest.approx(2.01325)
    assert read("u (ton/h)", unit="lb/h", file_unit="short ton/h") == pytest.approx(2000)
    assert read("u (kg/h)", unit="kg/h", file_unit="t/h") == 1
    assert read("Feed [kg/h]", tag="Feed (t/h)") == 0.001


def test_a_broken_pint_is_not_taken_for_an_unknown_unit():
    script = "import sys; sys.modules['pint'] = None\nfrom simshot.data.reading import units\n"
    done = subprocess.run([sys.executable, "-c", script + "units.conversion('t', 'kg')"], capture_output=True)
    assert done.returncode and b"import of pint" in done.stderr
