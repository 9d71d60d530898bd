"""A drafted process as the text of conf/process/NAME.yaml, with comments on what to check."""

import json
import re

import numpy as np
import yaml

from simshot.process import Process

_KINDS = {
    "steady": "each row stands alone; for a time series write dynamic, and add step_s",
    "dynamic": "rows are a time series; if each stands alone, write steady",
    "curve": "each run is one curve at fixed conditions",
}
_HINTS = {
    "time_unit": "s, min, h or d",
    "firm_limits": "the simulator may be tried beyond the limits, which are only the ranges seen",
    "step_s": "seconds between rows",
    "memory_rows": "a guess at how long an input's effect lasts",
}
_ROLES = """\
  # role: manipulated (an operator may set it), disturbance (nobody can), reading (it follows from
  #   those two) or output. Advice moves only what is manipulated, so change those roles first.
  # limits: where the plant may be operated, drafted as the range in the data. They discard nothing.
  # Optional: physical: [0, 100] makes a value beyond it missing; file_unit converts to unit;
  #   dead_time_s is how long before its time stamp an output's sample was taken.
  # A column of text has a variable for each level, which is 1 where the cell `equals` it and else 0."""


def as_yaml(process: Process, sources: list[str], left_out: dict[str, str]) -> str:
    """The settings that the draft chose, and a comment for each column that it left out."""
    lines = [
        "# @package _global_",
        _comment(f"Drafted from {', '.join(sources)}. It runs as it is."),
        "process:",
    ]
    hints = _HINTS | {"kind": _KINDS[process.kind]}
    for setting, value in process.model_dump(exclude_unset=True, exclude={"file", "variables"}).items():
        hint = f"  # {hints[setting]}" if setting in hints else ""
        lines.append(f"  {setting}: {_value(value)}{hint}")
    if settings := process.file.model_dump(exclude_defaults=True):
        lines += ["  file:", *(f"    {setting}: {_value(value)}" for setting, value in settings.items())]
    lines += [_ROLES, "  variables:"]
    for name, variable in process.variables.items():
        lines.append(f"    {_text(name)}:")
        for setting, value in variable.model_dump(exclude_defaults=True).items():
            lines.append(f"      {setting}: {_value(value)}")
    lines += [f"    {_comment(f'Left out: {tag!r} {reason}.')}" for tag, reason in left_out.items()]
    if left_out:
        lines.append(
            "    # To use one all the same, add it above, as in NAME: {role: disturbance, tag: HEADER}"
        )
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    """A YAML scalar that OmegaConf reads back as this very text."""
    if re.fullmatch(r"[A-Za-z]\w*", text, re.ASCII) and yaml.safe_load(text) == text:
        return text
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", "\\???" if text == "???" else text)
    return yaml.safe_dump(escaped, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    return _text(value) if isinstance(value, str) else json.dumps(value)


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
