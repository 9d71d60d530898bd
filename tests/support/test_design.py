import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simshot import SimshotError
from simshot.data.rows import Rows
from simshot.simulators.replay import replay
from simshot.simulators.tanks import Tanks
from simshot.support.bounds import rounded_range, widened
from simshot.support.design import design, held_steady, simulate

values = st.integers(-(10**7), 10**7).map(lambda whole: whole / 1000)


@given(values, values, st.floats(0, 0.999), st.floats(0, 0.999))
def test_a_rounded_range_changes_only_when_the_data_leaves_it(a, b, down, up):
    low, high = sorted((a, b))
    start, stop = rounded_range(low, high)
    assert start <= low and high <= stop and stop - start <= 2.5 * (high - low)
    assert rounded_range(low - down * (low - start), high + up * (stop - high)) == (start, stop)


def test_widening_stops_at_a_limit_unless_the_data_passes_it(shipped):
    process, _ = shipped("heater")
    assert widened(process, {"Q1_pct": (40, 60)}, 0.5) == {"Q1_pct": (30, 70)}
    assert widened(process, {"Q1_pct": (10, 120)}, 0.5) == {"Q1_pct": (0, 120)}


class Fragile(Tanks):
    def transient(self, inputs, time, parameters, start):
        level = super().transient(inputs, time, parameters, start)["level_V"]
        return {"level_V": np.where(inputs["pump_V"] > 3, np.nan, level)}


def test_failed_rows_are_counted_left_out_and_split_their_run(tank_log):
    process = tank_log[0]
    cases = design(process, {"pump_V": (1, 3.5)}, 2000, seed=0)
    rows, failed = simulate(Fragile(), process, cases)
    assert failed == (cases.x > 3).sum() > 0
    assert np.isfinite(rows.y).all() and rows.x.max() <= 3
    assert all((np.diff(rows.time[run]) == 4).all() for run in rows.runs)
    with pytest.raises(SimshotError, match="solved none"):
        simulate(Fragile(), process, design(process, {"pump_V": (4, 5)}, 100, seed=0))


def test_runs_of_different_lengths_and_parameter_sets_share_a_batch(tank_log):
    process, simulator, log = tank_log
    rows = log[:40].followed_by(log[:33]).followed_by(log[:100])
    both = replay(simulator, process, rows, {"k3": np.array([0.05, 0.08])})["level_V"]
    alone = replay(simulator, process, log[:33], {"k3": np.array([0.08])})["level_V"]
    assert_allclose(both[1, 40:73], alone[0])


def test_an_exported_case_is_a_settled_run_of_its_own(tank_log):
    process = tank_log[0]
    cases = Rows.of(process, np.array([[1.0], [3.0]]), np.array([[1.0], [9.0]]), run=np.arange(2))
    rows = held_steady(process, cases, {"pump_V": (0, 5)}, seed=0)
    assert [np.unique(rows.x[run]).tolist() for run in rows.runs] == [[1], [3]]
