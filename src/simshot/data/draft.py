"""A first description of a process, drafted from its files for a person to refine."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from simshot.data.drafting.inputs import Reasons, too_blank, unfit
from simshot.data.drafting.series import Series, all_series, training_part
from simshot.data.drafting.text import as_yaml
from simshot.data.drafting.timing import timing
from simshot.data.holding_out import HoldOut
from simshot.data.inspect import Inspection, inspect_file, unique
from simshot.data.reading.column import key, plain
from simshot.data.reading.layout import Expected
from simshot.data.reading.table import Source, name_of
from simshot.data.reading.units import split_unit, stem
from simshot.data.wild import is_wild
from simshot.errors import SimshotError, unknown
from simshot.process import FileFormat, Process
from simshot.process.kinds import KINDS


@dataclass(frozen=True)
class Draft:
    process: Process
    left_out: dict[str, str]  # why each other column is no input


def draft_process(paths: Sequence[Source], targets: Sequence[str], name: str, file_format: FileFormat) -> str:
    """The text of conf/process/NAME.yaml."""
    drafted = draft_from(paths, targets, name, file_format)
    return as_yaml(drafted.process, list(map(name_of, paths)), drafted.left_out)


def draft_from(
    sources: Sequence[Source],
    targets: Sequence[str],
    name: str,
    file_format: FileFormat,
    time: str | None = None,
    run: str | None = None,
    insisted: Collection[str] = (),
    hold_out: HoldOut = HoldOut(),  # noqa: B008  It is frozen.
) -> Draft:
    """The process that some tables suggest. Naming the `time` or `run` column overrides the guess.

    A DataFrame's columns keep their names. A file's get names that can be typed on a command line.
    The columns that are `insisted` on are inputs whatever they hold, under the names given there.
    """
    if not len(sources) or not len(targets):
        raise SimshotError("Name a file with --from, and the column to predict with --target.")
    expected = Expected(frozenset(map(key, [*targets, *insisted])), time, run)
    files = [inspect_file(source, file_format, expected) for source in sources]
    _check_named("time", time, files)
    _check_named("run", run, files)
    frames = [source for source in sources if isinstance(source, pd.DataFrame)]
    categorical = {plain(str(name)) for frame in frames for name in frame.select_dtypes("category")}
    columns = all_series(files, {name for name in categorical if key(name) not in map(key, targets)})
    outputs = list(dict.fromkeys(_target(target, columns) for target in targets))
    columns = [column for column in columns if column not in outputs]
    kept = {column: name for name in insisted if (column := _named(name, columns))}

    reasons = unfit(columns, [training_part(output, hold_out) for output in outputs], files)
    inputs = _inputs(columns, reasons, kept)
    main = max(files, key=lambda file: (sum(file in column.parts for column in inputs), len(file.table)))
    reasons |= _unfit_for_kind(timing(main, inputs, bool(run))["kind"], inputs, main, files)
    inputs = _inputs(columns, reasons, kept)
    settings = {"name": name, **timing(main, inputs, bool(run)), "firm_limits": False, "file": file_format}
    settings["variables"] = _variables(inputs, outputs, _own_names(frames, columns + outputs) | kept, main)

    left_out = {column.name: reasons[column] for column in columns if column not in inputs}
    if main.run and "run" not in settings:
        left_out[main.run] = "only identifies a sample or a run"
    return Draft(Process.parse(settings, "process"), left_out)


def _check_named(axis: str, name: str | None, files: list[Inspection]) -> None:
    found = (getattr(file, axis) or "" for file in files)
    if name and stem(name) not in map(stem, found):
        raise unknown(f"{axis} column", name, (column for file in files for column in file.table))


def _named(name: str, columns: list[Series]) -> Series | None:
    matches = (c for spelling in (str, key, stem) for c in columns if spelling(c.name) == spelling(name))
    return next(matches, None)


def _target(name: str, columns: list[Series]) -> Series:
    target = _named(name, columns)
    if target is None:
        raise unknown("target column", name, (column.name for column in columns))
    if target.levels or not len(target.known):
        raise SimshotError(f"The target '{target.name}' holds no numbers. Choose another column.")
    return target


def _inputs(columns: list[Series], reasons: Reasons, kept: Collection[Series]) -> list[Series]:
    inputs = [column for column in columns if column not in reasons or (column in kept and len(column.known))]
    if not inputs:
        left = "; ".join(f"'{column.name}' {reasons[column]}" for column in columns)
        raise SimshotError(
            f"No column can serve as an input: {left or 'there is no other column'}. "
            "Add a file of process data with --from."
        )
    return inputs


def _unfit_for_kind(kind: Any, inputs: list[Series], main: Inspection, files: list[Inspection]) -> Reasons:
    reasons: Reasons = {}
    if KINDS[kind].time_is_input:
        changing = [column for column in inputs if main in column.parts and not column.is_condition(main)]
        reasons |= dict.fromkeys(changing, "changes within a run")
    if not KINDS[kind].rows_stand_alone:
        for file in files:
            reasons |= too_blank([column for column in inputs if column not in reasons], file)
    return reasons


def _own_names(frames: list[pd.DataFrame], columns: list[Series]) -> dict[Series, str]:
    headers = [str(name) for frame in frames for name in (*frame.index.names, *frame.columns)]
    own = {plain(header): header for header in headers if not header.startswith("_")}
    return {column: own[column.name] for column in columns if column.name in own}


def _variables(
    inputs: list[Series], outputs: list[Series], given: dict[Series, str], main: Inspection
) -> dict[str, dict[str, Any]]:
    """Each variable's name must differ from the other columns of a prediction."""
    wished = {column: given.get(column) or _safe(column.name) for column in inputs + outputs}
    taken = {main.time, main.run, "domain"} | {f"{c.name}_{end}" for c in outputs for end in ("low", "high")}
    unchanged_first = sorted(wished, key=lambda column: wished[column] != column.name)
    names = {column: unique(wished[column], taken) for column in unchanged_first}
    variables = {}
    for column in inputs + outputs:
        name = names[column]
        for level in sorted(column.levels, key=str.casefold):
            indicator = {"role": "disturbance", "limits": (0, 1), "tag": column.name, "equals": level}
            variables[unique(f"{name}_{_letters(level) or 'level'}", taken)] = indicator
        if not column.levels:
            variables[name] = _variable(name, column, column in outputs)
    return variables


def _variable(name: str, column: Series, output: bool) -> dict[str, Any]:
    variable = {
        "role": "output",
        "unit": column.tag.unit,
        "tag": None if name == column.name else column.name,
    }
    if output:
        return variable
    role = "manipulated" if column.is_set_point else "disturbance"
    usual = column.known[~is_wild(column.known)]
    return variable | {"role": role, "limits": (float(usual.min()), float(usual.max()))}


def _safe(tag: str) -> str:
    """A name that Hydra and MLflow accept. A leading underscore is kept for the pipeline's own columns."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", tag):
        return tag
    name = _letters(split_unit(tag)[0])
    return name if name[:1].isalpha() else f"tag_{name}".rstrip("_")


def _letters(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:60]
