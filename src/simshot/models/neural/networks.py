"""The architectures. Each maps (windows, length, features) to (windows, length, outputs), causally."""

import math

import torch
from torch import Tensor, nn

from simshot.errors import unknown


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
    """Puts earlier inputs beside the present ones, for a network with no state."""

    def __init__(self, memory: int) -> None:
        super().__init__()
        self.delays = sorted({0, memory // 16, memory // 8, memory // 4, memory // 2})

    def forward(self, x: Tensor) -> Tensor:
        place = torch.arange(x.shape[1], device=x.device)
        return torch.cat([x[:, (place - delay).clamp(min=0)] for delay in self.delays], dim=-1)


class Feedback(nn.Module):
    """NARX: runs a network one row at a time on its own last two predictions, never on measurements."""

    def __init__(self, network: nn.Module, outputs: int) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, x: Tensor) -> Tensor:
        history = [x.new_zeros(len(x), self.outputs)] * 2
        for row in x.unbind(1):
            history.append(self.network(torch.cat([row, *history[-2:]], dim=-1)))
        return torch.stack(history[2:], dim=1)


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
            delays = Delays(memory)
            first = inputs * len(delays.delays) + 2 * outputs * (architecture == "narx")
            sizes = [first, *[nodes] * (layers - 1)]
            body = [delays, *(nn.Sequential(nn.Linear(size, nodes), nn.Tanh()) for size in sizes)]
            if architecture == "narx":
                body, self.head = [delays], Feedback(nn.Sequential(*body[1:], self.head), outputs)
        else:
            raise unknown("architecture", architecture, ("lstm", "rnn", "fnn", "narx"))
        self.layers = nn.Sequential(*body)

    def forward(self, x: Tensor, skip: int = 0) -> Tensor:
        """`skip` says how many layers `x` has been through already."""
        for layer in list(self.layers)[skip:]:
            x = layer(x)
        return self.head(x)
