import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from simshot import SimshotError
from simshot.fitting.candidates import Entry
from simshot.fitting.split import folds
from simshot.fitting.validation import Comparison
from simshot.models.base import Context
from simshot.models.physics import Untouched
from simshot.models.ridge import Ridge
from simshot.operating.promotion import judge
from simshot.predictor import storage
from simshot.predictor.domain import Domain
from simshot.predictor.intervals import Intervals
from simshot.predictor.labels import label_hashes
from simshot.predictor.predictor import Predictor
from simshot.predictor.region import Region
from simshot.runtime.progress import Progress
from simshot.runtime.workers import InProcess
from simshot.screening.screen import Screen


@pytest.fixture(scope="module")
def trained(tank_log):
    process, simulator, _ = tank_log

    def train(rows, candidate=Ridge):
        entries, fold = {"m": Entry(candidate(Context(process, 0, simulator)))}, folds(process, rows, 5)
        comparison = Comparison.run(Screen(process, False), entries, rows, fold, InProcess(), Progress())
        result = comparison.results["m"]
        return Predictor(
            name="m",
            model=result.model,
            intervals=Intervals.fit(rows, result.held_out, result.variance, False),
            domain=Domain(Region.around(rows.x)),
            bias_gains=np.zeros(1),
            seen=label_hashes(rows),
            held_out=result.held_out[rows.labelled],
            rows=rows,
        )

    return train


@pytest.fixture
def table(tank_log):
    rows = tank_log[2]
    return pd.DataFrame({"time_s": rows.time, "pump_V": rows.x[:, 0], "level_V": rows.y[:, 0]})


def test_rows_come_back_in_their_order_with_their_index(trained, tank_log, table):
    predictor, shuffled = trained(tank_log[2]), table.sample(frac=1, random_state=0)
    result = predictor.predict(shuffled)
    assert list(result) == ["time_s", "level_V", "level_V_low", "level_V_high", "domain"]
    pd.testing.assert_frame_equal(result.sort_index(), predictor.predict(table))
    assert (result.level_V_low < result.level_V).all() and (result.level_V < result.level_V_high).all()


def test_rows_that_cannot_be_computed_are_blank_and_counted(trained, tank_log, table):
    table.loc[100:119, "pump_V"] = np.nan
    result = trained(tank_log[2]).predict(table)
    blank = result.level_V.isna()
    assert blank[106:120].all() and not blank[:100].any() and not blank[120:].any()
    assert result.domain[blank].isna().all()
    assert f"{blank.sum()} of 240 rows" in result.attrs["notes"][-1]


def test_too_few_rows_are_refused_unless_a_measurement_starts_the_state(trained, tank_log, table):
    predictor = trained(tank_log[2])
    assert len(predictor.predict(table[:3])) == 3
    with pytest.raises(SimshotError, match=r"Too few rows.*at least 16"):
        predictor.predict(table[:3].drop(columns="level_V"))


def test_far_from_the_data_intervals_widen_and_stay_physical(trained, tank_log, table):
    predictor = trained(tank_log[2])
    near, far, absurd = (predictor.predict(table.assign(pump_V=volts)).iloc[-1] for volts in (2, 3.4, 50))
    assert far.level_V_high - far.level_V_low > near.level_V_high - near.level_V_low
    assert (near.domain, far.domain, absurd.level_V_high) == ("plant", "outside", 10)


def test_a_worse_version_is_not_promoted_on_the_newer_rows(trained, tank_log):
    rows = tank_log[2]
    kept = judge(trained(rows, Untouched), champion=trained(rows[:200]))
    assert not kept.promote and "20 of them newer" in kept.reason
    assert judge(trained(rows), champion=trained(rows[:200], Untouched)).promote


def test_with_no_newer_rows_both_are_judged_out_of_fold(trained, tank_log):
    rows = tank_log[2]
    assert judge(trained(rows), trained(rows)).promote
    assert not judge(trained(rows, Untouched), trained(rows)).promote


def test_synthetic_data_never_displaces_measurements(trained, tank_log):
    rows = tank_log[2]
    assert not judge(replace(trained(rows), synthetic=True), trained(rows, Untouched)).promote


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer simshot"),
        ({"content": {"$tag": "os:getcwd", "fields": {}}}, "not part of"),
    ],
)
def test_a_folder_that_this_version_did_not_write_is_refused(trained, tank_log, tmp_path, change, message):
    storage.save(trained(tank_log[2]), tmp_path)
    description = tmp_path / storage.DESCRIPTION
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    with pytest.raises(SimshotError, match=message):
        storage.load(tmp_path)


def test_failing_on_the_one_newer_row_does_not_win_promotion(trained, tank_log):
    rows = tank_log[2][:201]
    new = trained(rows)
    new.held_out[-1] = np.nan
    assert not judge(new, champion=trained(rows[:200])).promote
