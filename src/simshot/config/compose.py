"""Composing conf/, params.yaml and the command line, in that order, into a checked `Config`."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from simshot.config.overrides import GROUPS, overrides
from simshot.config.project import TEMPLATE, project_root
from simshot.config.schema import Config
from simshot.errors import SimshotError, unknown

DERIVED = {"choices", "sweep", "varied", "fingerprint"}


class ProjectConfFirst(SearchPathPlugin):
    """A file in the project's conf/ wins over the packaged one of the same name."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if (own := project_root() / "conf").is_dir():
            search_path.prepend("project", f"file://{own}", SearchPathQuery(provider="main"))


Plugins.instance().register(ProjectConfFirst)


def compose(typed: Sequence[str] = ()) -> Config:
    with _clear_errors(), hydra.initialize_config_dir(str(TEMPLATE / "conf"), version_base="1.3"):
        composed = hydra.compose("config", overrides(project_root(), typed), return_hydra_config=True)
        return _checked(composed, composed.hydra.runtime.choices, sweep=False)


def launch(task: Callable[..., None], typed: Sequence[str], multirun: bool) -> None:
    """Call `task` as a Hydra app: once, or for each combination of values through the chosen launcher.

    A multirun's jobs for Ray are gathered into one call, so that they run side by side.
    """
    given, driver = overrides(project_root(), typed, multirun), os.getpid()
    for_ray: list[Config] = []
    failures: list[Exception] = []

    def app(composed: DictConfig) -> None:
        try:
            run_job(composed)
        except Exception as error:
            if multirun:
                raise  # Hydra says which job it was, which is only noise for a single one
            failures.append(error)

    def run_job(composed: DictConfig) -> None:
        state = HydraConfig.get()
        with _clear_errors():
            config = _checked(composed, state.runtime.choices, sweep=state.mode == RunMode.MULTIRUN)
        if config.sweep:
            asked = OverridesParser.create().parse_overrides(given)
            last = dict(each.lstrip("+").split("=", 1) for each in state.overrides.task)
            swept = [each.key_or_group for each in asked if each.is_sweep_override()]
            varied = [f"{key}={last[key]}" for key in swept if key in last]
            config = config.model_copy(update={"varied": varied})
        if config.sweep and config.out:
            config = config.model_copy(update={"out": str(Path(config.out, str(state.job.num)))})
        if config.sweep and config.workers.ray and os.getpid() == driver:
            for_ray.append(config)
        else:
            task(config)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises errors instead of printing them its own way
    sys.argv = ["simshot", *["--multirun"] * multirun, *given]
    with _clear_errors():
        hydra.main(str(TEMPLATE / "conf"), "config", version_base="1.3")(app)()
    if failures:
        raise failures[0]
    if for_ray:
        task(*for_ray)


def _checked(composed: DictConfig, choices: Any, sweep: bool) -> Config:
    sections = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    values: Any = OmegaConf.to_container(sections, resolve=True, throw_on_missing=True)
    for key in values.keys() - (known := Config.model_fields.keys() - DERIVED):
        raise unknown("setting", key, sorted(known))
    if "needed" in (values.get("pretrain") or ()):
        raise SimshotError("pretrain.needed follows from `model`. To skip pretraining, choose another model.")
    config = Config.parse(
        values | {"choices": {group: choices.get(group) for group in GROUPS}, "sweep": sweep}, ""
    )
    config.advice.check(config.process)
    if config.simulator and "_target_" not in config.simulator and set(config.simulator) != {"table"}:
        raise SimshotError("`simulator` needs either `_target_` (a Python class) or just `table` (a file).")
    if {"_target_", "table"} <= config.simulator.keys():
        raise SimshotError("To use simulator.table in place of the Python class, add simulator=table.")
    if not isinstance(config.simulator.get("_target_", config.simulator.get("table", "")), str):
        raise SimshotError("simulator._target_ takes one module.Class, and simulator.table one file.")
    defined = [name for name, entry in config.candidates.items() if "_target_" in entry]
    for name in config.candidates.keys() - defined:
        raise unknown("candidate", name, defined)

    # Later stages see only the candidates that are compared, so an edit to another reruns nothing.
    candidates = {}
    for name in config.model.contenders + config.model.baselines:
        if name not in config.candidates:
            raise unknown("candidate in `model`", name, config.candidates)
        entry = config.candidates[name]
        candidates[name] = entry.get("options", {}) | {
            key: value for key, value in entry.items() if key != "options"
        }
    for entry in list(candidates.values()):
        if (source := entry.get("settings_from")) and source not in candidates:
            del entry["settings_from"]
    needed = any(entry.get("needs_pretraining") for entry in candidates.values())
    pretrain = config.pretrain.model_copy(update={"needed": needed})
    return config.model_copy(update={"candidates": candidates, "pretrain": pretrain})


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        raise unknown(group or "configuration", name, error.options or ()) from None
    except MissingMandatoryValue as error:
        raise SimshotError(f"The setting {error.full_key} needs a value: add {error.full_key}=...") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise SimshotError(
            f"The settings cannot be composed: {error} {error.__cause__ or ''}".strip()
        ) from None
