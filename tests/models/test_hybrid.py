import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from hydra.utils import instantiate

import simshot
from simshot.data.load import load_measured
from simshot.data.rows import Rows
from simshot.errors import SimshotError
from simshot.models.base import Context
from simshot.models.hybrid.candidates import Correlations, Hybrid
from simshot.models.loss import aad, loss
from simshot.predictor import storage
from simshot.process import Process
from simshot.simulators.loading import build_simulator

CONF = Path(__file__).resolve().parents[2] / "conf"
TRUTH = {"solubility": 0.004, "density_exponent": 5.0, "k": 0.008, "x0": 0.035, "hard_share": 0.6}


def configured(name):
    config = yaml.safe_load((CONF / "process" / f"{name}.yaml").read_text())
    simulator = build_simulator(yaml.safe_load((CONF / "simulator" / f"{name}.yaml").read_text()))
    context = Context(Process.parse(config["process"], "process"), simulator=simulator)
    if "query" not in config:
        return context
    return context, load_measured([instantiate(config["query"]["builtin"]).train], context.process).rows


def synthetic_curves(context, truth=TRUTH):
    """Nine noisy runs; the last lies among the others."""
    corners = [(t, p, flow) for t in (303, 313) for p in (110, 200) for flow in (3e-5, 7e-5)]
    x = np.repeat([*corners, (308, 150, 5e-5)], 9, axis=0)
    time, inputs = np.tile(np.linspace(0, 36000, 9), 9), dict(zip(context.process.inputs, x.T, strict=True))
    y = context.simulator.run(inputs, time, truth).values["extract_g"].T
    y = y * np.random.default_rng(0).normal(1, 0.015, y.shape)
    return Rows.of(context.process, x, y, time, np.arange(9).repeat(9))


def error(model, rows):
    return aad(rows.y[:, 0], model.predict(rows)[:, 0], rows.run)


@pytest.fixture(scope="module")
def curves():
    context = configured("chamomile")
    rows = synthetic_curves(context)
    return context, rows.keeping_labels(rows.run < 8), rows[rows.run == 8]


@pytest.fixture(scope="module")
def pepper():
    context, rows = configured("pepper")
    return context, rows, Hybrid(context).fit(rows, {})


@pytest.mark.parametrize("options", [{}, {"extension": "mst1"}, {"tuning_steps": 2}, {"refined": True}])
def test_it_predicts_an_unseen_run_from_curves_that_dip(curves, options):
    context, train, unseen = curves
    assert any((np.diff(train.y[run, 0]) < 0).any() for run in train.runs)
    assert error(Hybrid(context, **options).fit(train, {}), unseen) < 4


def test_it_recovers_what_curves_determine_and_names_what_they_do_not(curves):
    context, train, _ = curves
    model = Correlations(context).fit(train, {})
    for name in ("solubility", "density_exponent", "x0", "hard_share"):
        assert model.parameters[name] == pytest.approx(TRUTH[name], rel=0.1)
    runs, constants = (table["rows"] for table in model.findings())
    assert len(runs) == 8
    assert all("Km_m_s" in run["undetermined"] and "yr" not in run["undetermined"] for run in runs)
    assert runs[0]["yr"] == runs[1]["yr"]  # one temperature and pressure
    determined = {row["constant"]: row["determined by the data"] for row in constants}
    assert (determined["x0"], determined["sherwood"]) == ("yes", "no")


def test_tuning_brings_the_training_curves_closer(curves):
    context, train, _ = curves
    plain, tuned = (Hybrid(context, extension="mst0", tuning_steps=n).fit(train, {}) for n in (0, 3))
    assert error(tuned, train) < 0.9 * error(plain, train)


def test_refinements_follow_a_loading_that_grows_with_density(curves):
    rows = synthetic_curves(curves[0], TRUTH | {"x0_density_exponent": 2.0})
    classical, refined = (Correlations(curves[0], refined=flag).fit(rows, {}) for flag in (False, True))
    assert classical.parameters["x0_density_exponent"] == 0
    assert refined.parameters["x0_density_exponent"] == pytest.approx(2, abs=0.4)


def test_rows_without_labels_change_nothing(curves):
    context, train, unseen = curves
    models = [Hybrid(replace(context, memo={})).fit(rows, {}) for rows in (train, train[train.run < 8])]
    np.testing.assert_array_equal(*(model.predict(unseen) for model in models))


def test_a_fit_repeats_the_stopping_point_of_an_attempt(curves):
    context, train, unseen = curves
    candidate = Hybrid(context, search=True)
    choice = dict(zip(candidate.search_space(), (2, 3, 4), strict=True))
    outcome = candidate.attempt(train, unseen, choice, {})
    model = candidate.fit(train, choice | outcome.found)
    assert model.networks["feeds"].sum(axis=0).tolist() == [2, 3, 4]
    assert outcome.loss == min(value for _, value in outcome.curve)
    assert loss(context.process, unseen, model.predict(unseen)) == pytest.approx(outcome.loss)


