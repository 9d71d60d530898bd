import numpy as np
import pandas as pd
import pytest

from simshot.errors import SimshotError
from simshot.simulators.glycerin import Glycerin
from simshot.simulators.glycerin.plant import OUTPUTS, SET_POINTS, VirtualPlant, operate

# Each column's mean and standard deviation over both logs. Benchmarks are comparable only while these hold.
PINNED = {
    "time_h": (199.916667, 115.494108),
    "feed_glycerol": (81.4353402, 1.8420963),
    "feed_water": (14.5253152, 1.55471826),
    "feed_flow": (4064.39503, 143.820387),
    "feed_temperature": (53.0569693, 6.02699508),
    "column_feed": (3475.3413, 129.382678),
    "bottom_temperature": (167.422645, 2.33591217),
    "top_pressure": (6.81071203, 1.29869213),
    "top_temperature": (122.515628, 0.806630838),
    "bottom_pressure": (12.0792413, 1.2749853),
    "side_temperature": (92.492176, 6.66467727),
    "boilup": (25.7421152, 3.32778437),
    "evaporator_heating": (152.08892, 2.7193183),
    "production": (3067.04915, 121.803776),
    "product_water": (0.212633725, 0.0677044282),
}


@pytest.fixture(scope="module")
def dataset():
    return operate()


@pytest.fixture(scope="module")
def log(dataset):
    return pd.concat([dataset.train, dataset.test], ignore_index=True)


@pytest.fixture(scope="module")
def noise_free():
    return VirtualPlant().noise_free_log(400)


def test_the_log_is_pinned(log):
    assert list(log) == list(PINNED)
    for name, pinned in PINNED.items():
        assert (log[name].mean(), log[name].std()) == pytest.approx(pinned, rel=1e-6), name


def test_the_log_has_a_row_every_ten_minutes_and_a_sample_every_two_hours(dataset, log, noise_free):
    assert dataset.synthetic
    assert len(dataset.train) == len(dataset.test) == 1200
    assert log.time_h.to_numpy() == pytest.approx(np.arange(2400) / 6)
    assert log.dropna().time_h.tolist() == list(range(0, 400, 2))
    assert log.drop(columns=OUTPUTS).notna().all(axis=None)
    assert np.array_equal(dataset.test_noise_free, noise_free[OUTPUTS][1200:])


@pytest.mark.parametrize("hours", [3, 220, 700])
def test_a_longer_log_begins_with_the_shorter_one_bit_for_bit(log, hours):
    other = operate(train_hours=hours, test_hours=0).train
    rows = min(len(other), len(log))
    pd.testing.assert_frame_equal(other[:rows], log[:rows], check_exact=True)


def test_another_seed_is_another_history(dataset):
    assert (operate(seed=1, test_hours=0).train.feed_flow != dataset.train.feed_flow).all()


def test_set_points_step_every_two_to_twelve_hours_within_the_middle_of_their_ranges(noise_free):
    for name, (low, high) in SET_POINTS.items():
        assert ((noise_free[name] - low) / (high - low)).between(0.2, 0.8).all()
        held = np.diff(np.flatnonzero(np.diff(noise_free[name]))) / 6
        assert 2 <= held.min() < 4 and 10 < held.max() <= 12


def test_noise_has_the_stated_size(log, noise_free):
    absolute, relative = (log - noise_free).std(), (log / noise_free).std()
    assert absolute[["top_temperature", "top_pressure", "feed_water"]].tolist() == pytest.approx(
        [0.1, 0.02, 0.1], rel=0.1
    )
    assert relative[["feed_flow", *OUTPUTS]].tolist() == pytest.approx([0.002, 0.003, 0.02], rel=0.15)


def test_the_plant_settles_where_its_log_starts_and_fouls_later(noise_free):
    first = noise_free.iloc[0]
    inputs = first[list(Glycerin.inputs)].to_dict()
    clean, fouled = (VirtualPlant().settle(inputs, hour) for hour in (0, 400))
    for name in Glycerin.results:
        assert clean[name] == pytest.approx(first[name], rel=1e-8)
    assert fouled["column_feed"] > clean["column_feed"] + 5  # the evaporator boils off less


@pytest.mark.parametrize("wrong", [{"train_hours": 0}, {"test_hours": -1}, {"seed": -1}], ids=str)
def test_an_impossible_log_is_refused(wrong):
    with pytest.raises(SimshotError, match=next(iter(wrong))):
        operate(**wrong)
