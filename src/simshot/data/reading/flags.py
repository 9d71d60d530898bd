"""Quality and status columns: which values the exporting system itself distrusts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import numpy as np

from simshot.data.reading.column import Column, key
from simshot.data.reading.units import stem
from simshot.data.rows import Array
from simshot.runtime.words import count

_SOUND = r"valid|validity|good|ok|converged|convergence|solved|success(?:ful)?"  # 1 means good
_FAULTY = r"invalid|questionable|bad|failed|errors?"  # 1 means bad
_QUALITY = r"qual(?:it\w+)?|qc|(?<=.)q"
_EITHER = r"status|flags?|state|result|(?:exit|return|ret)code"
_GOOD = re.compile(r"good|ok\b|valid|converged|solved|succe|complete|results? available|normal|optimal|pass")
_BAD = re.compile(
    r"bad|uncertain|questionable|invalid|fail|(?<!no )(?<!without )error|\bnot\b|\bno (?!error|warning)"
    r"|time ?out|(un|non-?)(converged|solved)|diverge|infeasible|suspect|shutdown"
)
_OF_A_TAG = re.compile(rf"({_QUALITY}|[./:]status)$")
_VERDICT = re.compile(r"pass|\bspec")
_SURE = {"good", "192", "ok", "converged", "solved", "success"}  # these make a flag, whatever its name
_WHOLE_ROW = ("", "data", "opc", "case", "run", "row", "solver", "simulation", "sample", "value")
_TRUTH = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
GOOD, BAD, UNKNOWN = range(3)


def is_status(cell: str) -> bool:
    """Whether a cell says that its value is missing."""
    return bool(
        _BAD.search(cell.lower()) or re.fullmatch(r"#\D.*|n/?a|nan|null|none|<?empty>?", cell.lower())
    )


@lru_cache(maxsize=4096)
def flag_name(name: str) -> tuple[str, str]:
    """'FT101 Quality' is ('ft101', 'quality'); a name that is no flag's is ('', '')."""
    found = re.fullmatch(rf"(.*?)(?:is)?({_SOUND}|{_FAULTY}|{_QUALITY}|{_EITHER})(?:code)?\d?", key(name))
    found = found or re.fullmatch(r"()(quality|status).+", key(name))
    return (found[1], found[2]) if found else ("", "")


