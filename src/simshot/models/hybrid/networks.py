"""The networks that map conditions to coefficients."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from simshot.data.rows import Array

START_WEIGHT = 0.5  # small, so that the sigmoids start nearly straight and extrapolate gently
RIDGE = 1e-3


def forward(networks: Mapping[str, Tensor], log_conditions: Tensor) -> Tensor:
    """(points, coefficients) logarithms, so the coefficients themselves are always positive.

    There is one network for each coefficient, with one sigmoid hidden layer. They share no weight, but are
    computed as one: `reads` and `feeds` say which conditions and which output belong to each hidden unit.
    """
    return _hidden(networks, log_conditions) @ (networks["out"] * networks["feeds"]) + networks["level"]


def _hidden(networks: Mapping[str, Tensor], log_conditions: Tensor) -> Tensor:
    scaled = (log_conditions - networks["centre"]) / networks["scale"]
    return torch.sigmoid(torch.addmm(networks["bias"], scaled, networks["in"] * networks["reads"])) - 0.5


def start(
    log_conditions: Array, targets: Array, relevant: Array, sizes: list[int], seed: int
) -> dict[str, Tensor]:
    """Random hidden layers under output layers that fit `targets` (points, coefficients) by least squares.

    `relevant` (conditions, coefficients) says which conditions each network reads.
    """
    rng = np.random.default_rng(seed)
    owner = np.arange(len(sizes)).repeat(sizes)
    varies = np.ptp(log_conditions, axis=0) > 1e-9
    reads = relevant[:, owner] & varies[:, None]
    arrays = {
        "centre": log_conditions.mean(axis=0),
        "scale": np.where(varies, log_conditions.std(axis=0), 1.0),
        "reads": reads,
        "feeds": owner[:, None] == np.arange(len(sizes)),
        "in": rng.normal(0, START_WEIGHT / np.sqrt(len(reads)), reads.shape),
        "bias": rng.normal(0, START_WEIGHT, len(owner)),
    }
    networks = {name: torch.tensor(values, dtype=torch.float64) for name, values in arrays.items()}
    hidden = _hidden(networks, torch.tensor(log_conditions)).numpy()
    centred, out = hidden - hidden.mean(axis=0), np.zeros((len(owner), len(sizes)))
    for output, own in enumerate(arrays["feeds"].T):
        gram = centred[:, own].T @ centred[:, own] + RIDGE * np.eye(own.sum())
        out[own, output] = np.linalg.solve(gram, centred[:, own].T @ targets[:, output])
    return networks | {"out": torch.tensor(out), "level": torch.tensor((targets - hidden @ out).mean(axis=0))}
