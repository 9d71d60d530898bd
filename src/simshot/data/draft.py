"""A first description of a process, drafted from its files for a person to refine."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from simshot.data.inspect import Inspection, Tag, inspect_file, unique
from simshot.data.reading.column import key
from simshot.data.reading.times import is_time_name, time_unit
from simshot.data.reading.units import split_unit
from simshot.data.rows import Array
from simshot.errors import SimshotError, unknown
from simshot.process import FileFormat, Process

_SET_POINT = re.compile(r"(?i:[._\- :](sp|set[_ ]?point))$|\dSP$")
_ROW_NUMBER = re.compile(r"(row|case|sample)?(id|no|nr|number|index)|row|case|sample|column1|unnamed0")
_KINDS = {
    "steady": "each row stands alone; for a time series write dynamic, and add step_s",
    "dynamic": "rows are a time series; if each stands alone, write steady",
    "curve": "each run is one curve at fixed conditions",
}
_ROLES = """\
  # role: manipulated (an operator may set it), disturbance (nobody can), reading (it follows from
  #   those two) or output. Advice moves only what is manipulated, so change those roles first.
  # limits: where the plant may be operated, drafted as the range in the data. They discard nothing.
  # Optional: physical: [0, 100] makes a value beyond it missing; file_unit converts to unit;
  #   dead_time_s is how long before its time stamp an output's sample was taken."""


def draft_process(paths: Sequence[Path], targets: Sequence[str], name: str, file_format: FileFormat) -> str:
    """The text of conf/process/NAME.yaml."""
    if not paths or not targets:
        raise SimshotError("Name a file with --from, and the column to predict with --target.")
    files = [inspect_file(path, file_format) for path in paths]
    tags: dict[str, Tag] = {}
    for tag in (tag for file in files for tag in file.tags):
        # Files may spell one tag differently, but within a file T and t are two.
        rivals = [file for file in files if tag.name in file.table and len(_alike(tag.name, file)) > 1]
        tags.setdefault(tag.name if rivals else key(split_unit(tag.name)[0]), tag)
    outputs = list({(tag := _target(each, list(tags.values()))).name: tag for each in targets}.values())
    values = {tag.name: _values(tag, files) for tag in tags.values() if tag.numeric}
    for tag in outputs:
        if not tag.numeric or np.isnan(values[tag.name]).all():
            raise SimshotError(f"The target '{tag.name}' holds no numbers. Choose another column.")
    reasons = {
        tag.name: _unfit(tag, values.get(tag.name), files) for tag in tags.values() if tag not in outputs
    }
    for file in files:
        reasons |= _too_blank([tag for tag in tags.values() if reasons.get(tag.name) == ""], file)
    inputs = [tag for tag in tags.values() if reasons.get(tag.name) == ""]
    if not inputs:
        left = "; ".join(f"'{tag}' {reason}" for tag, reason in reasons.items()) or "there is no other column"
        raise SimshotError(
            f"No column can serve as an input: {left}. Add a file of process data with --from."
        )
    main = max(files, key=lambda file: (sum(bool(_alike(tag.name, file)) for tag in inputs), len(file.table)))

    lines = [
        "# @package _global_",
        _comment(f"Drafted from {', '.join(Path(path).name for path in paths)}. It runs as it is."),
        "process:",
        f"  name: {_text(name)}",
        *_timing(main, inputs),
    ]
    if settings := file_format.model_dump(exclude_defaults=True):
        lines += ["  file:", *(f"    {setting}: {_value(value)}" for setting, value in settings.items())]
    lines += [_ROLES, "  variables:"]
    # Names that are safe already come first, so that none of them has to change.
    taken = {main.time, main.run, "domain"} | {f"{t.name}_{end}" for t in outputs for end in ("low", "high")}
    chosen = sorted(inputs + outputs, key=lambda t: _safe(t.name) != t.name)
    names = {tag.name: unique(_safe(tag.name), taken) for tag in chosen}
    for tag in inputs + outputs:
        lines += _variable(names[tag.name], tag, values[tag.name], tag in outputs)
    lines += [f"    {_comment(f'Left out: {tag!r} {reason}.')}" for tag, reason in reasons.items() if reason]
    text = "\n".join(lines) + "\n"
    Process.parse(yaml.safe_load(text)["process"], "process")
    return text


