"""Composing conf/, params.yaml and the command line, in that order, into a checked `Config`."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig

from simshot.config.checking import checked
from simshot.config.models import offer_models
from simshot.config.overrides import GROUPS, overrides
from simshot.config.project import TEMPLATE, project_root
from simshot.config.resolving import clear_errors, values_of
from simshot.config.schema import Config


class ProjectConfFirst(SearchPathPlugin):
    """A file in the project's conf/ wins over the packaged one of the same name."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if (own := project_root() / "conf").is_dir():
            search_path.prepend("project", f"file://{own}", SearchPathQuery(provider="main"))


Plugins.instance().register(ProjectConfFirst)


def compose(typed: Sequence[str] = ()) -> Config:
    given = overrides(project_root(), typed)
    offer_models(given, project_root())
    with clear_errors(), hydra.initialize_config_dir(str(TEMPLATE / "conf"), version_base="1.3"):
        composed = hydra.compose("config", given, return_hydra_config=True)
        return _checked(composed, composed.hydra.runtime.choices, sweep=False)


def launch(task: Callable[..., None], typed: Sequence[str], multirun: bool) -> None:
    """Call `task` as a Hydra app: once, or for each combination of values through the chosen launcher.

    A multirun's jobs for Ray are gathered into one call, so that they run side by side.
    """
    given, driver = overrides(project_root(), typed, multirun), os.getpid()
    offer_models(given, project_root())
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
        with clear_errors():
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
    with clear_errors():
        hydra.main(str(TEMPLATE / "conf"), "config", version_base="1.3")(app)()
    if failures:
        raise failures[0]
    if for_ray:
        task(*for_ray)


def _checked(composed: DictConfig, choices: Any, sweep: bool) -> Config:
    return checked(values_of(composed), {group: choices.get(group) for group in GROUPS}, sweep)
