"""Validity flags and status columns: which values the exporting system itself distrusts."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np

from simshot.data.reading.column import Column, key
from simshot.data.rows import Array

_SOUND = r"valid|validity|isvalid|isgood|ok|converged|convergence|solved|success"  # 1 means good
_FAULTY = r"invalid|questionable|bad|failed|errors?"  # 1 means bad
_EITHER = r"status|quality|qualitycode|statuscode|flag|state|result"
_GOOD = re.compile(r"(good|ok\b|valid|converged|solved|success|complete|results? available|normal|pass)")
_BAD = re.compile(
    r"bad|uncertain|questionable|invalid|fail|(?<!no )(?<!without )error|\bnot\b|\bno (?!error|warning)"
    r"|time ?out|(un|non-?)(converged|solved)|diverge|infeasible|suspect|shutdown"
)


def is_status(cell: str) -> bool:
    """Whether a cell says that its value is missing."""
    return bool(_BAD.search(cell.lower()) or re.fullmatch(r"#.*|n/?a|nan|null|none|<?empty>?", cell.lower()))


@lru_cache(maxsize=4096)
def flag_name(name: str) -> tuple[str, str] | None:
    """'FT101 Quality' is ('ft101', 'quality'); a name that is no flag's is None."""
    found = re.fullmatch(rf"(.*?)({_SOUND}|{_FAULTY}|{_EITHER})(\d?)", key(name))
    return (found[1], found[2]) if found else None


def bad_rows(flag: Column, certain: bool = False) -> Array | None:
    """The rows that a flag marks as bad, or None if its cells are not those of a flag.

    'Quality' and 'Pump status' can be measurements, so bare numbers under such a name count only where
    the layout makes it `certain` that this is a flag. Systems disagree on their codes: the commonest is good.
    """
    word = (flag_name(flag.name) or ("", ""))[1]
    if not word or (flag.text is None and not certain and len(np.unique(flag.sample(200))) > 12):
        return None
    names, index = flag.labels()
    cells = [name.lower() for name in names]
    truth = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
    cells = [truth.get(cell, cell) for cell in cells]
    if not cells or len(cells) > 100:
        return None
    if not certain and (word in ("state", "result") or any(re.search("pass|spec", cell) for cell in cells)):
        return None  # a verdict on the product: an off-specification result is still a true one
    if all(re.fullmatch(r"-?\d+", cell) for cell in cells):
        codes = np.array(cells, float)
        if re.fullmatch(_SOUND, word) and codes.max() <= 2:
            bad = np.abs(codes) != 1
        elif re.fullmatch(_FAULTY, word) and (certain or set(codes) <= {0, 1}):
            bad = codes != 0
        elif 192 in codes and not (codes % 4).any():  # OPC's quality codes
            bad = codes < 192
        elif certain:
            bad = codes != codes[np.bincount(index[index >= 0]).argmax()]
        else:
            return None
    elif any(re.match(r"-?\d+[.,]\d", cell) for cell in cells):
        return None
    else:
        bad = np.array([bool(_BAD.search(cell)) for cell in cells])
        good = np.array([bool(_GOOD.match(cell)) for cell in cells]) & ~bad
        if sum(cell[:1].isdigit() for cell in cells) > 1 or not (good | bad).any():
            return None
        bad |= ~good & good.any() & np.array(["warning" not in cell for cell in cells])
    return np.append(bad, False)[index]


def apply_flags(
    columns: list[Column], keep: frozenset[str], notes: list[str], certain: bool = False
) -> list[Column]:
    """Take the flags out of a block, and mark the values that they condemn.

    A flag belongs to the column that it names. One that names none belongs to the whole row, or, if
    there are several of its name, to the column on its left. Columns whose keys are in `keep` are no flags.
    """
    named = {place: name for place, column in enumerate(columns) if (name := flag_name(column.name))}
    if len(named) in (0, len(columns)):
        return columns
    columns, keys, used = list(columns), [key(column.name) for column in columns], set()
    for place, (owner, word) in named.items():
        whole_row = owner in ("", "data", "case", "run", "row", "solver", "simulation", "sample", "value")
        if keys[place] in keep or not (whole_row or owner in keys):
            continue
        if (bad := bad_rows(columns[place], certain and whole_row)) is None:
            continue
        if owner in keys and not whole_row:
            targets = [keys.index(owner)]
        elif place and list(named.values()).count((owner, word)) > 1:
            targets = [place - 1]
        else:
            targets = list(range(len(columns)))
        for target in targets:
            earlier = columns[target].flagged
            columns[target] = replace(columns[target], flagged=bad if earlier is None else bad | earlier)
        used.add(place)
        if bad.any():
            example = columns[place].describe(int(np.argmax(bad)))
            notes.append(f"Took {bad.sum():,} flags such as {example} to mark bad values.")
    return [column for place, column in enumerate(columns) if place not in used]
