"""Why a column is no input. Each rule gives its reasons by column."""

from itertools import permutations

import numpy as np

from simshot.data.drafting.categories import why_no_category
from simshot.data.drafting.copies import is_copy
from simshot.data.drafting.counters import counters
from simshot.data.drafting.series import Series
from simshot.data.inspect import Inspection
from simshot.runtime.words import count

Reasons = dict[Series, str]


def unfit(columns: list[Series], targets: list[Series], files: list[Inspection]) -> Reasons:
    """The reasons that hold for any kind of process."""
    reasons = {column: reason for column in columns if (reason := _unfit_alone(column))}

    def rest() -> list[Series]:
        return [column for column in columns if column not in reasons]

    reasons |= _not_in_every_file(rest(), files)
    reasons |= _about_the_samples(rest(), targets)
    copies = {c: f"is a copy of '{target.name}'" for c in rest() for target in targets if is_copy(c, target)}
    others = [column for column in rest() if column not in copies]
    counting = counters(others, targets)
    # Where nothing else could explain the target, as in made-up data with y = 2x, the likeness is the law.
    if len(counting) < len(others):
        reasons |= copies
    else:
        counting = counters(rest(), targets)
    return reasons | dict.fromkeys(counting, "only counts rows, time or a total")


def _unfit_alone(column: Series) -> str:
    tag, known = column.tag, column.known
    # A curve's conditions may stand on the first row of each run only.
    if not len(known) or (tag.read < tag.missing.total() and not any(map(column.is_condition, column.parts))):
        return f"is mostly empty ({count(min(tag.read, len(known)), 'value')})"
    if known.min() == known.max():
        return "is constant"
    return why_no_category(column) if column.levels else ""


def _not_in_every_file(inputs: list[Series], files: list[Inspection]) -> Reasons:
    """Files that share most inputs are stacked, so an input that one lacks would cost all its rows."""
    held = {file: {column for column in inputs if file in column.parts} for file in files}
    reasons: Reasons = {}
    for (file, own), (_, other) in permutations(held.items(), 2):
        if 2 * len(own & other) >= len(own | other):
            reasons |= {column: f"is not in {file.name}" for column in inputs if column in other - own}
    return reasons


def _about_the_samples(inputs: list[Series], targets: list[Series]) -> Reasons:
    """Text on a laboratory's own sheet, such as the method, is not to hand when predicting."""
    with_results = {file for target in targets for file in target.parts}
    with_numbers = {file for column in inputs if not column.levels for file in column.parts}
    sheets = with_results - with_numbers if with_numbers else set()
    texts = [column for column in inputs if column.levels and sheets.issuperset(column.parts)]
    return dict.fromkeys(texts, "is text that stands only beside the results")


def too_blank(inputs: list[Series], file: Inspection) -> Reasons:
    """Where a row needs every input, leave out the blankest until two rows in three are whole."""
    blanks = {c: np.isnan(c.parts[file]) for c in inputs if file in c.parts and not c.is_condition(file)}
    if not file.wide or not blanks:
        return {}
    fullest, *others = sorted(blanks, key=lambda column: blanks[column].sum())
    whole, reasons = ~blanks[fullest], {}
    enough = whole.sum() * 2 / 3
    for column in others:
        if (whole & ~blanks[column]).sum() >= enough:
            whole &= ~blanks[column]
        else:
            rows = count(blanks[column].sum(), "row")
            reasons[column] = f"is blank in {rows}, and would leave too few whole ones"
    return reasons
