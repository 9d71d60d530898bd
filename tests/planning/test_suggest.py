"""The next tests of a synthetic reactor, of tanks and of a batch."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import simshot
from simshot import SimshotError
from simshot.cli import main
from simshot.data.load import load_measured
from simshot.data.write import write_table
from simshot.operating.planning.choosing import Doubt

QUICK = {"model": "gaussian_process", "workers.count": 1, "query.folds": 2}
LIMITS = {"heat": (60, 90), "flow": (1, 3)}
SET_POINTS = {
    f"process.variables.{name}.{key}": value
    for name, ends in LIMITS.items()
    for key, value in (("role", "manipulated"), ("limits", ends))
} | {"process.firm_limits": True}


def purity(table):
    heat, flow, feed = table["heat"], table["flow"], table["feed"]
    return 90 - ((heat - 80) / 8) ** 2 - 2 * (flow - 1.5) ** 2 + feed + 2 * (table["grade"] == "=B")


def plant(count, seed=0, heat=(60, 90)):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "time": pd.date_range("2024-03-01", periods=count, freq="D") + pd.Timedelta(days=400 * seed),
            "heat": rng.uniform(*heat, count),
            "flow": rng.uniform(1, 3, count),
            "feed": rng.normal(5, 0.3, count),
            "grade": rng.choice(["A", "=B"], count),
        }
    )
    return table.assign(purity=purity(table) + rng.normal(0, 0.1, count))


def fitted(table, **settings):
    return simshot.fit(table, ["purity"], time="time", settings=QUICK | SET_POINTS | settings)


def with_problem(model, **problem):
    best = {"objective": "purity", "direction": "maximise"} | problem
    return replace(model, advice={"largest_move": 1.0, "problems": {"best": best}})


def with_variable(model, name, **changes):
    variables = model.process.variables | {name: model.process.variables[name].model_copy(update=changes)}
    return replace(
        model, model=replace(model.model, process=model.process.model_copy(update={"variables": variables}))
    )


@pytest.fixture(scope="module")
def cool():
    """It has only seen the cool third of its range."""
    return fitted(plant(24, heat=(60, 70)))


@pytest.fixture(scope="module")
def broad():
    return fitted(plant(40))


def test_a_gain_is_the_fall_of_the_posterior_variance():
    factors = np.random.default_rng(0).normal(size=(9, 5))
    lasting = factors @ factors.T
    doubt = Doubt(lasting[:6, :6] + 0.3 * np.eye(6), lasting[:6, 6:])

    def variance_after(taken):
        weights = np.linalg.inv(np.eye(5) + factors[taken].T @ factors[taken] / 0.3)
        return np.trace(factors[6:] @ weights @ factors[6:].T)

    assert doubt.removed([1, 4]) == pytest.approx(variance_after([]) - variance_after([1, 4]))
    assert doubt.gains([1, 4])[2] == pytest.approx(variance_after([1, 4]) - variance_after([1, 4, 2]))


def test_tests_are_varied_round_within_limits_and_where_nothing_is_known(cool):
    tests = cool.suggest(6)
    assert tests.equals(cool.suggest(6)) and not tests.duplicated(["heat", "flow"]).any()
    assert all(tests[name].between(*ends).all() for name, ends in LIMITS.items())
    assert (tests["heat"] % 1 == 0).all() and (tests["flow"].round(1) == tests["flow"]).all()
    assert (tests["heat"] > 72).sum() >= 5 and tests["purity"].isna().all()
    assert tests["feed"].nunique() == 1 and "The values of feed are only expected" in tests.attrs["notes"][1]
    assert (
        f"heat {tests['heat'][0]:g}" in tests.attrs["tests"][0]
        and "beyond the results" in tests["purpose"][0]
    )


def test_an_open_limit_ends_with_the_data(cool):
    assert with_variable(cool, "heat", limits=(50, np.inf)).suggest(6)["heat"].between(50, 70).all()


def test_they_lower_the_error_more_than_random_tests(cool):
    history, judging = plant(24, heat=(60, 70)), plant(200, seed=1)

    def error_with(tests):
        tests = tests[["heat", "flow", "feed", "grade"]].assign(time=plant(len(tests), seed=2)["time"])
        model = fitted(pd.concat([history, tests.assign(purity=purity(tests))]), **{"query.test": judging})
        return np.sqrt(np.mean((model.predict(judging)["purity"] - purity(judging)) ** 2))

    assert error_with(cool.suggest(4)) < np.median([error_with(plant(4, seed)) for seed in range(3, 6)])


@pytest.mark.parametrize("name", ["tests.csv", "tests.xlsx"])
def test_the_filled_table_is_read_back(cool, tmp_path, name):
    model = with_variable(cool, "heat", unit="bar", file_unit="barg")
    tests = model.suggest(6)
    write_table(tests.assign(purity=80.5 + np.arange(6)), tmp_path / name)
    loaded = load_measured([tmp_path / name], model.process)
    x = pd.DataFrame(loaded.rows.x, columns=model.process.inputs)
    assert x["heat"].tolist() == pytest.approx(tests["heat (bara)"].tolist())
    assert x["grade_B"].tolist() == (tests["grade"] == "=B").tolist()
    assert loaded.rows.y[:, 0].tolist() == (80.5 + np.arange(6)).tolist()


def test_constraints_and_limits_of_outputs_hold(broad):
    free = broad.predict(broad.suggest(8))["purity"]
    assert free.min() < 93
    for model in (
        with_problem(broad, constraints={"purity": {"at_least": 93}}),
        with_variable(broad, "purity", limits=(93, 100)),
    ):
        assert (model.predict(model.suggest(8))["purity"] >= 93).all()


def test_a_constraint_that_nothing_meets_is_named_but_a_limit_never_gives_way(broad):
    nearest = with_problem(broad, constraints={"purity": {"at_least": 99}}).suggest(3)
    assert nearest["purpose"].str.contains("expected to miss: purity no lower than 99").all()
    assert (purity(nearest) > 95).all()
    with pytest.raises(SimshotError, match="expects 0 to stay within the limits"):
        with_variable(broad, "purity", limits=(99, 100)).suggest(3)


def test_a_problem_draws_the_tests_to_its_answer(broad):
    def shortfall(tests):
        return (purity(tests.assign(heat=80, flow=1.5)) - purity(tests)).mean()

    model = with_problem(broad)
    assert shortfall(model.suggest(4, problem="best")) < 0.6 < 1.5 < shortfall(model.suggest(4))
    assert shortfall(model.suggest(4, plant(200, seed=1), "best")) < 0.6
    near = with_problem(broad, largest_move=0.1).suggest(4, problem="best")
    assert (abs(near["heat"] - plant(40)["heat"].iloc[-1]) <= 3).all()


def test_a_problem_with_a_sure_answer_still_gets_varied_tests(broad):
    model = with_problem(broad, largest_move=0.1)
    tests = model.suggest(6, problem="best")[["heat", "flow"]]
    assert pdist(tests / [6, 0.4], "chebyshev").min() > 0.12
    crowded = model.suggest(60, problem="best")
    assert len(crowded) == 60 and not crowded.duplicated(["heat", "flow"]).any()


def test_without_set_points_the_conditions_are_like_the_plants():
    table = plant(30).assign(
        flow=lambda rows: rows["heat"] / 30 + rows["flow"] / 20, pump=np.arange(30) // 3 % 2
    )
    tests = simshot.fit(table.drop(columns="time"), ["purity"], settings=QUICK).suggest(8)
    assert (abs(tests["flow"] - tests["heat"] / 30 - 0.1) < 0.15).all()
    assert tests["heat"].nunique() > 4 and set(tests["pump"]) == {0, 1}
    assert "No variable has the role manipulated" in tests.attrs["notes"][1]


def test_listed_rows_keep_their_identity_and_their_results_are_never_read(cool):
    listed = (
        plant(60, seed=1, heat=(60, 100))
        .assign(sample=[f"S-{n}" for n in range(60)])
        .set_axis(range(100, 160))
    )
    listed.loc[105, "feed"] = np.nan
    tests = cool.suggest(5, among=listed)
    assert tests[["sample", "heat", "grade"]].equals(listed.loc[tests.index, ["sample", "heat", "grade"]])
    assert pd.to_datetime(tests["time"]).tolist() == listed.loc[tests.index, "time"].tolist()
    assert tests["heat"].between(70, 90).all() and tests["purity"].isna().all()
    unreadable = listed.drop(columns="purity").assign(**{"purity": "1,234"})
    for other in (listed.drop(columns="purity"), unreadable):
        assert cool.suggest(5, among=other).equals(tests)


def test_rows_that_were_measured_are_not_chosen_again(broad):
    listed = pd.concat([plant(40), plant(3, seed=1, heat=(74, 76))], ignore_index=True)
    assert sorted(broad.suggest(3, among=listed).index) == [40, 41, 42]


def test_a_long_list_is_thinned(broad):
    listed = plant(1500, seed=1)
    tests = broad.suggest(3, among=listed)
    assert "Considered 1,000 of 1,500 rows" in tests.attrs["notes"][-1]
    assert tests["heat"].equals(listed.loc[tests.index, "heat"])


def test_a_dynamic_test_is_held_until_it_settles(tank_log):
    process, _, rows = tank_log
    log = pd.DataFrame({"time_s": rows.time, "pump_V": rows.x[:, 0], "level_V": rows.y[:, 0]})
    short = {"process": "tanks", "process.memory_rows": 16, "process.start_rows": 4, "model": "residual"}
    model = simshot.fit(log, settings=QUICK | short)
    tests = model.suggest(2)
    assert "hold for 2.13 min" in tests.attrs["tests"][0] and tests["time_s"].min() > rows.time.max()
    tests.loc[tests["purpose"] != "", "level_V (V)"] = [3.0, 5.0]
    back = load_measured([tests], process).rows
    assert len(back.runs) == 2 and np.flatnonzero(np.isfinite(back.targets)).tolist() == [31, 63]

    planned = log.assign(time_s=log["time_s"] + 5000, level_V=np.nan)
    moments = model.suggest(4, among=planned)
    assert moments["time_s"].equals(planned.loc[moments.index, "time_s"]) and moments.index.is_unique


def test_a_process_that_never_settles_has_only_moments_to_sample():
    class Filling(simshot.Simulator):
        inputs, results = ("feed",), ("level",)

        def transient(self, inputs, time, parameters, start):
            return {"level": np.cumsum(inputs["feed"], axis=1)}

    feed = np.random.default_rng(0).uniform(-1, 1, 20).repeat(4)
    log = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=80, freq="min"), "feed": feed})
    dynamic = {"process.kind": "dynamic", "process.step_s": 60, "process.memory_rows": 6}
    measured = log.assign(level=1.1 * feed.cumsum())
    model = simshot.fit(measured, ["level"], Filling(), settings=QUICK | dynamic | {"model": "trees"})
    with pytest.raises(SimshotError, match="never settles"):
        model.suggest(2)
    assert len(model.suggest(2, among=log)) == 2

    plain = simshot.fit(
        measured, ["level"], settings=QUICK | dynamic | {"process.file.timezone": "Asia/Tokyo"}
    )
    back = load_measured([plain.suggest(2).assign(level=np.arange(24.0))], plain.process)
    assert back.dated and back.rows.time.min() > plain.rows.time.max() and len(back.rows.runs) == 2


def test_a_curve_gets_conditions_and_sampling_times():
    def curves(heats, name):
        table = pd.MultiIndex.from_product(
            [heats, np.arange(1, 9) * 15.0], names=["heat", "time_min"]
        ).to_frame(False)
        made = 10 * -np.expm1(-table["time_min"] * table["heat"] / 3000)
        return table.assign(run=name + table["heat"].astype(str), made=made)

    heat = {key: value for key, value in SET_POINTS.items() if "flow" not in key}
    model = simshot.fit(curves([60, 62, 64, 66, 68], "old"), ["made"], settings=QUICK | heat)
    tests = model.suggest(2)
    assert tests["heat"].max() > 80 and tests["time_min"].between(1, 120).all()
    back = load_measured([tests.assign(made=1.0)], model.process).rows
    assert [len(set(back.time[run])) for run in back.runs] == [5, 5]
    assert back.time.tolist() == (60 * tests["time_min"]).tolist()
    assert model.suggest(1, among=curves([63, 85], "new"))["run"].tolist() == ["new85"] * 8


def test_the_command_writes_a_safe_table_and_says_why(cool, tmp_path, capsys):
    cool.save(tmp_path / "model")
    listed, output = tmp_path / "listed.csv", tmp_path / "tests.csv"
    plant(20, seed=1).assign(sample="@cmd").to_csv(listed, index=False, sep=";", decimal=",")
    command = ["suggest", str(tmp_path / "model"), "--count", "3", "--among", str(listed), "--output"]
    assert main([*command, str(output)]) == 0
    assert capsys.readouterr().out.count("Shows purity") == 3
    assert pd.read_csv(output)["sample"].tolist() == ["'@cmd"] * 3
    before = listed.read_bytes()
    assert main([*command, str(listed)]) == 1 and listed.read_bytes() == before
    output.write_text("filled in")
    assert main([*command, str(output)]) == 1 and output.read_text() == "filled in"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "from 1 to 100"),
        ({"count": 2.5}, "whole number"),
        ({"count": 2, "problem": "bets"}, "Did you mean 'best'"),
        ({"count": 2, "among": ["a.csv", "b.csv"]}, "one DataFrame or path"),
        ({"count": 5, "among": plant(3)}, "only 3"),
        ({"count": 2, "among": plant(9).drop(columns="flow")}, "no column 'flow'"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(broad, arguments, message):
    with pytest.raises(SimshotError, match=message):
        with_problem(broad).suggest(**arguments)
