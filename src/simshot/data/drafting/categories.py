"""Telling a category, such as a grade or a catalyst, from other text."""

import re

import numpy as np

from simshot.data.drafting.series import Series
from simshot.data.reading.column import key
from simshot.data.reading.dates import kind_of
from simshot.data.reading.flags import flag_name
from simshot.runtime.words import count

MOST_LEVELS = 12
_REMARK = re.compile(r".*(comment|remark|note|description|message|bemerkung)s?")
_SAMPLING = re.compile(r"(sample|batch|lot|order|serial)(id|no|nr|number|name)?|analyst|(sampled|tested)by")
_VERDICT = re.compile(
    r"good|(not ?|n)?ok|pass(ed)?|fail(ed)?|(in)?valid|.*\bspec|error|warning|alarm|.*converged"
)


def why_no_category(text: Series) -> str:
    """Why a column of text makes no input, or ''."""
    name, counts = key(text.name), np.bincount(text.known.astype(int))
    if any(map(kind_of, text.levels[:MOST_LEVELS])):
        return "holds dates or times"
    if _REMARK.fullmatch(name) or np.median([len(level.split()) for level in text.levels]) > 4:
        return "holds remarks"
    if len(counts) > MOST_LEVELS or np.median(counts) < 2:
        return f"holds text with {count(len(counts), 'different value')}"
    if _SAMPLING.fullmatch(name) or _names_runs(text):
        return "only identifies a sample or a run"
    verdicts = [level for level in text.levels if _VERDICT.fullmatch(level.lower())]
    if flag_name(text.name)[1] or 2 * len(verdicts) >= len(text.levels):
        return "is a status"
    return ""


def _names_runs(text: Series) -> bool:
    """Whether no level occurs in two runs, so that a new run would bring a new one."""
    file = text.fullest_file
    return text.is_condition(file) and 3 < len(np.unique(file.timeline.run)) <= len(text.levels)
