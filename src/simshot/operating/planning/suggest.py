"""The next tests: the batch that should teach the model most."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from simshot.data.load import Source
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError, unknown
from simshot.models.belief import Question
from simshot.operating.advice.settings import AdviceSettings, Problem
from simshot.operating.planning.aims import Aims
from simshot.operating.planning.choosing import choose
from simshot.operating.planning.doubts import doubts
from simshot.operating.planning.instructions import for_listed, for_new
from simshot.operating.planning.listed import Listed
from simshot.operating.planning.operating_range import OperatingRange
from simshot.operating.planning.options import Options, held
from simshot.operating.planning.purposes import Purposes
from simshot.operating.planning.requirements import Requirements
from simshot.operating.planning.sheet import scheduled, sheet
from simshot.predictor.predictor import Predictor

MOST_TESTS = 100
# A share of the range. A model that is sure where a problem's answer lies would only repeat a test there.
APART = 0.15


def suggest(
    predictor: Predictor, count: int, among: Source | None = None, problem: str | None = None
) -> pd.DataFrame:
    """A table of `count` tests to fill in, the most useful first. A curve or a hold takes several rows.

    `result.attrs["tests"]` says in words what each is and should teach, and `result.attrs["notes"]` what
    they should gain together and how to make them. Rows from a DataFrame `among` keep its index.
    """
    check_count(count)
    if predictor.rows is None:
        raise SimshotError("This model is from a release that did not keep its rows. Train it again.")
    process, settings = predictor.process, AdviceSettings.parse(predictor.advice, "advice")
    settings.check(process)
    problems = settings.resolved(process)
    goal = None if problem is None else _named(problem, problems)
    where = OperatingRange.of(predictor, goal.free if goal else settings.free)
    where = where.around_present(goal) if goal else where
    listed = None if among is None else Listed.read(predictor, among)
    options = _options(where, count, goal, listed)
    rules = Requirements.of(process, [goal] if goal else list(problems.values()), from_now=bool(goal))

    belief = predictor.belief(Question(options.rows, options.settled, joint=True))
    written, options = options.rows, replace(options, rows=predictor.filled(options.rows))
    values = np.hstack([options.rows.x, belief.mean])
    allowed = rules.allowed(values, options.last_samples, count)
    if listed and np.count_nonzero(allowed & listed.is_new) >= count:
        allowed &= listed.is_new
    if goal:
        aims = Aims.of_problem(predictor, goal, options, belief, rules)
    else:
        met = np.isfinite(values).all(axis=1) & (rules.shortfall(values) == 0)
        aims = Aims.everywhere(options, met, predictor.intervals.measured)
    by_output = doubts(process, where.rows, options, belief, aims)
    chosen = choose(list(by_output.values()), options, allowed, count, APART if goal else 0.0)

    words = Purposes(predictor, where, options, belief, rules, by_output)
    table = _table(predictor, where, listed, written[options.samples], chosen, words.of_tests(chosen))
    scope = f"where '{problem}' may have its answer" if goal else "over the operating range"
    table.attrs["notes"].insert(
        0, words.of_batch(chosen, "over these rows" if listed and not goal else scope)
    )
    return table


def check_count(count: int) -> None:
    if not isinstance(count, Integral) or not 1 <= count <= MOST_TESTS:
        raise SimshotError(
            f"The count must be a whole number from 1 to {MOST_TESTS}, not {count!r}. For more tests, "
            "update the model with one batch and then ask for the next."
        )


def _named(name: str, problems: dict[str, Problem]) -> Problem:
    if not problems:
        raise SimshotError("The model has no advice problem. Add one under `advice`, or leave out --problem.")
    if name not in problems:
        raise unknown("problem", name, problems)
    return problems[name]


def _options(where: OperatingRange, count: int, goal: Problem | None, listed: Listed | None) -> Options:
    """For a problem, the aims are the tests' own conditions, and then the present ones."""
    process = where.process
    if goal is None:
        return listed.options if listed else Options.within(where, count, where.rows.time.max())
    if listed and process.traits.has_memory:
        raise SimshotError(
            "A problem is about settled states, which a log's rows are not. Leave out --among or --problem."
        )
    time = goal.time * process.seconds_per_time_unit if goal.time else where.rows.time[-1]
    times = np.array([time if process.traits.time_is_input else 0.0])
    options = listed.options if listed else Options.within(where, count, times[0])
    assert where.present is not None
    answers = held(where, options.rows.x[options.last_samples], times)
    return options.aiming_at(answers.followed_by(held(where, where.present[None], times)))


def _table(
    predictor: Predictor,
    where: OperatingRange,
    listed: Listed | None,
    samples: Rows,
    chosen: list[list[int]],
    purposes: list[str],
) -> pd.DataFrame:
    process, taken = predictor.process, np.concatenate(chosen)
    test: Array = np.arange(len(chosen)).repeat(list(map(len, chosen)))
    if listed:
        identity = listed.identity.iloc[taken]
        table = sheet(process, identity, samples.x[taken], test, purposes).set_axis(listed.index[taken])
        steps, notes = for_listed(process, identity, test)
        notes += listed.notes
    else:
        table = sheet(process, *scheduled(predictor, samples[taken], test), purposes)
        steps, notes = for_new(where, samples[taken], test)
    table.attrs = {
        "tests": [f"{step} {why}" for step, why in zip(steps, purposes, strict=True)],
        "notes": notes,
    }
    return table
