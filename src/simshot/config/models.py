"""`model=NAME` for any candidate, with no file in conf/model/ for each."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from hydra.core.config_store import ConfigStore

from simshot.config.project import TEMPLATE

BASELINES = ("mean", "last_result", "ridge", "simulator")
ONLY_BASELINES = ("last_result",)  # it is told earlier results, so it cannot be chosen


def built_in_candidates() -> list[str]:
    files = sorted((TEMPLATE / "conf" / "candidates").glob("*.yaml"))
    return [name for file in files for name in yaml.safe_load(file.read_bytes())]


def offer_models(overrides: Sequence[str], *roots: Path) -> None:
    """Give Hydra an option for each built-in candidate, and for each name that `overrides` choose.

    A file of that name, here or in the projects at `roots`, wins.
    A name that turns out to be no candidate is refused later.
    """
    chosen = [each.removeprefix("model=") for each in overrides if each.startswith("model=")]
    filed = {path.stem for root in (TEMPLATE, *roots) for path in root.glob("conf/model/*.yaml")}
    for name in {*built_in_candidates(), *re.findall(r"[\w-]+", " ".join(chosen))} - filed:
        baselines = [other for other in BASELINES if other != name]
        node = {"contenders": [name], "baselines": baselines, "average": False}
        ConfigStore.instance().store(name, node, group="model")
