"""Fitting the champion again, with the rows that were held out to test it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simshot.errors import SimshotError
from simshot.fitting import split
from simshot.fitting.candidates import build_candidates, with_choices
from simshot.fitting.combining import AVERAGE
from simshot.fitting.pretraining import Pretrained
from simshot.fitting.query import Query, Training, screen_of
from simshot.fitting.selection import Selection, average_of, set_aside_notes
from simshot.fitting.setup import Setup
from simshot.fitting.support import Support
from simshot.fitting.validation import Comparison
from simshot.screening.screen import Screened


@dataclass(frozen=True)
class Trained:
    """What the earlier steps made."""

    query: Query
    support: Support
    pretrained: Pretrained
    studies: dict[str, Any]
    selection: Selection


def refit(setup: Setup, trained: Trained, screened: Screened) -> tuple[Selection, Training]:
    """`screened` are all the rows. Curves are few, so there every model is validated on them too."""
    query, selection = trained.query, trained.selection
    rows, needed = query.testing.rows, selection.about["members"]
    training = replace(query.training, rows=rows, fold=split.folds(setup.process, rows, query.about["folds"]))
    bounds, screen = trained.support.about["bounds"], screen_of(setup.settings, training)
    candidates = build_candidates(setup, training, bounds, trained.pretrained.network)
    wanted = selection.results if setup.process.traits.whole_runs else needed
    chosen = with_choices(setup, {n: candidates[n] for n in candidates if n in wanted}, trained.studies)
    place = np.flatnonzero(~query.testing.tested)  # of each training row, among all the rows
    entries = {
        name: replace(each, tuned_on=place[list(each.tuned_on)].tolist()) for name, each in chosen.items()
    }
    with setup.workers() as pool:
        comparison = Comparison.at_present(
            screen, entries, training.rows, training.fold, pool, setup.progress, screened
        )
    if not (fitted := {name: candidates[name] for name in needed if name in comparison.results}):
        raise SimshotError(
            f"{needed[0]} could not be fitted again with the held-out rows: "
            f"{comparison.failures[needed[0]]}. Check the latest rows for wild values."
        )
    if selection.about["champion"] == AVERAGE:
        comparison.results[AVERAGE] = average_of(comparison, fitted)
    set_aside = comparison.screened.set_aside
    setup.progress.say(
        *set_aside_notes([each for each in set_aside if each not in selection.about["set_aside"]]),
        *(note for note in comparison.drift["drift"] if note not in selection.about["drift"]),
    )
    return Selection(
        comparison.results, selection.about | {"set_aside": set_aside} | comparison.drift
    ), training
