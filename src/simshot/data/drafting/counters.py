"""Columns that only count: row and batch numbers, totalisers, hours run.

The swept variable of a sorted experiment rises with the rows too. It is told apart by its name or unit, or
else by explaining what the other inputs cannot.
"""

import re

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import fdtri

from simshot.data.drafting.series import Series
from simshot.data.reading.times import is_time_name
from simshot.data.reading.units import looks_like_unit, split_unit
from simshot.data.rows import Array

FEWEST_VALUES = 6  # fewer, in order, are the levels of a factor
_COUNTING = re.compile(
    r"^((row|case|sample|record|run|batch|lot) ?(id|no|nr|number|index)?|id|no|nr|number|index|column 1)$"
    r"|^unnamed|\b(id|counter|totali[sz]er|cum|cumulative|seq|sequence|serial|runtime|uptime|odometer)\b"
    r"|\b(run|running|operating) hours|hours (run|on)|^[fj]qi?r?\b"
)
_PHYSICAL = re.compile(
    r"temp|press|flow|feed|speed|rate\b|ratio\b|conc|level|dos[ei]|volt|current|power|load|freq|fraction"
    r"|valve|reflux|veloc|densit|visco|humid|moist|residence|\b(ph|rpm|mass|size)\b"
    r"|^[tp]( \d+)?$|^[tpfla][ict]c? \d"  # symbols such as T2, and tags such as TI101
)
_ADDS_UP = re.compile(r"(?i)h|hrs?|hours?|d|days?|kg|t|te|tonnes?|lbs?|[ns]?m[3³]|l|gal|bbl|[kmg]wh|[mg]j")


def counters(inputs: list[Series], targets: list[Series]) -> list[Series]:
    numeric = [column for column in inputs if not column.levels]
    named = [column for column in numeric if _is_named_counter(column)]
    rising = [column for column in numeric if column not in named and _keeps_pace(column)]
    suspects = [column for column in rising if not (_is_physical(column) or _is_factor(column))]
    others = [column for column in inputs if column not in named + rising]
    if len(suspects) < len(rising):  # all that rise are alike, so one cause accounts for the rest
        return named + suspects
    for suspect in sorted(suspects, key=_is_numbering):
        if not others or any(_explains(suspect, others, target) for target in targets):
            return named + [column for column in suspects if column is not suspect]
    return named + suspects


def _words(column: Series) -> str:
    """'BatchNo_2 (t)' is 'batch no 2'."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", split_unit(column.name)[0])).lower()


def _in_order(column: Series) -> tuple[Array, Array, Array]:
    """The values in its fullest file, and the row and the time of each."""
    file = column.fullest_file
    rows = np.flatnonzero(~np.isnan(column.parts[file]))
    return column.parts[file][rows], rows, file.timeline.time[rows]


def _is_numbering(column: Series) -> bool:
    """Whether the values are whole numbers that mostly follow on from each other."""
    values = np.unique(_in_order(column)[0])
    return bool(len(values) > 1 and (values % 1 == 0).all() and np.median(np.diff(values)) == 1)


def _is_named_counter(column: Series) -> bool:
    values = _in_order(column)[0]
    if len(values) < 3:
        return False
    if is_time_name(column.name):  # in a designed experiment it is a factor, whose values repeat
        return bool((np.diff(values) > 0).all())
    rises = (np.diff(values) >= 0).all()
    return bool(_COUNTING.search(_words(column)) and (rises or _keeps_pace(column)))


def _keeps_pace(column: Series) -> bool:
    """Whether it only rises, nearly in line with the rows or the time, or numbers rows that were shuffled."""
    values, rows, time = _in_order(column)
    count = len(np.unique(values))
    if count < FEWEST_VALUES:
        return False
    if (np.diff(values) >= 0).all():
        return any(np.ptp(pace) and np.corrcoef(values, pace)[0, 1] > 0.97 for pace in (rows, time))
    return count == len(values) == np.ptp(values) + 1 > 2 * FEWEST_VALUES and _is_numbering(column)


def _is_physical(column: Series) -> bool:
    """Whether its name or unit is that of a quantity which no meter adds up."""
    if column.tag.unit:
        return not _ADDS_UP.fullmatch(column.tag.unit)
    words, suffix = _words(column), column.name.partition("_")[2]
    if looks_like_unit(suffix) and not suffix.isdigit():  # as in T_K
        return not _ADDS_UP.fullmatch(suffix)
    return column.is_set_point or bool(_PHYSICAL.search(words) and not re.search(r"\btot(al)?\b", words))


def _is_factor(column: Series) -> bool:
    """Whether experiments were repeated at each value, or a whole run was made at it."""
    file, values = column.fullest_file, _in_order(column)[0]
    repeated = 2 * len(np.unique(values)) <= len(values) and (not file.time or column.is_condition(file))
    return repeated and not _is_numbering(column)


def _explains(suspect: Series, others: list[Series], target: Series) -> bool:
    """Whether a curve in the suspect adds to a linear model of the target from the other inputs.

    Any counter follows a plant's drift. So a numbering, or a column of a plant's log, must explain most of
    the target; in a table of experiments it need only be significant.
    """
    file = target.fullest_file
    x, y = suspect.beside(file), target.parts[file]
    rows = np.flatnonzero(~np.isnan(x + y))
    rows = rows[:: len(rows) // 2000 + 1]
    x, y = x[rows], y[rows]
    if len(np.unique(x)) < FEWEST_VALUES or not np.ptp(y):
        return False
    curve = legvander(2 * (x - x.min()) / np.ptp(x) - 1, int(np.clip(len(y) // 8, 2, 5)))
    rest = np.column_stack([_regressors(other, other.beside(file)[rows]) for other in others])
    if rest.shape[1] > len(y) / 3:  # so many would explain anything
        rest = rest[:, :0]
    before, freedom_before = _unexplained(y, np.column_stack([curve[:, 0], rest]))
    after, freedom = _unexplained(y, np.column_stack([curve, rest]))
    gain, added = before - after, max(freedom_before - freedom, 1)
    significant = gain / added > fdtri(added, freedom, 0.99) * after / freedom
    is_log = file.time is not None and not suspect.is_condition(file)
    return bool(significant and gain > (0.5 if is_log or _is_numbering(suspect) else 0.001))


def _regressors(column: Series, values: Array) -> Array:
    if column.levels:
        return values[:, None] == np.arange(len(column.levels))
    return np.nan_to_num((values - column.known.mean()) / (column.known.std() or 1))


def _unexplained(y: Array, regressors: Array) -> tuple[float, int]:
    """The share of the variance that least squares leaves, and its degrees of freedom."""
    weights, _, rank, _ = np.linalg.lstsq(regressors, y)
    return float(np.var(y - regressors @ weights) / np.var(y)), len(y) - int(rank)
