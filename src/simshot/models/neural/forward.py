"""Running trained networks in NumPy, several of one shape at a time.

Importing torch takes longer than most predictions, and a served model need not install it.
"""

from collections.abc import Mapping

import numpy as np

from simshot.data.rows import Array
from simshot.models.neural.wiring import fed_back, with_delays


def matrices(architecture: str, weights: Mapping[str, Array]) -> list[Array]:
    """The layers of a `Network` and then its head, each as (outputs, inputs + 1) with the bias last."""
    parts = {name.rpartition(".")[0] for name in weights}
    ordered = sorted(
        parts, key=lambda part: (part == "head", [int(n) for n in part.split(".") if n.isdigit()])
    )
    return [
        _cell_matrix(architecture, weights, part)
        if part.endswith("cell")
        else np.column_stack([weights[f"{part}.weight"], weights[f"{part}.bias"]])
        for part in ordered
    ]


def _cell_matrix(architecture: str, weights: Mapping[str, Array], part: str) -> Array:
    """It reads its own state, then its inputs."""
    state, inputs, *biases = (
        weights[f"{part}.{n}_l0"] for n in ("weight_hh", "weight_ih", "bias_hh", "bias_ih")
    )
    matrix = np.column_stack([state, inputs, sum(biases)])
    if architecture == "rnn":
        return matrix
    admit, retain, content, emit = np.split(matrix, 4)
    return np.vstack([content, admit / 2, retain / 2, emit / 2])  # sigmoid(z) = (1 + tanh(z / 2)) / 2


def forward(architecture: str, layers: list[Array], x: Array, memory: int) -> Array:
    """(networks, windows, length, outputs) from (windows, length, features) and the stacked `matrices`."""
    *body, head = layers
    x = np.broadcast_to(x, (len(head), *x.shape))
    if architecture in ("lstm", "rnn"):
        x = x.transpose(2, 3, 0, 1)
        for matrix in body:
            x = _recurrent(matrix, x)
        return (head[..., :-1] @ x.swapaxes(1, 2) + head[..., -1:]).transpose(1, 3, 0, 2)

    def stateless(x: Array) -> Array:
        for matrix in body:
            x = np.tanh(_linear(matrix, x))
        return _linear(head, x)

    x = with_delays(np, x, memory)
    return fed_back(np, stateless, x, head.shape[1]) if architecture == "narx" else stateless(x)


def _linear(matrix: Array, x: Array) -> Array:
    rows = x.reshape(len(x), -1, x.shape[-1])
    return (rows @ matrix[..., :-1].mT + matrix[:, None, :, -1]).reshape(*x.shape[:-1], -1)


def _recurrent(matrix: Array, x: Array) -> Array:
    """Both it and `x` are (length, nodes, networks, windows), so that each gate lies in adjacent memory."""
    (length, inputs, *batch), (_, sums, columns) = x.shape, matrix.shape
    nodes = columns - inputs - 1
    read = np.empty((length + 1, columns, *batch), np.float32)
    read[0, :nodes], read[:-1, nodes:-1], read[:, -1] = 0, x, 1
    states, summed = read[1:, :nodes], np.empty((sums, *batch), np.float32)
    steps, by_network = zip(read[:-1].swapaxes(1, 2), states, strict=True), summed.swapaxes(0, 1)
    if sums == nodes:  # a plain recurrent layer has no gates
        for before, state in steps:
            np.matmul(matrix, before, out=by_network)
            np.tanh(summed, out=state)
        return states
    # Everything is done in place: for few windows, making arrays would take most of the time.
    (content, admit, retain, emit), gates = summed.reshape(4, nodes, *batch), summed[nodes:]
    cell, half = np.zeros_like(content), np.array(0.5, np.float32)
    for before, state in steps:
        np.matmul(matrix, before, out=by_network)
        np.tanh(summed, out=summed)
        gates *= half
        gates += half
        cell *= retain
        cell += np.multiply(content, admit, out=content)
        np.multiply(np.tanh(cell, out=content), emit, out=state)
    return states
