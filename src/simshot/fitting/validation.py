"""Cross-validation of every candidate."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.fitting.answers import answers
from simshot.fitting.candidates import Entries
from simshot.fitting.present import Present
from simshot.models.base import BREAKDOWNS, Model
from simshot.models.belief import Belief
from simshot.models.loss import loss
from simshot.models.signs import fit_with_signs
from simshot.models.validated import ValidatedModel
from simshot.process import Process
from simshot.runtime.progress import Progress
from simshot.screening.screen import Screen, Screened

Fitted = TypeVar("Fitted", bound=Model, covariant=True)


@dataclass(frozen=True)
class Validated(Generic[Fitted]):
    """One candidate after cross-validation."""

    model: Fitted  # fitted on all the rows, and able to say how sure it is
    held_out: Array  # (rows, outputs) predictions by the model that did not see the row
    variance: Array  # (rows, outputs) the variance that it stated for them
    judged: Array  # (rows,) whose labels can judge it fairly

    def belief(self, rows: Array) -> Belief:
        """What it said of some held-out rows."""
        return Belief.of(self.held_out[rows], self.variance[rows])


@dataclass(frozen=True)
class Fit:
    model: Model
    mean: Array  # (held rows, outputs)
    variance: Array


@dataclass(frozen=True)
class Comparison:
    process: Process
    screened: Screened
    fold: Array
    results: dict[str, Validated]
    failures: dict[str, str]
    present: Present | None = None  # if the labels were brought to it

    @classmethod
    def run(
        cls,
        screen: Screen,
        entries: Entries,
        rows: Rows,
        fold: Array,
        workers: Executor,
        progress: Progress,
        screened: Screened | None = None,
    ) -> Self:
        """Repeat the screening and each candidate's whole `fit` in every fold, and on all the rows.

        Those may be given `screened`, if that has been done.
        """
        held = [fold == number for number in range(fold.max() + 1)]
        screened = screened or screen(rows)
        tasks = [workers.submit(_fit_screened, screened, entries, rows, np.zeros(len(rows), bool))]
        tasks += [workers.submit(fit_and_predict, screen, entries, rows, each) for each in held]
        final, *folds = [task.result() for task in progress.counted(tasks, len(tasks), "validate")]
        results, failures = {}, {}
        for name, entry in entries.items():
            fits = [each[name] for each in (final, *folds)]
            if reasons := [each for each in fits if isinstance(each, str)]:
                failures[name] = reasons[0]
            else:
                judged = _judged(screened, fold, entry.tuned_on)
                results[name] = _validated(
                    [each for each in fits if isinstance(each, Fit)], held, screened.rows, judged
                )
        return cls(screen.process, screened, fold, results, failures)

    @classmethod
    def at_present(
        cls,
        screen: Screen,
        entries: Entries,
        rows: Rows,
        fold: Array,
        workers: Executor,
        progress: Progress,
        screened: Screened,
    ) -> Self:
        """The same, and if the plant has changed, once more with the labels at their present level.

        The change is found once, from all the labels: a fold that hid it could not judge any model. The doubt
        of its size goes into the intervals.
        """
        first = cls.run(screen, entries, rows, fold, workers, progress, screened)
        models = [result.model for result in first.results.values()]
        present = Present.of(screen.process, first.screened.rows, screen.dated, models)
        if not present.notes:
            return first
        again = cls.run(screen, entries, present.applied_to(rows), fold, workers, progress)
        moved, placed = np.nan_to_num(present.adjustment), np.isfinite(present.adjustment).all(axis=1)
        results = {
            name: replace(result, held_out=result.held_out - moved, judged=result.judged & placed)
            for name, result in again.results.items()
        }
        return replace(again, screened=first.screened, results=results, present=present)

    @property
    def drift(self) -> dict[str, list[Any]]:
        """For `Selection.about`."""
        variance = self.present.variance if self.present else np.zeros(len(self.process.outputs))
        return {"drift": self.present.notes if self.present else [], "drift_variance": variance.tolist()}

    def labels(self, *names: str) -> Rows:
        """The rows, with only the labels that can judge all of these candidates."""
        return self.screened.rows.keeping_labels(
            np.all([self.results[name].judged for name in names], axis=0)
        )

    def loss(self, name: str) -> float:
        return loss(self.process, self.labels(name), self.results[name].held_out)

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


def fit_and_predict(screen: Screen, entries: Entries, rows: Rows, held: Array) -> dict[str, Fit | str]:
    """Fit each candidate without the `held` rows' labels and predict those, or say why it broke down."""
    return _fit_screened(screen(rows.keeping_labels(~held)), entries, rows, held)


def _fit_screened(screened: Screened, entries: Entries, rows: Rows, held: Array) -> dict[str, Fit | str]:
    is_fold = held.any()
    models: dict[str, Model] = {}
    fits: dict[str, Fit | str] = {}
    for name, entry in entries.items():
        try:
            choice = entry.fold_choice if is_fold else entry.choice
            models[name] = fit_with_signs(entry.candidate, screened.rows, choice)
            fits[name] = Fit(models[name], rows.y[held], rows.y[held])
        except BREAKDOWNS as error:
            fits[name] = str(error)
    return fits | _predicted(models, screened.blind, rows, held) if is_fold else fits


def _predicted(models: dict[str, Model], blind: Rows, rows: Rows, held: Array) -> dict[str, Fit | str]:
    needed = slice(np.flatnonzero(held)[-1] + 1)  # later rows cannot affect them
    told, held = replace(blind, y=rows.y)[needed], held[needed]
    return {
        name: found if isinstance(found, str) else Fit(models[name], found.mean[held], found.variance[held])
        for name, found in answers(models, told, held).items()
    }


def _judged(screened: Screened, fold: Array, tuned_on: Sequence[int]) -> Array:
    """Not the labels that tuned it, nor those of rows with an estimated input, if enough others are left."""
    judged, measured = fold >= 0, np.isfinite(screened.rows.targets)
    for unfair in (np.isin(np.arange(len(fold)), tuned_on), screened.estimated):
        if (3 * measured[judged & ~unfair].sum(axis=0) >= measured.sum(axis=0)).all():
            judged = judged & ~unfair
    return judged


def _validated(fits: list[Fit], held: list[Array], rows: Rows, judged: Array) -> Validated:
    (final, *folds), (held_out, variance) = fits, np.full((2, *rows.y.shape), np.nan)
    for fit, its_rows in zip(folds, held, strict=True):
        held_out[its_rows], variance[its_rows] = fit.mean, fit.variance
    if final.model.knows_its_error or final.model.reads_results:
        return Validated(final.model, held_out, variance, judged)
    labels = rows.keeping_labels(judged)
    model = ValidatedModel.of(final.model, [fit.model for fit in folds], labels, held_out)
    everywhere = model.about(held_out, []).variance
    for its_rows in held:  # a fold's errors must not say how much it counts in that fold's average
        others = ValidatedModel.of(final.model, [], labels.keeping_labels(~its_rows), held_out)
        variance[its_rows] = others.about(held_out[its_rows], []).variance
    return Validated(model, held_out, np.where(np.isnan(variance), everywhere, variance), judged)
