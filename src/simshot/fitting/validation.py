"""Cross-validation of every candidate, and the choice among them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.fitting.candidates import Entries
from simshot.models.average import AverageModel, blend
from simshot.models.base import Model
from simshot.models.loss import loss, relative_errors
from simshot.process import Process
from simshot.runtime.progress import Progress

AVERAGE = "average"
MOST_MEMBERS = 3
SMALLEST_WEIGHT = 0.1


@dataclass(frozen=True)
class Validated:
    """One candidate after cross-validation."""

    model: Model  # fitted on all the rows
    fold_models: list[Model]  # each fitted without one fold's labels
    held_out: Array  # (rows, outputs) predictions by the model that did not see the row


@dataclass(frozen=True)
class Comparison:
    process: Process
    rows: Rows
    fold: Array
    results: dict[str, Validated]
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def run(
        cls,
        process: Process,
        entries: Entries,
        rows: Rows,
        fold: Array,
        workers: Executor,
        progress: Progress,
    ) -> Self:
        """Repeat each candidate's whole `fit` in every fold, and once more on all the rows."""
        judged = [fold == number for number in range(fold.max() + 1)]
        tasks = [
            workers.submit(fit_and_predict, entries, rows, held)
            for held in [np.zeros(len(rows), bool), *judged]
        ]
        final, *folds = [task.result() for task in progress.counted(tasks, len(tasks), "validate")]
        results, failures = {}, {}
        for name in entries:
            if reasons := [reason for fits in (final, *folds) if isinstance(reason := fits[name], str)]:
                failures[name] = reasons[0]
                continue
            models, predictions = zip(*(fits[name] for fits in (final, *folds)), strict=True)
            held_out = np.full(rows.y.shape, np.nan)
            for held, predicted in zip(judged, predictions[1:], strict=True):
                held_out[held] = predicted
            results[name] = Validated(models[0], list(models[1:]), held_out)
        return cls(process, rows, fold, results, failures)

    def loss(self, name: str) -> float:
        return loss(self.process, self.rows, self.results[name].held_out)

    def eligible(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that were fitted and give every output."""
        fitted = [
            n for n in names if n in self.results and np.isfinite(self.results[n].held_out).any(axis=0).all()
        ]
        if not fitted:
            reasons = "; ".join(
                f"{name}: {self.failures.get(name, 'it leaves an output blank')}" for name in names
            )
            raise SimshotError(f"No model could be fitted ({reasons}). Check the data, or try model=auto.")
        return fitted

    def average(self, names: Sequence[str]) -> Validated | None:
        """The weighted average of the best few. Each fold is judged with weights from the other folds."""
        predictions = [self.results[name].held_out for name in names]

        def weights_from(use: Array) -> Array:
            rows = self.rows.keeping_labels(use)
            return _weights(np.array([relative_errors(self.process, rows, each) for each in predictions]))

        weights = weights_from(self.fold >= 0)
        if weights.any(axis=1).sum() < 2:
            return None
        held_out = np.full(self.rows.y.shape, np.nan)
        for number in range(self.fold.max() + 1):
            held = self.fold == number
            held_out[held] = blend([each[held] for each in predictions], weights_from(~held))
        used = weights.sum(axis=1) > 0
        return self.averaged(
            [name for name, use in zip(names, used, strict=True) if use], weights[used], held_out
        )

    def averaged(self, names: Sequence[str], weights: Array, held_out: Array | None = None) -> Validated:
        parts = [self.results[name] for name in names]
        fits = zip(*([part.model, *part.fold_models] for part in parts), strict=True)
        models: list[Model] = [
            AverageModel(self.process, dict(zip(names, fit, strict=True)), weights) for fit in fits
        ]
        if held_out is None:
            held_out = blend([part.held_out for part in parts], weights)
        return Validated(models[0], models[1:], held_out)


def fit_and_predict(entries: Entries, rows: Rows, held: Array) -> dict[str, tuple[Model, Array] | str]:
    """Fit each candidate without the `held` rows' labels and predict those, or say why it broke down."""
    train, blind = rows.keeping_labels(~held), rows.keeping_labels(False)
    fits: dict[str, tuple[Model, Array] | str] = {}
    for name, (candidate, choice) in entries.items():
        try:
            model = candidate.fit(train, choice)
            fits[name] = model, model.predict(blind)[held] if held.any() else rows.y[held]
        except (FloatingPointError, np.linalg.LinAlgError) as error:
            fits[name] = str(error)
    return fits


def _weights(errors: Array) -> Array:
    """(candidates, outputs) weights that fall with the square of the mean squared error."""
    errors = np.where(np.isnan(errors), np.nanmean(errors, axis=1, keepdims=True), errors) + 1e-12
    rank = errors.argsort(axis=0, kind="stable").argsort(axis=0)
    weights = (errors.min(axis=0) / errors) ** 4 * (rank < MOST_MEMBERS)
    weights *= weights >= SMALLEST_WEIGHT * weights.sum(axis=0)
    return weights / weights.sum(axis=0)
