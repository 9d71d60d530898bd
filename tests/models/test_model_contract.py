"""What every candidate, and the model that it fits, must do."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simshot.data.rows import Rows
from simshot.models.average import AverageModel
from simshot.models.base import Context
from simshot.models.hybrid.candidates import Correlations, Hybrid
from simshot.models.linear import ForwardSelection, Ridge
from simshot.models.loss import loss
from simshot.models.neural.finetuned import FineTuned
from simshot.models.neural.scratch import Scratch
from simshot.models.physics import Calibrated, Untouched
from simshot.models.residual import GaussianProcess, Residual
from simshot.models.together import predict_together
from simshot.predictor import storage
from simshot.support.bounds import TIME
from simshot.support.design import design, simulate

PLAIN = {c.__name__: c for c in (Ridge, ForwardSelection, GaussianProcess, Untouched, Calibrated, Residual)}
CURVES = {"hybrid": Hybrid, "correlations": Correlations}
NAMES = [*PLAIN, "lstm", "rnn", "fnn", "narx", "fsl_lstm", "augmented", *CURVES]


@pytest.fixture(scope="module", params=NAMES)
def fitted(request, context, tank_log, shipped, choice, training):
    """A candidate, synthetic rows, its training part, and the model fitted to that."""
    name, rows = request.param, tank_log[2]
    if name in CURVES:
        process, simulator = shipped("chamomile")
        bounds = {n: process.variables[n].limits for n in process.inputs} | {TIME: (600, 20000)}
        rows, _ = simulate(simulator, process, design(process, bounds, 120, seed=0))
        candidate = CURVES[name](Context(process, 0, simulator, bounds))
    elif name in PLAIN:
        candidate = PLAIN[name](context)
    elif name in ("fsl_lstm", "augmented"):
        extra = 640 * (name == "augmented")
        candidate = FineTuned(context, freeze=[], freezings={}, rescale=True, extra_rows=extra, **training)
    else:
        candidate = Scratch(context, architecture=name, **training)
    train = rows.keeping_labels(np.arange(len(rows)) < 0.7 * len(rows))
    return candidate, rows, train, candidate.fit(train, choice)


def test_it_learns_more_than_the_mean(fitted):
    candidate, rows, train, model = fitted
    assert candidate.obstacle() is None
    predicted, unseen = model.predict(rows), rows.keeping_labels(~train.labelled)
    assert predicted.shape == rows.y.shape and np.isfinite(predicted).all()
    if type(candidate) is not Untouched:
        mean = np.broadcast_to(np.nanmean(train.y, axis=0), rows.y.shape)
        assert loss(model.process, unseen, predicted) < 0.8 * loss(model.process, unseen, mean)


def test_predictions_never_read_a_label(fitted):
    _, rows, _, model = fitted
    assert_array_equal(model.predict(replace(rows, y=rows.y * 0 - 99)), model.predict(rows))


def test_later_rows_do_not_change_earlier_predictions(fitted):
    _, rows, _, model = fitted
    assert_allclose(model.predict(rows[:53]), model.predict(rows)[:53], rtol=1e-5)


def test_runs_do_not_affect_each_other(fitted):
    _, rows, _, model = fitted
    together = model.predict(rows[:40].followed_by(rows))
    assert_allclose(together[40:], model.predict(rows), rtol=1e-5)


def test_a_worker_fits_the_same_model_again(fitted, choice):
    candidate, rows, train, model = fitted
    elsewhere = pickle.loads(pickle.dumps(replace(candidate, context=replace(candidate.context, memo={}))))
    returned = pickle.loads(pickle.dumps(elsewhere.fit(train, choice)))
    assert_array_equal(returned.predict(rows), model.predict(rows))


def test_it_predicts_the_same_in_company(fitted, choice):
    candidate, rows, _, model = fitted
    other = candidate.fit(rows, choice) if isinstance(candidate, Untouched) else model
    models = [model, AverageModel(model.process, {"a": other, "b": model}, np.array([[0.7], [0.3]]))]
    assert_allclose(predict_together(models, rows), [each.predict(rows) for each in models], rtol=1e-9)


def test_it_is_the_same_after_saving(fitted, tmp_path):
    _, rows, _, model = fitted
    storage.save(model, tmp_path)
    loaded = storage.load(tmp_path)
    assert_array_equal(loaded.predict(rows), model.predict(rows))
    assert loaded.findings() == model.findings()


def test_settling_is_holding_the_inputs(fitted):
    _, rows, _, model = fitted
    process, x = model.process, rows.x[100:101]
    if process.kind == "curve":
        held = Rows.of(process, x, time=[3600.0])
    else:
        held = Rows.of(process, x.repeat(160, axis=0))
    assert_allclose(model.settle(x, 3600.0)[0], model.predict(held)[-1], rtol=1e-3)
