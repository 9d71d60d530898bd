"""A first description of a process, drafted from its files for a person to refine."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from simshot.data.draft_text import as_yaml
from simshot.data.inspect import Inspection, Tag, inspect_file, unique
from simshot.data.reading.column import key, plain
from simshot.data.reading.layout import Expected
from simshot.data.reading.table import Source, name_of
from simshot.data.reading.times import is_time_name, time_unit
from simshot.data.reading.units import conversion, split_unit, stem
from simshot.data.rows import Array
from simshot.errors import SimshotError, unknown
from simshot.process import FileFormat, Process

_SET_POINT = re.compile(r"(?i:[._\- :](sp|set[_ ]?point))$|\dSP$")
_ROW_NUMBER = re.compile(r"(row|case|sample)?(id|no|nr|number|index)|row|case|sample|record|column1|unnamed0")


def draft(
    sources: Sequence[Source],
    targets: Sequence[str],
    name: str,
    file_format: FileFormat,
    time: str | None = None,
    run: str | None = None,
) -> Process:
    """The process that some tables suggest. Naming the `time` or `run` column overrides the guess.

    A DataFrame's columns keep their names. A file's get names that can be typed on a command line.
    """
    return _draft(sources, targets, name, file_format, time, run)[0]


def draft_process(paths: Sequence[Source], targets: Sequence[str], name: str, file_format: FileFormat) -> str:
    """The text of conf/process/NAME.yaml."""
    process, left_out = _draft(paths, targets, name, file_format, None, None)
    return as_yaml(process, list(map(name_of, paths)), left_out)


def _draft(
    sources: Sequence[Source],
    targets: Sequence[str],
    name: str,
    file_format: FileFormat,
    time: str | None,
    run: str | None,
) -> tuple[Process, dict[str, str]]:
    """The process, and why each other column was left out."""
    if not len(sources) or not len(targets):
        raise SimshotError("Name a file with --from, and the column to predict with --target.")
    expected = Expected(frozenset(map(key, targets)), time, run)
    files = [inspect_file(source, file_format, expected) for source in sources]
    _check_named("time", time, files)
    _check_named("run", run, files)
    tags = _tags(files)
    outputs = list({(tag := _target(each, tags)).name: tag for each in targets}.values())
    values = {tag.name: _values(tag, files) for tag in tags if tag.numeric}
    for tag in outputs:
        if not tag.numeric or np.isnan(values[tag.name]).all():
            raise SimshotError(f"The target '{tag.name}' holds no numbers. Choose another column.")
    inputs, left_out = _inputs([tag for tag in tags if tag not in outputs], values, files)
    main = max(files, key=lambda file: (sum(bool(_alike(tag.name, file)) for tag in inputs), len(file.table)))
    names = _names(inputs, outputs, sources, main)
    variables = {
        names[tag.name]: _variable(names[tag.name], tag, values[tag.name], tag in outputs)
        for tag in inputs + outputs
    }
    timing = _timing(main, inputs, run_is_named=run is not None)
    settings = {"name": name, **timing, "file": file_format, "variables": variables}
    return Process.parse(settings, "process"), left_out


def _check_named(axis: str, name: str | None, files: list[Inspection]) -> None:
    found = (getattr(file, axis) or "" for file in files)
    if name and stem(name) not in map(stem, found):
        raise unknown(f"{axis} column", name, (column for file in files for column in file.table))


def _tags(files: list[Inspection]) -> list[Tag]:
    """Each tag once. Files may spell one differently, but within a file T and t are two."""
    tags: dict[str, Tag] = {}
    for tag in (tag for file in files for tag in file.tags):
        rivals = [file for file in files if tag.name in file.table and len(_alike(tag.name, file)) > 1]
        tags.setdefault(tag.name if rivals else stem(tag.name), tag)
    return list(tags.values())


def _inputs(
    tags: list[Tag], values: dict[str, Array], files: list[Inspection]
) -> tuple[list[Tag], dict[str, str]]:
    """The tags that can serve as inputs, and why each of the others cannot."""
    reasons = {tag.name: _unfit(tag, values.get(tag.name), files) for tag in tags}
    reasons |= _not_in_every_file([tag for tag in tags if not reasons[tag.name]], files)
    for file in files:
        reasons |= _too_blank([tag for tag in tags if not reasons[tag.name]], file)
    inputs = [tag for tag in tags if not reasons[tag.name]]
    if not inputs:
        left = "; ".join(f"'{tag}' {reason}" for tag, reason in reasons.items()) or "there is no other column"
        raise SimshotError(
            f"No column can serve as an input: {left}. Add a file of process data with --from."
        )
    return inputs, {tag: reason for tag, reason in reasons.items() if reason}


def _names(
    inputs: list[Tag], outputs: list[Tag], sources: Sequence[Source], main: Inspection
) -> dict[str, str]:
    """Each tag's name as a variable, which must differ from the other columns of a prediction."""
    frames = [source for source in sources if isinstance(source, pd.DataFrame)]
    columns = [str(name) for frame in frames for name in (*frame.index.names, *frame.columns)]
    own = {plain(name): name for name in columns if not name.startswith("_")}
    wished = {tag.name: own.get(tag.name) or _safe(tag.name) for tag in inputs + outputs}
    taken = {main.time, main.run, "domain"} | {f"{t.name}_{end}" for t in outputs for end in ("low", "high")}
    unchanged_first = sorted(wished, key=lambda name: wished[name] != name)
    return {name: unique(wished[name], taken) for name in unchanged_first}


