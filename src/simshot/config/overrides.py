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

GROUPS = ("process", "simulator", "model", "finetune", "search", "experiment")
PATH_KEYS = ("query.train", "query.test", "simulator.table", "out")


def overrides(root: Path, typed: Sequence[str], multirun: bool = False) -> list[str]:
    """The choices in params.yaml, then the command line's, which replace any with the same key."""
    chosen = dict(_from_params(root / "params.yaml"))
    for argument in typed:
        key, equals, value = argument.partition("=")
        if not equals:
            raise SimshotError(f"Write settings as KEY=VALUE, not '{argument}'.")
        key = key.lstrip("+")
        chosen.pop(key, None)
        chosen[key] = _as_typed(key, value, multirun)
    # '++' lets a key be set that conf/ leaves out. The schema then refuses those that mean nothing.
    plain = (*GROUPS, "hydra")
    return [
        f"{'' if key in plain or key.startswith(('hydra.', 'hydra/')) else '++'}{key}={v}"
        for key, v in chosen.items()
    ]


def _from_params(path: Path) -> Iterator[tuple[str, str]]:
    def leaves(prefix: str, node: Any) -> Iterator[tuple[str, str]]:
        for key, value in node.items():
            if isinstance(value, dict):
                yield from leaves(f"{prefix}{key}.", value)
            elif value is not None:
                yield f"{prefix}{key}", str(value) if f"{prefix}{key}" in GROUPS else _literal(value)

    if not path.is_file():
        return
    try:
        params = OmegaConf.to_container(OmegaConf.load(path))
    except yaml.YAMLError as error:
        raise SimshotError(f"params.yaml is not valid YAML. Correct it: {error}") from None
    if not isinstance(params, dict):
        raise SimshotError("params.yaml must hold `key: value` lines.")
    yield from leaves("", params)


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
    if key in PATH_KEYS and value and Path(value).exists():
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
