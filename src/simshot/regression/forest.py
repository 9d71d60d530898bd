"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from simshot.data.rows import Array
from simshot.regression.estimate import Estimate, products

TREES = 40
MOST_LEAVES = 512  # bounds a model's size when labels are many
MOST_LABELS = 4000  # of each tree: with more labels, each draws its own
NOISE_SHARE = 0.1  # of the target's variance: trees agree at a label, but the next measurement there will not


@dataclass(frozen=True)
class Forest:
    """The nodes of all the trees, in one list. A leaf is its own child."""

    roots: Array
    feature: Array
    threshold: Array
    children: Array  # (nodes, 2)
    value: Array
    depth: int
    noise: float

    @classmethod
    def fit(cls, features: Array, y: Array, seed: int) -> Self:
        if not (labelled := np.isfinite(y)).any():
            raise FloatingPointError("no label of an output is left to learn from")
        scale = y[labelled].std() or 1.0  # scikit-learn takes a tiny variance for none
        trees = _grown(features[labelled], y[labelled] / scale, seed)
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> Array:
            return np.concatenate([getattr(tree, name) for tree in trees])

        children = np.column_stack([joined("children_left"), joined("children_right")])
        children = np.where(
            children < 0, np.arange(sum(sizes))[:, None], children + roots.repeat(sizes)[:, None]
        )
        return cls(
            roots=roots,
            feature=np.maximum(joined("feature"), 0),
            threshold=joined("threshold"),
            children=children,
            value=scale * joined("value").ravel(),
            depth=max(tree.max_depth for tree in trees),
            noise=NOISE_SHARE * y[labelled].var(),
        )

    def estimate(self, features: Array, index: Array, joint: bool) -> Estimate:
        features = features[index].astype(np.float32)  # as the thresholds were chosen
        nodes = np.broadcast_to(self.roots, (len(features), len(self.roots)))
        row_starts = features.shape[1] * np.arange(len(features))[:, None]
        for _ in range(self.depth):
            right = features.take(row_starts + self.feature.take(nodes)) > self.threshold.take(nodes)
            nodes = self.children.take(2 * nodes + right)
        values = self.value[nodes]
        mean = values.mean(axis=1)
        spread = products((values - mean[:, None]) / np.sqrt(len(self.roots)), joint)
        return Estimate(mean, spread, np.full(len(mean), self.noise))


def _grown(features: Array, y: Array, seed: int) -> list[Any]:
    """The trees of `ExtraTreesRegressor`, which takes longer to set each one up than to grow it."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    x = features.astype(np.float32)
    if not np.isfinite(x).all():
        raise FloatingPointError("an input is too large for the trees")
    random, trees, count = np.random.RandomState(seed % 2**32), [], min(len(y), MOST_LABELS)
    grower = ExtraTreeRegressor(min_samples_leaf=count // MOST_LEAVES + 1, random_state=random)
    with config_context(skip_parameter_validation=True):
        for own_seed in random.randint(np.iinfo(np.int32).max, size=TREES):
            random.seed(own_seed)
            own = slice(None) if count == len(y) else random.permutation(len(y))[:count]
            trees.append(grower.fit(x[own], y[own], check_input=False).tree_)
    return trees
