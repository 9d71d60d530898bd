"""Turning params.yaml and the command line into Hydra overrides."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf

from simshot.config.names import holds_names
from simshot.errors import SimshotError
from simshot.runtime.progress import say

GROUPS = ("process", "simulator", "model", "finetune", "search", "experiment")
PATH_KEYS = ("query.train", "query.test", "simulator.table", "out")
# params.yaml lists these as null until the user chooses. For any other key, null is a value.
LISTED = (*GROUPS, "seed", "query.train", "query.test", "query.shots")
DEFAULT_PROCESS = "glycerin"
_SWEEP = re.compile(r"(choice|range|glob|sort|shuffle)\(.*\)")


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
    cleared = []
    if _lists_all_variables(chosen):
        cleared = ["~process.variables"]
        if "process" not in given and chosen.get("process") in (None, _literal(DEFAULT_PROCESS)):
            # Nor do the example's simulator, log and advice belong to a process that is described here.
            cleared = ["~process"]
            chosen.pop("process", None)
    return cleared + [override for key, value in chosen.items() for override in _setting(key, value)]


def _lists_all_variables(chosen: dict[str, str]) -> bool:
    """Roles for both an output and an input describe a process. Anything less edits one."""
    roles = {
        value.strip("'")
        for key, value in chosen.items()
        if re.fullmatch(r"process\.variables\..+\.role", key)
    }
    return "output" in roles and len(roles) > 1


def _setting(key: str, value: str) -> list[str]:
    if key in (*GROUPS, "hydra") or key.startswith(("hydra.", "hydra/")):
        return [f"{key}={value}"]
    if value.startswith(("[", "{low:", "{high:")):
        # Hydra cannot merge a list with a range, and would keep the `log` of an old range. So clear it first.
        return [f"++{key}=null", f"+{key}={value}"]
    return [f"++{key}={value}"]  # '++' allows a key that conf/ leaves out; the schema refuses unknown ones


class _AsWritten(yaml.SafeLoader):
    """Leaves every scalar as its text, but still merges `<<: *anchor`."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return super().resolve(kind, value, implicit if value == "<<" else (False, True))


def _leaves(prefix: str, node: dict[Any, Any], written: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each dotted key and its value, from a mapping as YAML types it and the same as it was written."""
    if len(node) != len(written):
        raise SimshotError(
            f"YAML reads two of {', '.join(written)} in params.yaml as one. Put quotes round them."
        )
    for (name, text), value in zip(written.items(), node.values(), strict=True):
        key = f"{prefix}{name}"
        if not re.fullmatch(r"[A-Za-z_][\w./@-]*|[1-9]\d*|0", name, re.ASCII):
            raise SimshotError(
                f"'{name}' cannot be a key in params.yaml. Use a name of letters, digits and underscores; "
                "a variable can have any header as its `tag`."
            )
        if isinstance(value, dict) and {"low", "high"} <= value.keys() and key != "process.variables":
            yield key, _literal({"low": value["low"]} | value)
        elif isinstance(value, dict):
            yield from _leaves(f"{key}.", value, text)
        elif value is not None:
            yield key, _literal(text if key in GROUPS or holds_names(key) else value)
        elif key not in LISTED:
            yield key, "null"


def _from_params(path: Path) -> Iterator[tuple[str, str]]:
    if not path.is_file():
        return
    try:
        params = OmegaConf.to_container(OmegaConf.load(path))
        written = yaml.load(path.read_text(encoding="utf-8"), _AsWritten)
    except (yaml.YAMLError, UnicodeError) as error:
        raise SimshotError(f"params.yaml is not valid YAML in UTF-8. Correct it: {error}") from None
    if not isinstance(params, dict):
        raise SimshotError("params.yaml must hold `key: value` lines.")
    found = list(_leaves("", params, written or {}))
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


def _with_quoted_names(value: str) -> str:
    """Quote each name in a list or a sweep, unless Hydra is sure to read it as that text."""

    def quoted(found: re.Match[str]) -> str:
        name = found[0].strip()
        is_word = re.fullmatch(
            r"(?!(?:true|false|null|inf|nan)$)[a-z][\w./-]*", name, re.ASCII | re.IGNORECASE
        )
        return name if is_word or name[:1] in ("", "'", '"') else _literal(name)

    bare = r"(?:[^,\[\]]|(?<=[^,\[])\[[^,\[\]]*\])+" if value.startswith("[") else r"[^,]+"
    return re.sub(rf"""\s*'(?:\\.|[^'])*'|\s*"(?:\\.|[^"])*"|\$\{{.*?\}}[^,\]]*|{bare}""", quoted, value)


def _as_typed(key: str, value: str, multirun: bool) -> str:
    """Quote what Hydra's grammar would trip over, such as a path with '=', a comma or an accent."""
    is_path = key in PATH_KEYS and value != "null" and value[:1] not in ("", "'", '"')
    if is_path and (key == "out" or Path(value).expanduser().exists()):  # `out` need not exist yet
        return _literal(value)
    if value != "null" and (key in GROUPS or holds_names(key)) and not (multirun and _SWEEP.fullmatch(value)):
        value = _with_quoted_names(value)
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
