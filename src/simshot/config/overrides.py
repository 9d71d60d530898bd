"""Turning params.yaml and the command line into Hydra overrides."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from simshot.errors import SimshotError
from simshot.runtime.progress import say

GROUPS = ("process", "simulator", "model", "finetune", "search", "experiment")
PATH_KEYS = ("query.train", "query.test", "simulator.table", "out")
# params.yaml lists these as null until the user chooses. For any other key, null is a value.
LISTED = (*GROUPS, "seed", "query.train", "query.test", "query.shots")


def overrides(root: Path, typed: Sequence[str], multirun: bool = False) -> list[str]:
    """The choices in params.yaml, then the command line's, which replace any with the same key."""
    filed, given = dict(_from_params(root / "params.yaml")), {}
    for argument in typed:
        key, equals, value = argument.partition("=")
        if not equals:
            raise SimshotError(f"Write settings as KEY=VALUE, not '{argument}'.")
        key = key.lstrip("+")
        given[key] = _as_typed(key, value, multirun)
    # What was written for one option of a group would undo the choice of another.
    for group in GROUPS:
        if group in given and filed.get(group) not in (given[group], _literal(given[group])):
            for key in [key for key in filed if key.startswith(f"{group}.")]:
                say(f"{group}={given[group]} sets aside {key} in params.yaml.")
                del filed[key]
    chosen = {key: value for key, value in filed.items() if key not in given} | given
    return [override for key, value in chosen.items() for override in _setting(key, value)]


def _setting(key: str, value: str) -> list[str]:
    if key in (*GROUPS, "hydra") or key.startswith(("hydra.", "hydra/")):
        return [f"{key}={value}"]
    if value.startswith(("[", "{low:", "{high:")):
        # Hydra cannot merge a list with a range, and would keep the `log` of an old range. So clear it first.
        return [f"++{key}=null", f"+{key}={value}"]
    return [f"++{key}={value}"]  # '++' allows a key that conf/ leaves out; the schema refuses unknown ones


def _from_params(path: Path) -> Iterator[tuple[str, str]]:
    def leaves(prefix: str, node: Any) -> Iterator[tuple[str, str]]:
        for name, value in node.items():
            key = f"{prefix}{name}"
            if isinstance(value, dict) and {"low", "high"} <= value.keys():
                yield key, _literal({"low": value["low"]} | value)
            elif isinstance(value, dict):
                yield from leaves(f"{key}.", value)
            elif value is not None or key not in LISTED:
                yield key, _literal(str(value) if key in GROUPS else value)

    if not path.is_file():
        return
    try:
        params = OmegaConf.to_container(OmegaConf.load(path))
    except (yaml.YAMLError, UnicodeError) as error:
        raise SimshotError(f"params.yaml is not valid YAML in UTF-8. Correct it: {error}") from None
    if not isinstance(params, dict):
        raise SimshotError("params.yaml must hold `key: value` lines.")
    found = list(leaves("", params))
    for key, value in set(found) - dict(found).items():
        raise SimshotError(f"params.yaml sets {key} twice, first to {value}. Keep one.")
    yield from found


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes()
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_literal(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def _as_typed(key: str, value: str, multirun: bool) -> str:
    """Quote what Hydra's grammar would trip over, such as a path with '=', a comma or an accent."""
    is_path = key in PATH_KEYS and value != "null" and value[:1] not in ("", "'", '"')
    if is_path and (key == "out" or Path(value).expanduser().exists()):  # `out` need not exist yet
        return _literal(value)
    try:
        is_sweep = OverridesParser.create().parse_override(f"key={value}").is_sweep_override()
    except HydraException:
        if value.startswith("[") and value.endswith("]"):
            return _literal([item.strip() for item in value[1:-1].split(",")])
        return ",".join(map(_literal, value.split(",") if multirun else [value]))
    if is_sweep and not multirun:
        raise SimshotError(
            f"'{key}={value}' has several values. Add -m to run each, or write a list as [a,b]."
        )
    return value
