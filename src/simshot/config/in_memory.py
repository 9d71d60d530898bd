"""The settings of `simshot.fit`: the defaults in conf/, then a mapping. No project is read."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from simshot.config.checking import checked
from simshot.config.models import offer_models
from simshot.config.overrides import GROUPS, LISTED
from simshot.config.project import TEMPLATE
from simshot.config.resolving import clear_errors, values_of
from simshot.config.schema import Config
from simshot.fitting.settings import QuerySettings
from simshot.process import Process


def compose_in_memory(settings: Mapping[str, Any], drafted: Process | None) -> Config:
    """`settings` are as in params.yaml. The `drafted` process stands in for one from conf/process."""
    return Defaults(settings, is_drafted=bool(drafted)).config(settings, drafted)


class Defaults:
    """What Hydra composes from the groups that `settings` choose. That is slow, so a fit does it once."""

    def __init__(self, settings: Mapping[str, Any], is_drafted: bool):
        self._choices = {
            key: value for key, value in settings.items() if key in GROUPS and isinstance(value, str)
        }
        overrides = [f"{group}={option}" for group, option in self._choices.items()]
        offer_models(overrides)
        with clear_errors():
            self._composed = _defaults(overrides + ["~process"] * is_drafted)

    def query(self, settings: Mapping[str, Any]) -> QuerySettings:
        """The one section that drafting needs, before there is a process."""
        return QuerySettings.parse(self._values(settings, None)["query"], "query")

    def config(self, settings: Mapping[str, Any], drafted: Process | None) -> Config:
        taken = self._composed.hydra.runtime.choices
        return checked(self._values(settings, drafted), {group: taken.get(group) for group in GROUPS})

    def _values(self, settings: Mapping[str, Any], drafted: Process | None) -> dict[str, Any]:
        with clear_errors():
            tree: Any = OmegaConf.to_container(self._composed)
            if drafted:
                tree["process"] = drafted.model_dump(mode="json")
            for key, value in settings.items():
                if key not in self._choices and not (key in LISTED and value is None):
                    _assign(tree, key, value)
            process = tree.pop("process", None)  # a column's name may look like an interpolation
            return values_of(OmegaConf.create(tree)) | {"process": process}


def _defaults(overrides: list[str]) -> DictConfig:
    """Hydra's public way is global, and refuses to start inside a user's own Hydra app."""
    setup_globals()
    Plugins.instance()  # which registers the kinds of source below
    path = ConfigSearchPathImpl()
    path.append("hydra", "pkg://hydra.conf")
    path.append("main", f"file://{TEMPLATE / 'conf'}")
    path.append("schema", "structured://")
    return ConfigLoaderImpl(path).load_configuration("config", overrides, RunMode.RUN, from_shell=False)


def _assign(tree: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. A mapping is merged, unless it is a range; a name that exists may hold dots."""
    known = [name for name in tree if key == name or key.startswith(f"{name}.")]
    head = max(known, key=len, default=key.partition(".")[0])
    if head != key:
        value = {key.removeprefix(f"{head}."): value}
    if not isinstance(value, Mapping) or not value or {"low", "high"} <= value.keys():
        tree[head] = _plain(value)
        return
    if not isinstance(tree.get(head), dict):
        tree[head] = {}
    for name, item in value.items():
        _assign(tree[head], name, item)


def _plain(value: Any) -> Any:
    """As YAML would give it."""
    if isinstance(value, type):  # a `_target_`
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, PurePath):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value
