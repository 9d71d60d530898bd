"""Networks are trained in torch and predict in NumPy, and the two must agree."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from simshot.data.rows import Rows
from simshot.models.base import beliefs
from simshot.models.belief import Question
from simshot.models.neural.forward import forward, matrices
from simshot.models.neural.networks import Network
from simshot.models.neural.scratch import ARCHITECTURES, Scratch
from simshot.predictor import storage
from simshot.predictor.needs import needed_libraries


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=20)
@given(
    sizes=st.tuples(*[st.integers(1, 5)] * 6),
    layers=st.sampled_from([1, 2, 12]),
    memory=st.sampled_from([0, 3, 32]),
)
def test_stacked_networks_give_what_each_gives_in_torch(architecture, sizes, layers, memory):
    count, windows, length, inputs, outputs, nodes = sizes
    torch.manual_seed(0)
    networks = [Network(architecture, inputs, outputs, layers, nodes, memory) for _ in range(count)]
    x = 3 * torch.randn(windows, 4 * length - 3, inputs)
    # A stored model keeps its weights in another order than torch does.
    weights = [{name: each.numpy() for name, each in sorted(n.state_dict().items())} for n in networks]
    stacked = [np.array(each) for each in zip(*(matrices(architecture, w) for w in weights), strict=True)]
    expected = [network(x).detach().numpy() for network in networks]
    assert_allclose(forward(architecture, stacked, x.numpy(), memory), expected, atol=1e-5)


@pytest.mark.parametrize("change", ["weights", "x_range", "y_range", "warm_up", "shape"])
def test_networks_asked_together_answer_as_they_do_alone(context, tank_log, choice, training, change):
    rows, network = tank_log[2], context.pretrained
    others = {
        "weights": lambda: replace(network, weights={n: 0.9 * w for n, w in network.weights.items()}),
        "x_range": lambda: replace(network, x_range=2 * network.x_range),
        "y_range": lambda: replace(network, y_range=2 * network.y_range),
        "warm_up": lambda: replace(network, warm_up=1),
        "shape": lambda: Scratch(context, **training).fit(rows, choice | {"nodes": 3, "iterations": 1}),
    }
    models = [network, others[change]()]
    for model, belief in zip(models, beliefs(models, Question(rows)), strict=True):
        assert_allclose(belief.mean, model.predict(rows), rtol=1e-5)


def test_a_prediction_does_not_depend_on_the_number_of_threads(context, tank_log, choice, training):
    process, _, rows = tank_log
    model = Scratch(context, **training).fit(rows, choice | {"nodes": 48, "iterations": 1})
    long = Rows.of(process, np.tile(rows.x, (60, 1)), run=np.zeros(60 * len(rows), int))
    with threadpool_limits(2):
        on_two = model.predict(long)
    assert_array_equal(on_two, model.predict(long))


def test_a_stored_network_neither_lists_nor_imports_torch(context, tank_log, tmp_path):
    storage.save(context.pretrained, tmp_path / "model")
    code = (
        "import pathlib, pickle, sys; from simshot.predictor import storage;"
        "storage.load(pathlib.Path('model')).predict(pickle.load(sys.stdin.buffer));"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(tank_log[2]), cwd=tmp_path, check=True)
    assert not needed_libraries(tmp_path / "model")
