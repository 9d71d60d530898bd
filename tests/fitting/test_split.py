import numpy as np
import pytest

from simshot import SimshotError
from simshot.data.correlation import independent_count
from simshot.data.holding_out import oldest_run_first
from simshot.data.rows import Rows
from simshot.fitting import split


def log(process, count, runs=1):
    return Rows.of(process, np.ones((count, 1)), np.ones((count, 1)), run=np.arange(count) * runs // count)


def test_folds_are_blocks_of_time_and_skip_the_rows_that_start_the_state(tank_log):
    fold = split.folds(tank_log[0], log(tank_log[0], 164), 5)
    assert fold.tolist() == [-1] * 4 + np.arange(5).repeat(32).tolist()


def test_a_fold_is_at_least_two_memories_long_if_there_can_be_two(tank_log):
    assert [split.folds(tank_log[0], log(tank_log[0], rows), 5).max() + 1 for rows in (14, 100)] == [2, 3]


def test_folds_are_whole_runs_when_there_are_enough(tank_log):
    rows = log(tank_log[0], 70, runs=7)
    fold = split.folds(tank_log[0], rows, 5)
    assert [set(fold[run][4:]) for run in rows.runs] == [{0}, {0}, {1}, {2}, {2}, {3}, {4}]


def test_the_latest_rows_or_runs_are_held_out(tank_log):
    process = tank_log[0]
    assert np.flatnonzero(split.hold_out(process, log(process, 24), 0.2, [])).tolist() == [20, 21, 22, 23]
    rows = log(process, 50, runs=5)
    assert set(rows.run[split.hold_out(process, rows, 0.2, [])]) == {4}


def test_a_search_never_validates_on_its_training_labels(tank_log):
    train, validation = split.search_split(tank_log[0], tank_log[2])
    assert not (train.labelled & validation.labelled).any()
    assert 0.2 < validation.labelled.sum() / tank_log[2].labelled.sum() < 0.3


def test_ten_more_labels_on_a_hundred_leave_the_searched_rows_alone(tank_log):
    process = tank_log[0]
    assert [len(split.searched_rows(process, log(process, n))) for n in (100, 110, 124, 125)] == [100] * 3 + [
        125
    ]


def test_shots_count_labels_not_rows(tank_log):
    assert split.first_labels(tank_log[2], 25).labelled.sum() == 25
    with pytest.raises(SimshotError, match="only 122 training rows"):
        split.first_labels(tank_log[2], 500)


def test_too_few_labels_are_refused_by_name(tank_log):
    with pytest.raises(SimshotError, match="'level_V' has 3"):
        split.require_labels(tank_log[0], log(tank_log[0], 7))


def test_correlated_errors_count_as_fewer_samples():
    noise = np.random.default_rng(0).normal(size=900)
    assert independent_count(noise, np.zeros(900)) > 700
    assert 20 < independent_count(noise[:45].repeat(20), np.zeros(900)) < 60
    assert independent_count(np.repeat([1.0, -1, 1], 300), np.arange(900) // 300) == pytest.approx(3)


def test_an_output_measured_only_early_is_in_every_fold(shipped):
    process, y = shipped("glycerin")[0], np.ones((600, 2))
    y[6:, 1] = np.nan
    assert set(split.folds(process, Rows.of(process, np.ones((600, 12)), y), 5)[:6]) == set(range(5))


def test_runs_listed_newest_first_are_put_in_time_order(tank_log):
    rows = Rows.of(tank_log[0], np.ones((4, 1)), time=[90, 91, 10, 11], run=np.array([0, 0, 1, 1]))
    assert rows.time[oldest_run_first(rows.run_name, rows.time)].tolist() == [10, 11, 90, 91]


def test_a_lone_measurement_is_named_in_the_singular(tank_log):
    process = tank_log[0].model_copy(update={"start_rows": 1})
    with pytest.raises(SimshotError, match=r"1 training measurement to .*the row that starts a run"):
        split.require_labels(process, log(process, 2))
