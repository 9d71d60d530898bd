"""Whether a model is still good, by results that it has not learnt from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simshot.data.load import Source
from simshot.data.rows import Rows
from simshot.models.belief import Question
from simshot.operating.drift.cause import Cause, causes
from simshot.operating.drift.slips import unit_slips
from simshot.predictor.news import News, all_news, named_row
from simshot.predictor.prediction import MOST_NAMED, Prediction
from simshot.predictor.predictor import Predictor
from simshot.predictor.shift import PROMPT
from simshot.runtime.words import agreeing, count

CONFIRMED = "The plant has drifted from the model, and that is confirmed. Update it with these results."
UNCONFIRMED = (
    "The plant seems to have drifted from the model, but that is not yet confirmed. If you check after every "
    "result, such an alarm may be chance: wait for more results. Otherwise, update it with these."
)


@dataclass(frozen=True)
class OutputCheck:
    """In the output's unit, and without lone results. A figure is None where there is no new result."""

    results: int  # new ones
    bias: float | None = None  # measured less predicted
    rmse: float | None = None
    expected_rmse: float | None = None  # what the model states for the same rows
    coverage: float | None = None  # of the 90% interval
    drifted: bool = False
    confirmed: bool = False
    since: str | None = None
    offset: float = 0.0  # how far the plant now is above the model


@dataclass(frozen=True)
class Check:
    drifted: bool
    confirmed: bool  # whether that is no chance even if the model is checked after every result
    suspect: bool  # whether, short of a drift, the latest results hint at a drift
    conclusive: bool  # whether there were enough new results to tell, of every output that has any
    outputs: dict[str, OutputCheck]
    left_domain: dict[str, int]  # for an input, the rows that it most takes beyond the labels
    causes: list[Cause]  # changes of one calibrated parameter that would each explain the drift, best first
    notes: list[str]  # all of it in plain words, the verdict first

    def __repr__(self) -> str:
        return "\n".join(self.notes)


def check(predictor: Predictor, data: Source | Sequence[Source]) -> Check:
    is_several = isinstance(data, list | tuple) and len(data) > 1  # a request takes its rows from the first
    read = predictor.measured(data) if is_several else predictor.request(data)
    predictor.refuse_unfit(read.rows)
    found = check_rows(predictor, read.rows)
    return replace(found, notes=found.notes + read.notes)


def check_rows(predictor: Predictor, rows: Rows) -> Check:
    process = predictor.process
    belief = predictor.belief(Question(rows))
    prediction, news = predictor.prediction(rows, belief), all_news(predictor, rows, belief)
    outputs = {
        name: _summary(predictor, rows, prediction, each)
        for name, each in zip(process.outputs, news, strict=True)
    }
    if slips := unit_slips(predictor, rows):
        outputs = {
            name: replace(each, drifted=False, confirmed=False, since=None, offset=0.0)
            for name, each in outputs.items()
        }
        notes = ["These results cannot judge the model.", *slips]
        return Check(False, False, True, False, outputs, {}, [], notes)
    drifted, confirmed = any(each.drifted for each in news), any(each.is_confirmed for each in news)
    suspect = not drifted and any(each.is_suspect for each in news)
    counts = [each.observations for each in news if len(each.row)]
    conclusive = drifted or min(counts, default=0) >= PROMPT
    notes = _verdict(predictor, rows, news, conclusive)
    notes += [_figures(predictor, name, each) for name, each in outputs.items() if counts]
    explaining = []
    if drifted and (physics := predictor.model.calibrated()):
        explaining = causes(physics, predictor.filled(rows), news)
        notes.append(_explanation(explaining))
    notes += [note for each in news for note in _lone_results(predictor, rows, each)]
    names = prediction.coordinate_names(process)
    left = Counter(names[column] for column in prediction.at_fault[prediction.domain != "plant"].tolist())
    notes += prediction.departures(process)
    return Check(
        drifted, confirmed, suspect, conclusive, outputs, dict(left.most_common()), explaining, notes
    )


def _summary(predictor: Predictor, rows: Rows, prediction: Prediction, news: News) -> OutputCheck:
    if not (kept := ~news.is_lone).any():
        return OutputCheck(0)
    place = news.row[kept], news.output
    inside = (prediction.low[place] <= rows.y[place]) & (rows.y[place] <= prediction.high[place])
    return OutputCheck(
        results=int(kept.sum()),
        bias=float(news.error[kept].mean()),
        rmse=float(np.sqrt(np.mean(news.error[kept] ** 2))),
        expected_rmse=float(np.sqrt(np.mean(news.deviation[kept] ** 2))),
        coverage=float(inside.mean()),
        drifted=news.drifted,
        confirmed=news.is_confirmed,
        since=news.start(predictor, rows) if news.drifted else None,
        offset=news.offset()[0],
    )


def _verdict(predictor: Predictor, rows: Rows, news: list[News], conclusive: bool) -> list[str]:
    if drifting := [each.contradiction(predictor, rows) for each in news if each.drifted]:
        return [CONFIRMED if any(each.is_confirmed for each in news) else UNCONFIRMED, *drifting]
    if suspects := [predictor.process.outputs[each.output] for each in news if each.is_suspect]:
        return [f"No drift is shown, but the latest {' and '.join(suspects)} hints at one. Check again soon."]
    if conclusive:
        return ["The model is still good: the latest results show no drift."]
    unit = "runs" if predictor.process.traits.whole_runs else "results"
    fewest = min((each.observations for each in news if len(each.row)), default=0)
    verdict = f"Too few new results to tell: that takes {PROMPT} {unit}, and there are {fewest}."
    if not rows.labelled.any():
        return [f"{verdict} If the results are in another file, such as the laboratory's, name that too."]
    learnt = np.isfinite(rows.targets).any() and not fewest
    return [verdict + " Results that the model learnt from do not count." * bool(learnt)]


def _figures(predictor: Predictor, name: str, found: OutputCheck) -> str:
    if not found.results:
        return f"{predictor.process.label(name)}: no new result that counts."
    return (
        f"{predictor.process.label(name)}: {found.results:,} new. All of them together have a bias of "
        f"{found.bias:+.3g} and an RMSE of {found.rmse:.3g} where {found.expected_rmse:.3g} is "
        f"expected. The 90% interval held {found.coverage:.0%} of them."
    )


def _explanation(explaining: list[Cause]) -> str:
    if not explaining:
        return "No change in one calibrated parameter, within its range, would explain it."
    best, *others = explaining
    rivals = f" The results cannot tell that from: {'; '.join(map(str, others))}." if others else ""
    return f"A change of {best} would explain {best.explained:.0%} of the squared error.{rivals}"


def _lone_results(predictor: Predictor, rows: Rows, news: News) -> list[str]:
    name, lone = predictor.process.outputs[news.output], news.row[news.is_lone]
    notes = [
        f"{name} is {rows.y[row, news.output]:g} at {named_row(predictor, rows, row)}, "
        "far from the model and from the results beside it. It is in no figure: see if it was mistyped."
        for row in lone[-MOST_NAMED:]
    ]
    more = len(lone) - MOST_NAMED
    return notes + [f"So {agreeing(more, 'is', 'are')} {count(more, 'earlier result')}."] * (more > 0)
