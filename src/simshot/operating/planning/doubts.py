"""From the model's joint belief to what each sample could teach."""

import numpy as np
from scipy.spatial.distance import cdist

from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief
from simshot.operating.planning.aims import Aims
from simshot.operating.planning.choosing import Doubt
from simshot.operating.planning.options import Options
from simshot.process import Process

MISFIT = 0.5  # the share of the passing variance that is taken for a fault of the model
SHARED_IN_RUN = 0.5  # the share of the rest that the samples of one curve have in common
LEAST_NOISE = 1e-4  # of the variance: no measurement is exact
MOST_LABELS = 500


def doubts(process: Process, learnt: Rows, options: Options, belief: Belief, aims: Aims) -> dict[str, Doubt]:
    """For each output that matters."""
    samples, found = options.samples, {}
    misfit = _misfit(learnt[learnt.labelled].coordinates(process), options.rows.coordinates(process))
    same_test = options.test[:, None] == options.test
    noise_shape = (1 - MISFIT) * (SHARED_IN_RUN * same_test + (1 - SHARED_IN_RUN) * np.eye(len(samples)))
    for name, estimate, weights, from_now in zip(
        process.outputs, belief.outputs, aims.weights.T, aims.from_now, strict=True
    ):
        computed = np.isfinite(estimate.mean)
        if not (weights := weights * computed[options.aims]).any():
            continue
        lasting = np.nan_to_num(estimate.lasting) * np.outer(computed, computed)
        passing = np.nan_to_num(estimate.passing) * computed
        passing = np.maximum(passing, LEAST_NOISE * (np.diag(lasting) + passing)[computed].mean() or 1.0)
        sizes = np.sqrt(np.outer(passing, passing))
        lasting = lasting + MISFIT * sizes * misfit
        results = lasting[np.ix_(samples, samples)] + sizes[np.ix_(samples, samples)] * noise_shape
        with_aims, variance = lasting[np.ix_(samples, options.aims)], np.diag(lasting)[options.aims]
        if from_now:
            with_aims = with_aims - lasting[samples, -1:]
            variance = variance + lasting[-1, -1] - 2 * lasting[options.aims, -1]
        error = weights @ (variance + (1 - MISFIT) * passing[options.aims])
        found[name] = Doubt(results, with_aims * np.sqrt(weights / error))
    return found


def _misfit(labelled: Array, asked: Array) -> Array:
    """(asked, asked) what the labels leave open of a smooth fault whose variance is 1.

    As in advice, its correlation is exp(-d²/2) over d standard deviations (RMS over the inputs).
    """
    labelled = labelled[:: len(labelled) // MOST_LABELS + 1]
    spread = np.vstack([labelled, asked]).std(axis=0)
    varies = spread > 1e-9 * np.abs(asked).max(axis=0)
    labelled, asked = (x[:, varies] / spread[varies] for x in (labelled, asked))

    def correlation(a: Array, b: Array) -> Array:
        return np.exp(-cdist(a, b, "sqeuclidean") / (2 * max(varies.sum(), 1)))

    measured = correlation(labelled, labelled) + (1 - MISFIT) / MISFIT * np.eye(len(labelled))
    between = correlation(labelled, asked)
    return correlation(asked, asked) - between.T @ np.linalg.solve(measured, between)