def _alike(name: str, file: Inspection) -> list[str]:
    wanted = key(split_unit(name)[0])
    return [tag.name for tag in file.tags if key(split_unit(tag.name)[0]) == wanted]


def _column(tag: Tag, file: Inspection) -> Array | None:
    name = tag.name if tag.name in file.table else next(iter(_alike(tag.name, file)), None)
    return file.table[name].to_numpy() if name and file.table[name].dtype.kind == "f" else None


def _values(tag: Tag, files: list[Inspection]) -> Array:
    """A tag's values in the files that give it the same unit."""
    same = (
        f for f in files if any(t.unit in (tag.unit, "") for t in f.tags if t.name in _alike(tag.name, f))
    )
    return np.concatenate([column for file in same if (column := _column(tag, file)) is not None])


def _target(target: str, tags: list[Tag]) -> Tag:
    for spelling in (str, key, lambda name: key(split_unit(name)[0])):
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


def _timing(file: Inspection, inputs: list[Tag]) -> list[str]:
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
    lines = [f"  kind: {kind}  # {_KINDS[kind]}"]
    if file.run and has_runs:
        lines.append(f"  run: {_text(file.run)}")
    if file.time:
        lines.append(f"  time: {_text(file.time)}")
    if file.time and not dated:
        unit = time_unit(file.time)
        lines.append(f"  time_unit: {unit if unit in ('min', 'h', 'd') else 's'}  # s, min, h or d")
    if kind == "dynamic":
        lines += [
            f"  step_s: {float(f'{rows.period:.6g}'):g}  # seconds between rows",
            f"  memory_rows: {_memory(columns, len(rows))}  # a guess at how long an input's effect lasts",
        ]
    return lines


def _memory(columns: list[Array], count: int) -> int:
    """Twice the lag at which a typical input forgets itself, within what the record can support."""
    lags = []
    for column in columns:
        values = column[~np.isnan(column)][:20_000]
        values = values - values.mean()
        forgotten = (lag for lag in (6, 12, 24) if values[lag:] @ values[:-lag] < values @ values / np.e)
        lags.append(next(forgotten, 24))
    return int(np.clip(2 * np.median(lags), 4, max(4, count // 10)))


def _variable(name: str, tag: Tag, values: Array, output: bool) -> list[str]:
    role = (
        "output" if output else "manipulated" if _SET_POINT.search(split_unit(tag.name)[0]) else "disturbance"
    )
    fields = [f"role: {role}"]
    if name != tag.name:
        fields.append(f"tag: {_text(tag.name)}")
    if tag.unit:
        fields.append(f"unit: {_text(tag.unit)}")
    if not output:
        fields.append(f"limits: {_value((float(np.nanmin(values)), float(np.nanmax(values))))}")
    return [f"    {_text(name)}:", *(f"      {each}" for each in fields)]


def _safe(tag: str) -> str:
    """A name that Hydra and MLflow accept. A leading underscore is kept for the pipeline's own columns."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", tag):
        return tag
    letters = unicodedata.normalize("NFKD", split_unit(tag)[0]).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:60]
    return name if name[:1].isalpha() else f"tag_{name}".rstrip("_")


def _text(text: str) -> str:
    """A YAML scalar that OmegaConf reads back as this very text."""
    if re.fullmatch(r"[A-Za-z]\w*", text, re.ASCII) and yaml.safe_load(text) == text:
        return text
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", "\\???" if text == "???" else text)
    return yaml.safe_dump(escaped, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(np.format_float_positional(each, trim='-') for each in value)}]"
    return _text(value) if isinstance(value, str) else json.dumps(value)


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