def _alike(name: str, file: Inspection) -> list[str]:
    wanted = stem(name)
    return [tag.name for tag in file.tags if stem(tag.name) == wanted]


def _column(tag: Tag, file: Inspection) -> Array | None:
    name = tag.name if tag.name in file.table else next(iter(_alike(tag.name, file)), None)
    return file.table[name].to_numpy() if name and file.table[name].dtype.kind == "f" else None


def _values(tag: Tag, files: list[Inspection]) -> Array:
    """A tag's values in all the files, in the unit of the first."""
    parts = []
    for file in files:
        if (column := _column(tag, file)) is None:
            continue
        units = {each.name: each.unit for each in file.tags}
        unit = units[tag.name if tag.name in units else _alike(tag.name, file)[0]]
        try:
            scale, offset = conversion(unit, tag.unit) if unit and tag.unit else (1.0, 0.0)
        except SimshotError as error:
            raise SimshotError(
                f"Cannot convert '{tag.name}' from '{unit}' in {file.name} to '{tag.unit}': {error}. "
                "Export it in one unit."
            ) from None
        parts.append(column * scale + offset)
    return np.concatenate(parts)


def _target(target: str, tags: list[Tag]) -> Tag:
    for spelling in (str, key, stem):
        if found := [tag for tag in tags if spelling(tag.name) == spelling(target)]:
            return found[0]
    raise unknown("target column", target, (tag.name for tag in tags))


def _unfit(tag: Tag, values: Array | None, files: list[Inspection]) -> str:
    """Why a column makes no input, or ''."""
    if values is None:
        return "holds text"
    known = values[~np.isnan(values)]
    # A curve's conditions may stand on the first row of each run only.
    per_run = any(file.run and _is_condition(_column(tag, file), file) for file in files)
    if not len(known) or (tag.read < 0.5 * (tag.read + tag.missing.total()) and not per_run):
        return f"is mostly empty ({tag.read:,} values)"
    if known.min() == known.max():
        return "is constant"
    counts_up = len(known) > 2 and bool((np.diff(known) > 0).all())
    if counts_up and (is_time_name(tag.name) or _ROW_NUMBER.fullmatch(key(tag.name))):
        return "only counts rows or time"
    return ""


def _not_in_every_file(inputs: list[Tag], files: list[Inspection]) -> dict[str, str]:
    """Files that share most inputs are stacked, so an input that one lacks would cost all its rows."""
    held = [(file, {tag.name for tag in inputs if _alike(tag.name, file)}) for file in files]
    reasons: dict[str, str] = {}
    for (file, own), (_, other) in permutations(held, 2):
        if 2 * len(own & other) >= len(own | other):
            reasons |= dict.fromkeys(other - own, f"is not in {file.name}")
    return reasons


