import numpy as np
import pytest

from simshot.errors import SimshotError
from simshot.support.extension import METHODS, extend

RNG = np.random.default_rng(0)
UNITS = np.array([1e-5, 1.0, 300.0])
MEASURED_AT, POINTS = RNG.random((7, 3)) * UNITS, RNG.random((20, 3)) * UNITS
MEASURED = RNG.normal(size=(7, 2))


def curved(x):
    return np.column_stack([np.sin(x / UNITS).sum(axis=1), (x / UNITS).prod(axis=1)])


def linear(x):
    return x / UNITS @ [[1.0, -2.0], [0.5, 3.0], [-4.0, 0.0]] + 7


@pytest.mark.parametrize("method", METHODS)
def test_a_measured_point_gives_its_measurement(method):
    np.testing.assert_allclose(extend(method, MEASURED_AT, MEASURED_AT, MEASURED, curved), MEASURED)


def test_mst1_equals_mem_only_for_a_linear_model():
    def gap(model):
        mst1, mem = (extend(method, POINTS, MEASURED_AT, MEASURED, model) for method in ("mst1", "mem"))
        return np.abs(mst1 - mem).max()

    assert gap(linear) < 1e-8 < 1e-2 < gap(curved)


@pytest.mark.parametrize("method", ["mst1", "mem"])
def test_a_constant_model_gives_mst0(method):
    def constant(x):
        return np.full((len(x), 2), 3.0)

    expected = extend("mst0", POINTS, MEASURED_AT, MEASURED, constant)
    np.testing.assert_allclose(extend(method, POINTS, MEASURED_AT, MEASURED, constant), expected)


def test_weights_fall_as_one_over_distance():
    value = extend("mst0", np.array([[1.0]]), np.array([[0.0], [4.0]]), np.array([[0.0], [8.0]]), curved)
    assert value.item() == pytest.approx(2.0)


@pytest.mark.parametrize("method", METHODS)
def test_the_units_of_the_inputs_do_not_matter(method):
    plain = extend(method, POINTS / UNITS, MEASURED_AT / UNITS, MEASURED, lambda x: curved(x * UNITS))
    np.testing.assert_allclose(extend(method, POINTS, MEASURED_AT, MEASURED, curved), plain, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_a_blank_measurement_is_left_out_for_its_output_alone(method):
    blanked = MEASURED.copy()
    blanked[1:, 0] = np.nan
    values = extend(method, MEASURED_AT, MEASURED_AT, blanked, lambda x: np.zeros((len(x), 2)))
    np.testing.assert_allclose(values, np.column_stack([np.full(7, MEASURED[0, 0]), MEASURED[:, 1]]))


def test_an_unknown_method_is_refused_by_name():
    with pytest.raises(SimshotError, match="mst2"):
        extend("mst2", POINTS, MEASURED_AT, MEASURED, curved)