def _folded(cell: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", cell.lower()))


def _of_codes(codes: Array, word: str, layout: str) -> Array | None:
    """Which numbers are bad, where their name or a standard says so. How common a code is says nothing."""
    if re.fullmatch(_SOUND, word) and codes.max() <= 2:
        return np.abs(codes) != 1
    if re.fullmatch(_FAULTY, word) and (layout != "wide" or set(codes) <= {0, 1}):
        return codes != 0
    if 192 in codes and not ((codes > 91) & (codes < 192)).any():  # OPC DA
        return (codes < 192) | (codes > 255)
    if codes.any() and (np.abs(codes[codes != 0]) >= 2**30).all():  # OPC UA
        return codes != 0
    if layout == "cases" and word and 0 in codes and 1 not in codes:  # solvers differ on 0 and 1 only
        return codes != 0
    return None


def _verdicts(cells: list[str], word: str, layout: str, good_codes: Collection[str]) -> Array:
    """Whether each of a column's different cells is GOOD, BAD or UNKNOWN. `word` is the one in its name."""
    named_good = np.isin(cells, list(map(_folded, good_codes)))
    numbers = [_TRUTH.get(cell, cell) for cell in cells]
    bad = None
    if all(re.fullmatch(r"-?\d{1,10}|0x[\da-f]{1,8}", cell) for cell in numbers):
        bad = _of_codes(np.array([int(cell, 16 if "x" in cell else 10) for cell in numbers]), word, layout)
    # A result that fails its specification is still a true one.
    elif sum(map(str.isdigit, cells)) < 2 and (layout == "cases" or not any(map(_VERDICT.search, cells))):
        failed = np.array([bool(_BAD.search(cell)) for cell in cells]) & ~named_good
        good = np.array([bool(_GOOD.match(cell)) or "warning" in cell for cell in cells]) & ~failed
        if good.any() or (word and failed.any()):
            other = BAD if word and (good | named_good).any() else UNKNOWN
            return np.select([good | named_good, failed], [GOOD, BAD], other)
    if bad is None and good_codes and (word or named_good.any()):
        bad = ~named_good
    return np.full(len(cells), UNKNOWN) if bad is None else np.where(bad, BAD, GOOD)


def _owners(columns: list[Column], flags: list[Column], layout: str) -> dict[Column, list[int]]:
    """The columns that each flag would be about: the one it names, the one on its left, or all."""
    stems = {re.sub(r"pv$|value$", "", stem(column.name)): place for place, column in enumerate(columns)}
    names = [re.sub(r"\.\d+$", "", column.name) for column in columns]  # pandas numbers a repeated name
    repeats, owners = Counter(names), {}
    for flag in flags:
        place, (owner, word) = columns.index(flag), flag_name(flag.name)
        shortened = (key(re.sub(end, "", flag.name)) for end in (r"[\W_]+[^\W_]+\W*$", r"^[^\W_]+"))
        named = [stems[each] for each in (owner, *shortened) if each and stems.get(each, place) != place]
        if layout != "long" and (named or (place and repeats[names[place]] > 1)):
            owners[flag] = named[:1] or [place - 1]
        elif layout != "wide" or (owner in _WHOLE_ROW and word not in ("", "state", "result")):
            owners[flag] = list(range(len(columns)))
    return owners


def apply_flags(
    columns: list[Column], flags: list[Column], layout: str, good_codes: Collection[str], notes: list[str]
) -> list[Column]:
    """Take out those of `flags` that prove to be such, and mark the values that they condemn.

    The `layout` is 'wide', 'long' or 'cases'. In a wide table, 'Quality' and 'Pump status' can be
    measurements. A flag that is not understood becomes a question, put to whoever reads its values.
    """
    marked, used, doubtful = list(columns), [], []
    for flag, owners in _owners(columns, flags, layout).items():
        word, (names, index) = flag_name(flag.name)[1], flag.labels()
        cells = list(map(_folded, names))
        if layout != "long" and not word and _SURE.isdisjoint(cells):
            continue
        # Whether it cannot be a measurement, so that its codes must be understood.
        certain = layout != "wide" or (len(owners) == 1 and _OF_A_TAG.search(flag.name.lower()))
        verdicts = _verdicts(cells, word, layout, good_codes if certain or key(flag.name) == "status" else ())
        if UNKNOWN in verdicts and certain:
            doubtful += [(flag, place) for place in owners]
        elif (verdicts == UNKNOWN).all():
            continue
        bad = np.append(verdicts == BAD, False)[index]
        for place in owners:
            earlier = marked[place].flagged
            marked[place] = replace(marked[place], flagged=bad if earlier is None else bad | earlier)
        used.append(flag)
        if bad.any():
            example = flag.describe(bad.argmax())
            notes.append(f"Took {count(bad.sum(), 'flag')} such as {example} to mark bad values.")
    for flag, place in doubtful:
        marked[place] = _with_question(marked[place], flag)
    return [column for column, original in zip(marked, columns, strict=True) if original not in used]


def _with_question(column: Column, flag: Column) -> Column:
    """Codes matter only if they tell apart values that no other flag has condemned."""
    assert column.flagged is not None
    codes = list(dict.fromkeys(flag[np.flatnonzero(~column.flagged)].cells()))
    if len(codes) < 2:
        return column
    question = (
        f"The column '{flag.name}' may say which values are good, but systems differ on what {codes[:8]} "
        "mean. Name the good codes with --good-code (process.file.good_codes=[CODE]), or pass over the "
        "column with --ignore (process.file.ignore=[COLUMN])."
    )
    return replace(column, question=question)
