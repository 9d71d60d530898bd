"""All the settings: those of a fit, and those of the pipeline around it."""

from typing import Any

from pydantic import Field, PositiveInt

from simshot.fitting.settings import FitSettings
from simshot.operating.advice.settings import AdviceSettings
from simshot.process import Settings


class Workers(Settings):
    count: PositiveInt | None
    ray: str | None = Field(None, pattern=r"^[^/]+:\d+$")


class Config(FitSettings):
    simulator: dict[str, Any]  # empty, {"table": file}, or {"_target_": class, argument: value}
    advice: AdviceSettings
    workers: Workers
    out: str | None
    # Derived, and not for users to set:
    choices: dict[str, str | None] = Field(default_factory=dict)  # the option taken in each Hydra group
    sweep: bool = False  # whether this is one job of a multirun
    varied: list[str] = Field(default_factory=list)  # its own values of the swept settings, as KEY=VALUE
    fingerprint: dict[str, str] = Field(default_factory=dict)
