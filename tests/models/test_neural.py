from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from simshot import SimshotError
from simshot.data.rows import Rows
from simshot.models.neural.finetuned import FineTuned
from simshot.models.neural.scratch import Scratch
from simshot.models.neural.windows import windows


@pytest.mark.parametrize("optimiser", ["adam", "rmsprop", "sgd"])
@pytest.mark.parametrize(
    ("freeze", "frozen"),
    [(["layers.0"], "layers.0."), (["layers"], "layers."), (["*.weight_hh*"], "weight_hh")],
)
def test_frozen_tensors_are_bit_identical_after_fine_tuning_with_l2(
    context, tank_log, choice, training, optimiser, freeze, frozen
):
    candidate = FineTuned(context, freeze=freeze, freezings={}, **training | {"iterations": 10})
    tuned = candidate.fit(tank_log[2], choice | {"l2": 0.1, "optimiser": optimiser, "learning_rate": 0.003})
    for name, before in context.pretrained.weights.items():
        assert (tuned.weights[name].tobytes() == before.tobytes()) == (frozen in name), name


@pytest.mark.parametrize(("freeze", "message"), [(["layers.7"], "layers.7"), (["layers", "head"], "whole")])
def test_freezing_nothing_or_everything_by_name_is_an_error(
    context, tank_log, choice, training, freeze, message
):
    with pytest.raises(SimshotError, match=message):
        FineTuned(context, freeze=freeze, freezings={}, **training).fit(tank_log[2], choice)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=4))
def test_windows_stay_in_their_run_and_predict_each_row_once(tank_log, lengths):
    process, run = tank_log[0], np.repeat(np.arange(len(lengths)), lengths)
    index, predicts = windows(process, Rows.of(process, np.zeros((len(run), 1)), run=run))
    assert (run[index] == run[index[:, :1]]).all()
    assert sorted(index[predicts]) == list(range(len(run)))


def test_validation_labels_never_fit_the_weights(context, tank_log, choice, training):
    rows, late = tank_log[2], np.arange(240) > 160
    train, validation = rows.keeping_labels(~late), rows.keeping_labels(late)
    candidate = Scratch(context, **training | {"iterations": 20})
    judged = candidate.learner(train, replace(validation, y=validation.y + 50), choice).learn("cpu")
    assert_array_equal(judged.predict(rows), candidate.fit(train, choice).predict(rows))


def test_the_validation_loss_is_half_the_mean_squared_scaled_error_of_the_labels(
    context, tank_log, choice, training
):
    rows = tank_log[2]
    learner = Scratch(context, **training).learner(rows, rows, choice)
    model = learner.learn("cpu")
    mse = np.nanmean((model.predict(rows) - rows.targets) ** 2)
    assert_allclose(learner.errors[-1], mse, rtol=1e-4)
    assert_allclose(learner.curve[-1][1], mse / (np.nanmax(rows.y) - np.nanmin(rows.y)) ** 2 / 2, rtol=1e-4)


def test_one_row_an_iteration(context, tank_log, choice, training):
    learner = Scratch(context, **training | {"batch_rows": 1}).learner(tank_log[2], None, choice)
    assert all(learner._batch()[2].sum() == 1 for _ in range(20))


def test_an_ignored_input_is_not_read(context, tank_log, choice, training):
    rows = tank_log[2]
    model = Scratch(context, ignore=["pump_V"], **training | {"iterations": 10}).fit(rows, choice)
    assert_array_equal(model.predict(replace(rows, x=rows.x * 3)), model.predict(rows))


def test_a_trial_that_falls_behind_is_pruned(context, tank_log, choice, training):
    rows = tank_log[2]
    outcome = Scratch(context, **training).attempt(rows, rows, choice, par={20: 1e-12})
    assert outcome.pruned and outcome.curve[-1][0] == 20


def test_anchored_l2_holds_weights_near_the_pretrained_ones(context, tank_log, choice, training):
    def moved(anchored):
        candidate = FineTuned(context, freeze=[], freezings={}, anchored=anchored, **training)
        tuned = candidate.fit(tank_log[2], choice | {"l2": 5.0, "learning_rate": 0.003})
        return max(
            np.abs(tuned.weights[name] - old).max() for name, old in context.pretrained.weights.items()
        )

    assert moved(anchored=True) < 0.2 * moved(anchored=False)


def test_a_lesson_makes_a_few_labels_go_further(context, tank_log, choice, training):
    rows, early = tank_log[2], np.arange(240) < 60

    def later_error(lesson):
        candidate = FineTuned(context, freeze=[], freezings={}, rescale=True, lesson=lesson, **training)
        model = candidate.fit(rows[early], choice | {"learning_rate": 0.001, "iterations": 10})
        return np.sqrt(np.nanmean((model.predict(rows) - rows.y)[~early] ** 2))

    assert later_error(400) < 0.5 * later_error(0)


def test_a_lesson_leaves_what_the_user_froze(context, tank_log, choice, training):
    candidate = FineTuned(context, freeze=["layers"], freezings={}, lesson=20, **training)
    tuned = candidate.fit(tank_log[2], choice | {"iterations": 0})
    for name, before in context.pretrained.weights.items():
        assert np.array_equal(tuned.weights[name], before) == name.startswith("layers"), name


def test_a_network_still_knows_how_its_run_began_after_many_windows(context, tank_log):
    rows = tank_log[2]
    other = replace(rows, given=rows.given + 1)
    assert context.pretrained.predict(rows)[-1] != context.pretrained.predict(other)[-1]


def test_a_wild_start_counts_later_only_as_one_just_beyond_the_known_range(context, tank_log):
    rows, network = tank_log[2], context.pretrained
    edge, wild = (
        replace(rows, given=0 * rows.given + level)
        for level in (network.y_range[1] + network.y_span / 4, 9999)
    )
    assert_allclose(network.predict(wild)[100:], network.predict(edge)[100:], rtol=1e-5)
