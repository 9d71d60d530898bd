"""Away from its labels, a model says so."""

import re

import numpy as np
import pandas as pd
import pytest

import simshot
from simshot.data.rows import Rows
from simshot.predictor.domain import Domain
from simshot.process import Process


def truth(feed):
    """Nearly straight between 85 and 115, and flooded well above."""
    return 90 + 0.15 * (feed - 100) - 10 / (1 + np.exp((135 - feed) / 4))


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"feed": rng.uniform(85, 115, 60), "heat": rng.uniform(0, 1, 60)})
    table["purity"] = truth(table["feed"]) + 0.5 * table["heat"] + rng.normal(0, 0.2, 60)
    return simshot.fit(table, "purity", settings={"workers.count": 1})


def test_intervals_grow_beyond_the_labels_and_the_input_is_named(model):
    found = model.predict(pd.DataFrame({"feed": [100.0, 120, 130, 150], "heat": 0.5}))
    widths = found["purity_high"] - found["purity_low"]
    assert widths.is_monotonic_increasing and widths[0] < 1 and widths[3] > 10 * widths[0]
    assert found["purity_low"][3] < truth(150) + 0.25
    assert found["domain"].tolist() == ["plant", "outside", "outside", "outside"]
    assert "3 of 4 rows are extrapolations" in found.attrs["notes"][0]
    assert re.search(r"labels cover: \w+ in \d rows?\b", found.attrs["notes"][0])
    assert "feed in 3" in found.attrs["notes"][0]


def test_intervals_grow_in_the_gap_between_two_ways_of_operating():
    rng = np.random.default_rng(0)
    feed = rng.uniform(85, 90, 60) + rng.choice([0, 25], 60)
    table = pd.DataFrame({"feed": feed, "purity": 0.3 * feed + rng.normal(0, 0.2, 60)})
    found = simshot.fit(table, "purity", settings={"model": "linear"}).predict(
        pd.DataFrame({"feed": [87, 100]})
    )
    near, between = found["purity_high"] - found["purity_low"]
    assert between > 2 * near


def test_samples_agree_with_the_intervals(model):
    rows = pd.DataFrame({"feed": [100.0, 130.0], "heat": 0.5})
    found, samples = model.predict(rows), model.sample(rows, 4000)[..., 0]
    within = (found["purity_low"].to_numpy() < samples) & (samples < found["purity_high"].to_numpy())
    assert within.mean(axis=0) == pytest.approx(0.9, abs=0.03)


def labels(x, y, asked, **timing):
    variables = {f"x{i}": {"role": "disturbance"} for i in range(x.shape[1])} | {"y": {"role": "output"}}
    process = Process.parse({"name": "made_up", "kind": "steady", "variables": variables} | timing, "")
    effects = 1 / (1.0 + np.arange(x.shape[1]))[:, None]
    domain = Domain.of(process, Rows.of(process, x, y[:, None]), effects)
    return domain.judge(process, Rows.of(process, asked))[0].tolist()


def test_days_without_a_label_are_not_plant():
    x = np.linspace(0, 2, 100)[:, None]
    assert labels(x, np.where(x[:, 0] < 1, 1.0, np.nan), np.array([[0.5], [1.8]])) == ["plant", "outside"]


def test_one_spike_does_not_vouch_for_the_way_to_it():
    x = np.vstack([np.random.default_rng(0).uniform(0, 1, (60, 2)), [30, 0.5]])
    assert labels(x, np.ones(61), np.array([[0.5, 0.5], [10, 0.5]])) == ["plant", "outside"]


def test_with_500_tags_ordinary_rows_are_plant():
    x = np.random.default_rng(0).normal(size=(300, 500))
    assert labels(x[:100], np.ones(100), x[100:]).count("plant") > 160


def test_a_row_is_outside_while_its_history_is():
    x = np.random.default_rng(0).uniform(0, 1, 60).repeat(5)[:, None]
    asked = np.array([5.0] * 30 + [0.5] * 60)[:, None]
    found = labels(x, np.ones(300), asked, kind="dynamic", step_s=1, memory_rows=20)
    assert (found[32], found[-1]) == ("outside", "plant")


def test_a_declared_direction_holds_all_along_the_range():
    feed = np.random.default_rng(0).uniform(0, 10, 60)
    table = pd.DataFrame({"feed": feed, "purity": feed + 2 * np.sin(feed)})
    asked, plain = pd.DataFrame({"feed": np.linspace(0, 10, 50)}), {"model": "gaussian_process"}
    declared = plain | {"process.variables.feed.raises": "purity"}
    free, held = (
        simshot.fit(table, "purity", settings=s).predict(asked)["purity"] for s in (plain, declared)
    )
    assert (free.cummax() - free).max() > 1 and (held.cummax() - held).max() < 0.1
