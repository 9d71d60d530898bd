"""Fitting a finished model's members once more, with no search, no pretraining and no folds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simshot.calibration.prior import Prior
from simshot.calibration.revision import revised_calibration, revised_fit
from simshot.data.rows import Rows
from simshot.fitting.settings import FitSettings
from simshot.models.amended import Amended, Correction
from simshot.models.base import BREAKDOWNS, Candidate, Context, Model
from simshot.models.few_inputs import FewInputs
from simshot.models.gaussian_process import GaussianProcess, Linear
from simshot.models.naive import Mean
from simshot.models.physics import Calibrated, SimulatorModel
from simshot.models.residual import Residual
from simshot.models.ridge import Ridge
from simshot.models.signs import fit_with_signs
from simshot.models.trees import Trees
from simshot.models.validated import ValidatedModel

# The candidates that are quick to fit, by the tags that a stored model knows them by.
QUICK: dict[str, type[Candidate]] = {
    "linear": Linear,
    "gaussian_process": GaussianProcess,
    "few_inputs": FewInputs,
    "trees": Trees,
    "ridge": Ridge,
    "mean": Mean,
    "calibrated": Calibrated,
    "residual": Residual,
}
# The parameters get as many steps as these rows pay for, so that an update is quick whatever the simulator.
SIMULATED_ROWS, MOST_STEPS = 10_000, 4
OPTIONS = ("logarithmic", "most_inputs")


def recipe(settings: FitSettings, members: list[str]) -> dict[str, Any]:
    """What a model must keep of its settings, to be updated without its project."""
    tags = {f"{kind.__module__}.{kind.__name__}": tag for tag, kind in QUICK.items()}
    entries = {name: settings.candidates[name] for name in members}
    quick = {
        name: {"tag": tags[entry["_target_"]]} | {key: entry[key] for key in OPTIONS if key in entry}
        for name, entry in entries.items()
        if entry["_target_"] in tags
    }
    return {"seed": settings.seed, "screening": settings.screening.model_dump(), "quick": quick}


def default_recipe() -> dict[str, Any]:
    """For a model that was stored without one."""
    logarithmic = {
        f"{tag}_log": {"tag": tag, "logarithmic": True} for tag in ("gaussian_process", "few_inputs")
    }
    return {"seed": 0, "screening": {}, "quick": {tag: {"tag": tag} for tag in QUICK} | logarithmic}


def relearn(
    members: Mapping[str, Model], quick: Mapping[str, Any], context: Context, rows: Rows, has_changed: bool
) -> dict[str, Model]:
    """A member that is not `quick`, or whose fit breaks down, is kept and corrected."""
    physics = {name: each.calibrated() for name, each in members.items() if name in quick}
    with suppress(*BREAKDOWNS):  # a member's own fit will say so again
        _recalibrate(
            {quick[name]["tag"]: each for name, each in physics.items() if each}, context, rows, has_changed
        )
    fitted = {}
    for name, old in members.items():
        with suppress(*BREAKDOWNS):
            if name in quick:
                options = dict(quick[name])
                new = fit_with_signs(QUICK[options.pop("tag")](context, **options), rows, {})
                fitted[name] = _with_errors_of(old, new, has_changed)
        if name not in fitted:
            kept = _kept(old)
            fitted[name] = Amended(kept.process, kept, Correction.fit(kept.process, rows, kept.predict(rows)))
    return fitted


def _kept(model: Model) -> Model:
    return model.inner if isinstance(model, Amended) else model


def _with_errors_of(old: Model, new: Model, has_changed: bool) -> Model:
    """A model that states no doubt of its own keeps what validation found."""
    if not isinstance(old := _kept(old), ValidatedModel):
        return new
    return replace(old, model=new, fold_models=[] if has_changed else old.fold_models)


def _recalibrate(before: dict[str, SimulatorModel], context: Context, rows: Rows, has_changed: bool) -> None:
    """From the members' calibrations `before`. The context remembers the new ones for the candidates."""
    if not (before and (simulator := context.simulator)):
        return
    prior, process = Prior.of(simulator.parameters), context.process
    points = {tag: prior.points(physics.parameters, 1)[0].clip(0, 1) for tag, physics in before.items()}
    steps = min(SIMULATED_ROWS // (len(rows) * (len(prior.names) + 1)), MOST_STEPS)
    old = points.get("calibrated", points.get("trees", points.get("residual")))
    assert old is not None
    fit = partial(revised_fit, simulator, process, rows, old, max(3 * steps, has_changed))
    new = context.remembered("least squares", rows, fit)
    if "residual" in points:
        # From its old parameters, the joint fit would take a change for one more discrepancy.
        start = np.clip(points["residual"] + has_changed * (new - old), 0, 1)
        context.remembered(
            "joint", rows, partial(revised_calibration, simulator, process, rows, start, steps)
        )
