"""The semi-empirical points: the measured runs, extended to many more conditions."""

from functools import partial

import numpy as np

from simshot.data.rows import Array
from simshot.models.hybrid.estimation import Estimates
from simshot.models.hybrid.model import Correlated
from simshot.models.hybrid.runs import logs, take
from simshot.simulators.base import Named
from simshot.support.bounds import Bounds
from simshot.support.extension import Method, extend


def semi_empirical_points(
    model: Correlated, found: Estimates, method: Method, inputs: Named
) -> dict[str, Array]:
    """Conditions and coefficients of the runs and then of new `inputs`, which `generated` marks.

    The extension works on logarithms, where the correlations are nearly linear and nothing turns negative.
    """
    drawn = model.conditions(inputs)
    drawn = take(drawn, np.flatnonzero(np.isfinite(list(drawn.values())).all(axis=0)))
    extended = {}
    for name, columns in found.depends_on.items():
        measured = logs(found.coefficients, [name])
        approximate = partial(_correlation, model, found, name)
        values = extend(method, logs(drawn, columns), logs(found.conditions, columns), measured, approximate)
        extended[name] = np.exp(values[:, 0])
    runs, new = {**found.conditions, **found.coefficients}, drawn | extended
    points = {name: np.append(runs[name], values) for name, values in new.items()}
    return points | {"generated": np.arange(len(points[name])) >= len(found.runs.names)}


def draw(inputs: Named, bounds: Bounds, per_run: int, seed: int) -> dict[str, Array]:
    """A Latin hypercube in the logarithms of the inputs, over the runs' range where there are no bounds."""
    rng, drawn = np.random.default_rng(seed), {}
    for name, values in inputs.items():
        low, high = bounds.get(name, (values.min(), values.max()))
        low = max(low, values.min() / 4)  # a range may start at zero
        count = per_run * len(values)
        drawn[name] = low * (high / low) ** ((rng.permutation(count) + 0.5) / count)
    return drawn


def _correlation(model: Correlated, found: Estimates, name: str, points: Array) -> Array:
    """(points, 1) one coefficient's logarithm, from the logarithms of the conditions it depends on."""
    irrelevant = take(found.conditions, np.zeros(len(points), int))
    relevant = dict(zip(found.depends_on[name], np.exp(points.T), strict=True))
    return logs(model.correlate(irrelevant | relevant), [name])
