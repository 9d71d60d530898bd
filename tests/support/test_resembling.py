import numpy as np

from simshot.data.rows import Rows
from simshot.process import Process
from simshot.support.resembling import resembling

VARIABLES = {"age": {"role": "disturbance"}, "heat": {"role": "disturbance"}, "y": {"role": "output"}}
BOUNDS = {"age": (0.0, 500.0), "heat": (-5.0, 10.0)}


def test_cases_crowd_where_the_plant_does_and_still_reach_the_bounds():
    process = Process.parse({"name": "p", "kind": "steady", "variables": VARIABLES}, "process")
    age = np.geomspace(1, 365, 40)
    cases = resembling(process, Rows.of(process, np.column_stack([age, np.log(age)])), BOUNDS, 3000, seed=0).x
    assert np.median(cases[:, 0]) < 60  # the plant has 19, and an even design 250
    assert np.corrcoef(cases.argsort(axis=0).argsort(axis=0).T)[0, 1] > 0.4
    assert (cases.min(axis=0) >= [0, -5]).all() and 490 < cases[:, 0].max() <= 500


def test_dynamic_cases_change_as_fast_as_the_plants_inputs():
    described = {"name": "p", "kind": "dynamic", "step_s": 1, "memory_rows": 40, "variables": VARIABLES}
    process = Process.parse(described, "process")
    plant = np.column_stack([np.linspace(100, 400, 300), np.random.default_rng(0).normal(2, 1, 300)])
    slow, fast = np.median(
        np.abs(np.diff(resembling(process, Rows.of(process, plant), BOUNDS, 8000, 0).x.T)), axis=1
    )
    assert slow < 3 and fast > 0.4
