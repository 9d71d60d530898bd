"""From composed values to a checked `Config`, with the settings that follow from others filled in."""

from collections.abc import Mapping
from typing import Any

from simshot.config.models import BASELINES, ONLY_BASELINES
from simshot.config.schema import Config
from simshot.errors import SimshotError, unknown
from simshot.process import Process
from simshot.process.kinds import KINDS

DERIVED = {"choices", "sweep", "varied", "fingerprint"}


def checked(values: dict[str, Any], choices: Mapping[str, str | None], sweep: bool = False) -> Config:
    for key in values.keys() - (known := Config.model_fields.keys() - DERIVED):
        raise unknown("setting", key, sorted(known))
    for section in ("pretrain", "support"):
        if "needed" in (values.get(section) or ()):
            raise SimshotError(f"{section}.needed follows from `model`. To skip that, choose another model.")
    config = Config.parse(_with_contenders(values) | {"choices": choices, "sweep": sweep}, "")
    config.advice.check(config.process)
    _check_simulator(config.simulator)
    if config.simulator:
        refuse_beside_columns(config.process)
    candidates = _compared(config)
    needed = {"needed": any(entry.get("needs_pretraining") for entry in candidates.values())}
    pretrain, support = config.pretrain.model_copy(update=needed), config.support.model_copy(update=needed)
    return config.model_copy(update={"candidates": candidates, "pretrain": pretrain, "support": support})


def refuse_beside_columns(process: Process) -> None:
    for name in process.predictions.values():
        raise SimshotError(
            f"'{name}' holds a simulator's predictions, and another simulator is named too. Choose "
            "simulator=none, or remove its `predicts`."
        )


def _with_contenders(values: dict[str, Any]) -> dict[str, Any]:
    """`model.contenders: null` means every candidate but the baselines, unless its `auto` says otherwise.

    A stock baseline whose entry says `auto: true` contends, and is no longer a baseline.
    """
    match values:
        case {"model": {"contenders": None} as model, "candidates": dict(entries), "process": dict(process)}:
            entries = {name: entry for name, entry in entries.items() if isinstance(entry, dict)}
            if isinstance(baselines := model.get("baselines"), list):
                promoted = [name for name in BASELINES if entries.get(name, {}).get("auto") is True]
                model = model | {"baselines": [name for name in baselines if name not in promoted]}
            names = [
                name
                for name, entry in entries.items()
                if _in_auto(name, entry.get("auto", True), process.get("kind"))
                and name not in (model.get("baselines") or ())
            ]
            return values | {"model": model | {"contenders": names}}
    return values


def _in_auto(name: str, auto: Any, kind: Any) -> bool:
    """`auto` is true, false, or a list of the kinds of process for which it is true."""
    if isinstance(auto, bool):
        return auto
    if not isinstance(auto, list) or not all(each in list(KINDS) for each in auto):
        raise SimshotError(
            f"candidates.{name}.auto takes true, false, or a list from [{', '.join(KINDS)}], not {auto!r}."
        )
    return kind in auto


def _check_simulator(simulator: Mapping[str, Any]) -> None:
    if simulator and "_target_" not in simulator and simulator.keys() - {"parameters", "table"}:
        raise SimshotError(
            "`simulator` needs either `_target_` (a Python class) or `table` (a file), with any `parameters`."
        )
    if {"_target_", "table"} <= simulator.keys():
        raise SimshotError("To use simulator.table in place of the Python class, add simulator=table.")
    if not isinstance(simulator.get("_target_", simulator.get("table", "")), str):
        raise SimshotError("simulator._target_ takes one module.Class, and simulator.table one file.")


def _compared(config: Config) -> dict[str, dict[str, Any]]:
    """Later stages see only the candidates that are compared, so an edit to another reruns nothing."""
    defined = [name for name, entry in config.candidates.items() if "_target_" in entry]
    for name in config.candidates.keys() - defined:
        raise unknown("candidate", name, defined)
    candidates = {}
    for name in config.model.contenders + config.model.baselines:
        if name not in config.candidates:
            barred = ONLY_BASELINES if name in config.model.contenders else ()
            raise unknown("candidate in `model`", name, [each for each in defined if each not in barred])
        entry = dict(config.candidates[name])
        candidates[name] = entry.pop("options", {}) | entry
    for entry in candidates.values():
        if (source := entry.get("settings_from")) and source not in candidates:
            del entry["settings_from"]
    return candidates
