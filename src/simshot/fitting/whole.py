"""Every step of a fit, one after another."""

from collections.abc import Sequence
from dataclasses import replace

from simshot.adapters.base import failure_notes
from simshot.data.load import Source
from simshot.fitting.candidates import build_candidates
from simshot.fitting.evaluation import evaluate
from simshot.fitting.pretraining import pretrain
from simshot.fitting.query import input_ranges, make_query
from simshot.fitting.refit import Trained
from simshot.fitting.results import Results
from simshot.fitting.selection import select
from simshot.fitting.setup import Setup
from simshot.fitting.stand_in import support_and_emulator
from simshot.fitting.table import Table
from simshot.fitting.tuning import tune
from simshot.predictor.predictor import Predictor


def fit_all(
    setup: Setup, train: Sequence[Source], test: Sequence[Source] = (), table: Table | None = None
) -> tuple[Predictor, Results]:
    """`table` holds cases that were exported from an outside simulator."""
    query = make_query(setup.settings, train, test)
    setup.progress.say(*query.about["notes"])
    ranges = input_ranges(setup.settings, query.training)
    support, emulator = support_and_emulator(setup, query.training, ranges, table)
    setup = replace(setup, simulator=emulator or setup.simulator)
    pretrained = pretrain(setup, support)
    candidates = build_candidates(setup, query.training, support.about["bounds"], pretrained.network)
    studies = tune(setup, candidates, query.training)
    selection = select(setup, candidates, studies, query.training)
    setup.progress.say(*failure_notes(setup.simulator))
    return evaluate(setup, Trained(query, support, pretrained, studies, selection))
