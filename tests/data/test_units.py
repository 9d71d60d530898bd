import pytest

from simshot.data.reading.units import conversion
from simshot.errors import SimshotError


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (1, "barg", "kPa", 201.325),
        (0, "psig", "bara", 1.01325),
        (212, "°F", "K", 373.15),
        (25, "0C", "deg F", 77),
        (3.6, "t/h", "kg/s", 1),
        (50, "wt%", "kg/kg", 0.5),
        (60, "L/min", "m³/hr", 3.6),
        (1, "MPa", "bar", 10),
        (1000, "KG/H", "t/h", 1),
    ],
)
def test_units_convert(value, source, target, expected):
    scale, offset = conversion(source, target)
    assert scale * value + offset == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "target"), [("wt%", "mol%"), ("kg/h", "K"), ("Nm3/h", "m3/h"), ("zork", "K")]
)
def test_unlike_units_do_not(source, target):
    with pytest.raises(SimshotError, match=source):
        conversion(source, target)