def test_the_networks_are_searched_only_on_request():
    settings = {"process": "rosemary", "model.contenders": ["hybrid"], "search.trials": 2, "workers.count": 1}
    plain, searched = (
        simshot.fit(settings=settings | more).results for more in ({}, {"candidates.hybrid.search": True})
    )
    assert not plain["studies"]
    assert len(searched["studies"]["hybrid"]["trials"]) == 2


def test_tabulated_coefficients_and_densities_are_kept(pepper):
    context, rows, model = pepper
    points, table = model.semi_empirical(), dict(zip(context.process.outputs, rows.y.T, strict=True))
    new = points["generated"]
    assert new.sum() == 9 * 13
    for name in ("Km_m_s", "yr", "k", "rho"):
        np.testing.assert_allclose(points[name][~new], table[name], rtol=1e-3)
    assert (points["rho_m"] > points["rho"]).all()
    # The table's 656 kg/m³ is 6% below CoolProp's, and the densities beside it follow the table.
    nearby = model.settle(np.array([[323.1, 150.1, 2e-4]]), 60)[0]
    assert nearby[context.process.outputs.index("rho")] == pytest.approx(656, rel=0.005)
    assert "assumptions" in model.findings()[0]["note"]


def test_coefficients_stay_positive_far_from_the_data_and_impossible_rows_are_blank(pepper):
    predicted = pepper[2].settle(
        np.array([[400, 900, 1e-1], [280, 80, 1e-8], [313, 20, 1e-4], [313, 200, -1]]), 60
    )
    assert (predicted[:2] > 0).all()
    assert np.isnan(predicted[2:]).all()


def test_predicting_needs_no_lightning(pepper):
    code = (
        "import pickle, sys; model, rows = pickle.load(sys.stdin.buffer); model.predict(rows);"
        "sys.exit('pytorch_lightning' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps((pepper[2], pepper[1])), check=True)


def test_obstacles_are_known_before_any_data(curves, pepper):
    assert Hybrid(curves[0], tuning_steps=1).obstacle() is None
    assert Hybrid(configured("rosemary")[0]).obstacle() is None
    assert "measured curves" in Hybrid(pepper[0], tuning_steps=1).obstacle()
    assert "simulator" in Hybrid(replace(pepper[0], simulator=None)).obstacle()
    assert "u_m_s" in Hybrid(replace(curves[0], simulator=pepper[0].simulator)).obstacle()


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda rows: rows.keeping_labels(rows.run == 0), "lone run"),
        (lambda rows: replace(rows, x=rows.x * [1, 1, -1]), "negative flow"),
        (lambda rows: replace(rows, time=rows.time - 1), "run 0, a time is negative"),
        (lambda rows: replace(rows, y=rows.y * 0), "never rises"),
        (lambda rows: replace(rows, x=rows.x + np.outer(rows.time, [0, 0.01, 0])), "P_bar changes"),
    ],
)
def test_impossible_runs_are_refused_by_name(curves, spoil, named):
    with pytest.raises(SimshotError, match=named):
        Hybrid(curves[0]).fit(spoil(curves[1]), {})


def test_a_tabulated_zero_is_refused_and_a_blank_is_filled(pepper):
    context, rows, _ = pepper
    y = rows.y.copy()
    y[2, context.process.outputs.index("k")] = 0
    with pytest.raises(SimshotError, match="run 3, k is zero"):
        Correlations(context).fit(replace(rows, y=y), {})
    model = Correlations(context).fit(replace(rows, y=np.where(y == 0, np.nan, y)), {})
    assert model.findings()[0]["rows"][2]["undetermined"].startswith("k ")


def test_it_fits_the_real_curves(measured):
    context = configured("chamomile")
    rows = load_measured([measured / "chamomile" / "curves.csv"], context.process).rows
    runs = Correlations(context).fit(rows, {}).findings()[0]["rows"]
    assert np.mean([run["AAD of its own fit (%)"] for run in runs]) < 6


def test_a_saved_model_predicts_the_same(pepper, tmp_path):
    _, rows, model = pepper
    storage.save(model, tmp_path)
    np.testing.assert_array_equal(storage.load(tmp_path).predict(rows), model.predict(rows))


def test_a_row_is_predicted_the_same_whatever_surrounds_it(pepper):
    context, rows, model = pepper
    many = Rows.of(context.process, rows.x.repeat(3000, axis=0), time=rows.time.repeat(3000))
    np.testing.assert_allclose(model.predict(many), model.predict(rows).repeat(3000, axis=0))
    assert model.predict(rows[:0]).shape == (0, len(context.process.outputs))