def _too_blank(inputs: list[Tag], file: Inspection) -> dict[str, str]:
    """A row needs every input, so leave out the blankest until two rows in three are whole."""
    columns = {tag.name: column for tag in inputs if (column := _column(tag, file)) is not None}
    blanks = {name: np.isnan(c) for name, c in columns.items() if not (file.run and _is_condition(c, file))}
    if not file.wide or not blanks:
        return {}
    fullest, *others = sorted(blanks, key=lambda name: blanks[name].sum())
    whole, reasons = ~blanks[fullest], {}
    enough = whole.sum() * 2 / 3
    for name in others:
        if (whole & ~blanks[name]).sum() >= enough:
            whole &= ~blanks[name]
        else:
            reasons[name] = f"is blank in {blanks[name].sum():,} rows, and would leave too few whole ones"
    return reasons


def _is_condition(values: Array | None, file: Inspection) -> bool:
    """Whether a column has exactly one value in each run."""
    if values is None:
        return False
    run, known = file.timeline.run, ~np.isnan(values)
    return (
        len(np.unique(run[known] + 1j * values[known])) == len(np.unique(run[known])) == len(np.unique(run))
    )


def _timing(file: Inspection, inputs: list[Tag], run_is_named: bool) -> dict[str, Any]:
    columns = [column for tag in inputs if (column := _column(tag, file)) is not None]
    fullest = max(columns, key=lambda column: np.count_nonzero(~np.isnan(column)))
    rows = file.timeline[~np.isnan(fullest)]
    run_count = len(np.unique(file.timeline.run))
    has_runs = file.run is not None and 1 < run_count <= len(file.table) / 2
    dated = file.time is not None and file.table[file.time].dtype.kind == "M"
    steps = rows.steps[rows.steps < np.inf]
    # Rows hours apart, as laboratory samples are, outlast the memory of most plants.
    regular = len(steps) > 0 and np.mean(np.abs(steps - rows.period) <= 0.1 * rows.period) >= 0.8
    if file.time and has_runs and all(_is_condition(_column(tag, file), file) for tag in inputs):
        kind = "curve"
    else:
        kind = "dynamic" if file.time and regular and rows.period <= 3600 and len(rows) >= 50 else "steady"
    timing: dict[str, Any] = {"kind": kind}
    if file.run and (has_runs or run_is_named):
        timing["run"] = file.run
    if file.time:
        timing["time"] = file.time
    if file.time and not dated:
        unit = time_unit(file.time)
        timing["time_unit"] = unit if unit in ("min", "h", "d") else "s"
    if kind == "dynamic":
        timing |= {"step_s": float(f"{rows.period:.6g}"), "memory_rows": _memory(columns, len(rows))}
    return timing


def _memory(columns: list[Array], count: int) -> int:
    """Twice the lag at which a typical input forgets itself, within what the record can support."""
    lags = []
    for column in columns:
        values = column[~np.isnan(column)][:20_000]
        values = values - values.mean()
        forgotten = (lag for lag in (6, 12, 24) if values[lag:] @ values[:-lag] < values @ values / np.e)
        lags.append(next(forgotten, 24))
    return int(np.clip(2 * np.median(lags), 4, max(4, count // 10)))


def _variable(name: str, tag: Tag, values: Array, output: bool) -> dict[str, Any]:
    variable = {"role": "output", "unit": tag.unit, "tag": None if name == tag.name else tag.name}
    if output:
        return variable
    role = "manipulated" if _SET_POINT.search(split_unit(tag.name)[0]) else "disturbance"
    return variable | {"role": role, "limits": (float(np.nanmin(values)), float(np.nanmax(values)))}


def _safe(tag: str) -> str:
    """A name that Hydra and MLflow accept. A leading underscore is kept for the pipeline's own columns."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", tag):
        return tag
    letters = unicodedata.normalize("NFKD", split_unit(tag)[0]).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:60]
    return name if name[:1].isalpha() else f"tag_{name}".rstrip("_")
