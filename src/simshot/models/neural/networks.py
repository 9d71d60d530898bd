"""The architectures to train. Each maps (windows, length, features) to the outputs there, causally."""

import math
from typing import Self

import torch
from torch import Tensor, nn

from simshot.errors import unknown
from simshot.models.neural.model import NetworkModel
from simshot.models.neural.wiring import FED_BACK, delays, fed_back, with_delays


class Recurrent(nn.Module):
    def __init__(self, cell: type[nn.LSTM] | type[nn.RNN], inputs: int, nodes: int, memory: int) -> None:
        super().__init__()
        self.cell = cell(inputs, nodes, batch_first=True)
        if cell is nn.LSTM and memory > 2:
            # Start the nodes with time constants from one row up to the process's own. From the usual start
            # an LSTM forgets within a few rows, and is slow to learn otherwise.
            log_rows = torch.linspace(0, math.log(memory / 2), nodes)
            input_gate, forget_gate, *_ = self.cell.get_parameter("bias_ih_l0").data.chunk(4)
            input_gate -= log_rows
            forget_gate += log_rows

    def forward(self, x: Tensor) -> Tensor:
        return self.cell(x)[0]


class Delays(nn.Module):
    def __init__(self, memory: int) -> None:
        super().__init__()
        self.memory = memory

    def forward(self, x: Tensor) -> Tensor:
        return with_delays(torch, x, self.memory)


class Feedback(nn.Module):
    def __init__(self, network: nn.Module, outputs: int) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, x: Tensor) -> Tensor:
        return fed_back(torch, self.network, x, self.outputs)


class Network(nn.Module):
    """`layers.0`, `layers.1`, … and then `head`: the names by which parts are frozen."""

    def __init__(self, architecture: str, inputs: int, outputs: int, layers: int, nodes: int, memory: int):
        super().__init__()
        body: list[nn.Module]
        self.head: nn.Module = nn.Linear(nodes, outputs)
        if architecture in ("lstm", "rnn"):
            cell = nn.LSTM if architecture == "lstm" else nn.RNN
            body = [Recurrent(cell, size, nodes, memory) for size in [inputs, *[nodes] * (layers - 1)]]
        elif architecture in ("fnn", "narx"):
            first = inputs * len(delays(memory)) + FED_BACK * outputs * (architecture == "narx")
            sizes = [first, *[nodes] * (layers - 1)]
            body = [Delays(memory), *(nn.Sequential(nn.Linear(size, nodes), nn.Tanh()) for size in sizes)]
            if architecture == "narx":
                body, self.head = body[:1], Feedback(nn.Sequential(*body[1:], self.head), outputs)
        else:
            raise unknown("architecture", architecture, ("lstm", "rnn", "fnn", "narx"))
        self.layers = nn.Sequential(*body)

    @classmethod
    def of(cls, model: NetworkModel) -> Self:
        """With the model's weights, if it has any."""
        outputs = len(model.process.outputs)
        network = cls(inputs=model.feature_count, outputs=outputs, memory=model.memory, **model.shape)
        if model.weights:
            network.load_state_dict({name: torch.tensor(values) for name, values in model.weights.items()})
        return network

    def forward(self, x: Tensor, skip: int = 0) -> Tensor:
        """`skip` says how many layers `x` has been through already."""
        for layer in list(self.layers)[skip:]:
            x = layer(x)
        return self.head(x)
