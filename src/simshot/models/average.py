"""A weighted average of fitted models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simshot.data.rows import Array
from simshot.models.base import BayesianModel, Model
from simshot.models.belief import Belief, Question
from simshot.regression.estimate import Estimate, products


@dataclass(frozen=True)
class AverageModel(BayesianModel):
    members: dict[str, Model]
    weights: Array  # (members, outputs)

    def parts(self) -> list[Model]:
        return list(self.members.values())

    def believe(self, question: Question, parts: list[Belief]) -> Belief:
        return average(parts, self.weights)

    def findings(self) -> list[dict[str, Any]]:
        rows = [
            {"model": name, **dict(zip(self.process.outputs, weights.tolist(), strict=True))}
            for name, weights in zip(self.members, self.weights, strict=True)
        ]
        note = "From validation. In each row, a model also counts for less the less sure it is there."
        own = {"title": "Weights of the average", "note": note, "rows": rows}
        return [own, *first_findings(self.members)]


def first_findings(models: dict[str, Model]) -> list[dict[str, Any]]:
    """Each table once, from the first model that has it."""
    tables: dict[str, dict[str, Any]] = {}
    for name, model in models.items():
        for table in model.findings():
            tables.setdefault(table["title"], {"model": name} | table)
    return list(tables.values())


def average(beliefs: list[Belief], weights: Array) -> Belief:
    """`weights` is (beliefs, outputs)."""
    by_output = zip(*(belief.outputs for belief in beliefs), strict=True)
    return Belief([_mixture(each, column) for each, column in zip(by_output, weights.T, strict=True)])


def _mixture(estimates: tuple[Estimate, ...], weights: Array) -> Estimate:
    """Each row is averaged over the estimates that have a value there."""
    means, variances = np.array([[each.mean, each.variance] for each in estimates]).transpose(1, 0, 2)
    variances = np.fmax(variances, 1e-300)
    # Far from the labels, a model without physics doubts itself, and so gives way.
    shares = np.where(np.isfinite(means), weights[:, None] / np.sqrt(variances), 0)
    with np.errstate(invalid="ignore"):
        shares /= shares.sum(axis=0)
    mean = (shares * np.nan_to_num(means)).sum(axis=0)
    # The geometric mean of the variances: one member's ignorance must not drown what another knows.
    within = np.exp((shares * np.log(variances)).sum(axis=0))
    parts = [
        each.scaled(np.sqrt(share * within / own))
        for each, share, own in zip(estimates, shares, variances, strict=True)
    ]
    between = products((np.sqrt(shares) * np.nan_to_num(means - mean)).T, estimates[0].joint)
    lasting = between + sum(np.nan_to_num(each.lasting) for each in parts)
    return Estimate(mean, lasting, sum((np.nan_to_num(each.passing) for each in parts), 0 * mean))
