"""The whole simulator, over the box that conf/process/glycerin.yaml declares."""

import importlib.util
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from simshot.process import Process
from simshot.simulators import glycerin
from simshot.simulators.glycerin import Glycerin, streams
from simshot.simulators.glycerin.plant import SET_POINTS, TruePhysics

CONF = Path(__file__).parents[2] / "conf" / "process" / "glycerin.yaml"
PROCESS = Process.parse(yaml.safe_load(CONF.read_text(encoding="utf-8"))["process"], "process")
LIMITS = {name: PROCESS.variables[name].limits for name in Glycerin.inputs}
RANGES = {name: (known.low, known.high) for name, known in Glycerin.parameters.items()}
NOMINAL = {name: known.nominal for name, known in Glycerin.parameters.items()}
MIDDLE = {name: np.mean(limits) for name, limits in LIMITS.items()}


def draw(ranges, count, seed=0):
    random = np.random.default_rng(seed)
    return {name: random.uniform(*limits, count) for name, limits in ranges.items()}


def test_the_configuration_describes_the_simulator_and_the_plant():
    assert PROCESS.with_role("manipulated", "disturbance") == list(Glycerin.inputs)
    assert PROCESS.with_role("reading", "output") == list(Glycerin.results)
    assert {name: LIMITS[name] for name in PROCESS.with_role("manipulated")} == SET_POINTS


def test_every_corner_of_the_box_is_feasible_at_any_parameters():
    random = np.random.default_rng(0)
    corners = {name: random.choice(limits, 3000) for name, limits in LIMITS.items()}
    parameters = {name: random.choice(limits, 3000) for name, limits in RANGES.items()}
    assert not Glycerin().settle(corners, parameters).failed.any()


@pytest.mark.parametrize("simulator", [Glycerin(), TruePhysics()], ids=["simulator", "plant"])
def test_mass_and_energy_balance(simulator):
    values = draw(LIMITS | RANGES, 600)
    solution = simulator.solve(values)
    entering, leaving = sum(solution.entering.values()), sum(solution.leaving.values())
    assert streams.mass(solution.entering["feed"]) == pytest.approx(values["feed_flow"], rel=1e-12)
    assert streams.mass(leaving) == pytest.approx(streams.mass(entering), rel=1e-6)
    imbalance = (entering - leaving)[streams.ENTHALPY] + sum(solution.duties.values())
    assert np.abs(imbalance / solution.duties["reboiler"]).max() < 1e-6
    assert all((stream[: streams.ENTHALPY] >= 0).all() for stream in solution.leaving.values())
    if isinstance(simulator, TruePhysics):
        assert (leaving[streams.WATER] > 1.0001 * entering[streams.WATER]).all()  # polymerisation
    else:
        assert leaving[: streams.ENTHALPY] == pytest.approx(entering[: streams.ENTHALPY], rel=1e-6)


def test_the_evaporator_dries_the_feed_to_about_two_percent_or_less():
    inflows = {}
    values = draw(LIMITS, 600) | {name: np.full(600, value) for name, value in NOMINAL.items()}
    Glycerin().solve(values, lambda vessel, inflow: inflows.setdefault(vessel, inflow))
    assert streams.water_percent(inflows["surge_tank"]).max() < 2


def test_a_pump_around_at_80_celsius_and_5_millibar_leaves_four_tenths_of_a_percent_of_water():
    result = Glycerin().settle(MIDDLE | {"side_temperature": 80, "top_pressure": 5})
    assert result.values["product_water"] == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize(
    ("cause", "effect", "sign"),
    [
        ("feed_flow", "production", 1),
        ("feed_flow", "bottom_pressure", 1),
        ("feed_glycerol", "production", 1),
        ("feed_water", "column_feed", -1),
        ("feed_temperature", "column_feed", -1),
        ("evaporator_heating", "product_water", -1),
        ("top_pressure", "bottom_temperature", 1),
        ("top_temperature", "production", -1),
        ("side_temperature", "product_water", -1),
        ("boilup", "production", 1),
        ("boilup", "bottom_temperature", 1),
    ],
)
def test_effects_have_the_sign_that_an_engineer_expects(cause, effect, sign):
    inputs = draw(LIMITS, 100)
    moved = inputs | {cause: inputs[cause] + 0.01 * np.ptp(LIMITS[cause])}
    before, after = (Glycerin().settle(case).values[effect] for case in (inputs, moved))
    assert (np.sign(after - before) == sign).all()


@pytest.mark.parametrize("name", [*LIMITS, *RANGES])
def test_everything_matters_and_is_smooth_enough_for_finite_differences(name):
    low, high = (LIMITS | RANGES)[name]
    sweep = low + (high - low) * (0.5 + 1e-3 * np.arange(12))
    inputs = MIDDLE | {"feed_flow": [4000, 4200, 4200, 4200, 4200]}
    if name in LIMITS:
        result = Glycerin().run(inputs | {name: sweep[:, None]}, 600 * np.arange(5))
    else:
        result = Glycerin().run(inputs, 600 * np.arange(5), {name: sweep})
    slopes = np.diff(result.values["production"][:, -1])
    assert np.abs(np.diff(slopes)).max() < 0.01 * np.abs(slopes).min()


@pytest.mark.parametrize(
    "impossible",
    [
        {"feed_flow": 0},
        {"feed_flow": -4000},
        {"feed_flow": np.nan},
        {"feed_water": -1},
        {"top_pressure": 0},
        {"top_pressure": -5},
        {"top_temperature": 200},
        {"boilup": 0},
        {"boilup": -20},
    ],
    ids=str,
)
def test_an_impossible_row_fails_alone(impossible):
    inputs = MIDDLE | {name: [MIDDLE[name], value, MIDDLE[name]] for name, value in impossible.items()}
    for result in (Glycerin().settle(inputs), Glycerin().run(inputs, [0, 600, 1200])):
        assert result.failed.ravel().tolist() == [False, True, False]


@pytest.mark.parametrize("starved", [{"feed_glycerol": 0}, {"evaporator_heating": 350}], ids=str)
def test_a_column_without_glycerol_has_no_settled_state(starved):
    assert Glycerin().settle(MIDDLE | starved).failed.all()


def test_a_step_takes_hours_to_pass_and_ends_at_the_settled_state():
    time = 600.0 * np.arange(1200)
    before, after = MIDDLE, MIDDLE | {"feed_flow": 4400, "boilup": 30}
    inputs = {name: np.where(time > 0, after[name], before[name]) for name in MIDDLE}
    run = Glycerin().run(inputs, time).values
    start, end = (Glycerin().settle(case).values for case in (before, after))
    progress = {name: (run[name][0] - start[name]) / (end[name] - start[name]) for name in run}
    assert all(share[-1] == pytest.approx(1, abs=1e-6) for share in progress.values())
    assert 0.3 < progress["column_feed"][7] < 0.6  # an hour after the step
    assert progress["column_feed"][37] > 0.99 > progress["bottom_temperature"][37]  # the sump is slower


def test_a_copy_of_the_package_works_under_another_name(tmp_path):
    folder = shutil.copytree(Path(glycerin.__file__).parent, tmp_path / "carried_glycerin")
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    copy = sys.modules[folder.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(copy)
    assert type(copy.Glycerin.mixture).__module__ == "carried_glycerin.mixture"
    assert copy.Glycerin().settle(MIDDLE).values == Glycerin().settle(MIDDLE).values
