"""What each change of a plant did to a target, as a function of the inputs.

It may be an offset, plus more or less of a smooth function; or it may be shaped like a known effect, as when
one of a simulator's parameters has changed. These accounts are averaged by how well they explain the labels.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from simshot.data.rows import Array
from simshot.regression.gaussian import Learning
from simshot.regression.terms import Record

SIZE = 2.0  # the prior's standard deviation of a change, in spreads of the target
DEPENDENCES = np.array([0.0, 0.01, 0.03, 0.1, 0.3, 1.0])  # of the difference on the inputs, in the same unit
KNOWN_ODDS = 3.0  # that it is one of the known effects: an assumption


class Differences:
    """Of each change: the scaled target before it, less that after it."""

    def __init__(
        self, learning: Learning, record: Record, scaled: Array, shares: Array, effects: Array
    ) -> None:
        """`scaled` is (labels,), `shares` (labels, changes) and `effects` (rows, any)."""
        self.record, self.standardiser, own = record, learning.standardiser, learning.kernel
        self.terms = self.standardiser(record, learning.labelled)
        self.kernel = replace(
            own,
            trends=np.full_like(own.trends, 1 / len(own.trends)),
            stretches=np.full_like(own.stretches, 0.3 / len(own.stretches)),
            smooth=3.0,
            bend=1.0 * (record.base is not None),
            lasting_growth=1.0,
        )
        sizes = np.sqrt((effects[learning.labelled] ** 2).mean(axis=0))
        self.profiles = np.column_stack([np.ones(len(effects)), effects[:, sizes > 0] / sizes[sizes > 0]])
        profiles, shape = self.profiles[learning.labelled], self.kernel.lasting(self.terms, self.terms)
        unchanged, known = (factor := learning.factor(record)) @ factor.T, profiles.shape[1] - 1

        costs, variances, along, smooth = [], [], [], []
        for profile, dependence in np.ndindex(1 + known, len(DEPENDENCES)):
            curve, spread = profiles[:, profile], DEPENDENCES[dependence] ** 2
            changed = shares @ shares.T * (SIZE**2 * np.outer(curve, curve) + spread * shape)
            # The base may be of any period, so the present too may differ from it by a known effect.
            whole = cho_factor(unchanged + changed + SIZE**2 * profiles[:, 1:] @ profiles[:, 1:].T)
            weights, odds = cho_solve(whole, scaled), KNOWN_ODDS / known if profile else 1.0
            costs.append(scaled @ weights / 2 + np.log(np.diag(whole[0])).sum() - np.log(odds))
            variances.append(np.mean(np.diag(changed) - (changed * cho_solve(whole, changed)).sum(axis=0)))
            along.append(np.outer(np.eye(1 + known)[profile], SIZE**2 * (weights * curve) @ shares))
            smooth.append(spread * weights[:, None] * shares)
        chances = softmax(-np.array(costs))
        self.along, self.smooth = (np.tensordot(chances, each, 1) for each in (along, smooth))
        moves = ((profiles @ np.array(along) + shape @ np.array(smooth)) * shares).sum(axis=-1)
        self.variance = float(chances @ (variances + ((moves - chances @ moves) ** 2).mean(axis=1)))

    def at(self, index: Array) -> Array:
        """(index, changes)"""
        shape = self.kernel.lasting(self.standardiser(self.record, index), self.terms)
        return self.profiles[index] @ self.along + shape @ self.smooth
