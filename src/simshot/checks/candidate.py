"""What every candidate, and the model that it fits, must do."""

import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simshot.checks.examples import Example, examples
from simshot.checks.promises import broken, refuse
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.models.average import AverageModel, average
from simshot.models.base import Candidate, Choice, Context, Model
from simshot.models.belief import Question
from simshot.predictor import storage

TRAINING_SHARE = 0.7
HELD_MEMORIES = 10


@dataclass(frozen=True)
class _Trial:
    candidate: Candidate
    choice: Choice
    rows: Rows
    train: Rows
    model: Model
    predicted: Array  # of `rows`


def check_candidate(
    build: Callable[[Context], Candidate], choice: Choice | None = None, on: Sequence[Example] | None = None
) -> None:
    """Fit a candidate to small synthetic processes, and raise a SimshotError that lists each broken promise.

    `build` is its class, or a function from a `Context`. `choice` gives its searched settings; by default
    each is the first of its options, or the low end of its range.
    """
    built = [(build(example.context), example.rows) for example in on or examples()]
    name = type(built[0][0]).__name__
    if all(candidate.obstacle() for candidate, _ in built):
        raise SimshotError(f"{name} suits none of the example processes: {built[0][0].obstacle()}.")
    faults = []
    for candidate, rows in built:
        if not candidate.obstacle():
            chosen = {key: _first(space) for key, space in candidate.search_space().items()} | dict(
                choice or {}
            )
            train = rows.keeping_labels(np.arange(len(rows)) < TRAINING_SHARE * len(rows))
            model = candidate.fit(train, chosen)
            trial = _Trial(candidate, chosen, rows, train, model, model.predict(rows))
            faults += [f"On a {model.process.kind} process: {fault}" for fault in broken(PROMISES, trial)]
    refuse(name, faults)


def _first(space: Any) -> Any:
    return space["low"] if isinstance(space, dict) else space[0] if isinstance(space, list | tuple) else space


def _close(found: Array, expected: Array, rtol: float = 1e-5) -> bool:
    return found.shape == expected.shape and np.allclose(found, expected, rtol, rtol * np.abs(expected).max())


def _predicts_every_row(trial: _Trial) -> bool:
    """`predict` gives a finite (rows, outputs) array."""
    return trial.predicted.shape == trial.rows.y.shape and bool(np.isfinite(trial.predicted).all())


def _reads_no_label(trial: _Trial) -> bool:
    """`predict` never reads a label."""
    if trial.model.reads_results:
        return True
    return np.array_equal(trial.model.predict(replace(trial.rows, y=trial.rows.y * 0 - 99)), trial.predicted)


def _is_causal(trial: _Trial) -> bool:
    """Later rows do not change earlier predictions."""
    early = slice(len(trial.rows) // 4 + 1)
    return _close(trial.model.predict(trial.rows[early]), trial.predicted[early])


def _keeps_runs_apart(trial: _Trial) -> bool:
    """Runs do not affect each other."""
    if trial.model.reads_results:
        return True
    before = trial.rows[: len(trial.rows) // 6]
    return _close(trial.model.predict(before.followed_by(trial.rows))[len(before) :], trial.predicted)


def _repeats_on_a_worker(trial: _Trial) -> bool:
    """It can be pickled, and the same rows, choice and seed give the same model."""
    fresh = replace(trial.candidate, context=replace(trial.candidate.context, memo={}))
    model = pickle.loads(pickle.dumps(fresh)).fit(trial.train, trial.choice)
    return np.array_equal(pickle.loads(pickle.dumps(model)).predict(trial.rows), trial.predicted)


def _is_the_same_in_company(trial: _Trial) -> bool:
    """Answering together with another model gives the same."""
    models = {"a": trial.candidate.fit(trial.rows, trial.choice), "b": trial.model}
    weights, question = np.ones((2, len(trial.model.process.outputs))), Question(trial.rows)
    apart = average([each.belief(question) for each in models.values()], weights)
    return _close(AverageModel(trial.model.process, models, weights).predict(trial.rows), apart.mean, 1e-6)


def _doubts_alike_jointly(trial: _Trial) -> bool:
    """Its joint covariance is a covariance, and has the variances that it states row by row."""
    rows = trial.rows[: len(trial.rows) // 2]
    alone, jointly = (trial.model.belief(Question(rows, joint=joint)) for joint in (False, True))
    values = [np.linalg.eigvalsh(each.lasting + np.diag(each.passing)) for each in jointly.outputs]
    return _close(jointly.variance, alone.variance, 1e-4) and all(v[0] >= -1e-6 * v[-1] for v in values)


def _can_be_saved(trial: _Trial) -> bool:
    """A saved model predicts the same."""
    with tempfile.TemporaryDirectory() as folder:
        storage.save(trial.model, Path(folder))
        loaded = storage.load(Path(folder))
        return np.array_equal(loaded.predict(trial.rows), trial.predicted) and (
            loaded.findings() == trial.model.findings()
        )


def _settles_as_it_predicts(trial: _Trial) -> bool:
    """`settle` gives what `predict` does when the inputs are held."""
    process, x = trial.model.process, trial.rows.x[[len(trial.rows) // 2]]
    time = np.median(trial.rows.time) if process.traits.time_is_input else 0.0
    count = HELD_MEMORIES * process.history_rows
    held = Rows.of(process, x.repeat(count, axis=0), time=time + np.arange(count) * (process.step_s or 0))
    return _close(trial.model.settle(x, float(time))[0], trial.model.predict(held)[-1], 1e-2)


PROMISES = (
    _predicts_every_row,
    _reads_no_label,
    _is_causal,
    _keeps_runs_apart,
    _repeats_on_a_worker,
    _is_the_same_in_company,
    _doubts_alike_jointly,
    _can_be_saved,
    _settles_as_it_predicts,
)
