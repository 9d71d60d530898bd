"""The type of every setting. The values live in conf/."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from simshot.operating.advice.settings import AdviceSettings
from simshot.process import Process, Settings


def _listed(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


Names = Annotated[list[str], BeforeValidator(_listed)]


class Query(Settings):
    train: Names
    test: Names
    shots: PositiveInt | None
    builtin: dict[str, Any] | None
    test_share: float = Field(gt=0, le=0.5)
    test_runs: Names
    folds: int = Field(ge=2)


class Support(Settings):
    rows: PositiveInt
    widen: NonNegativeFloat


class Rates(Settings):
    learning_rate: Any
    l2: Any
    optimiser: Any


class Sizes(Settings):
    layers: Any
    nodes: Any


class Network(Settings):
    ignore: Names
    rates: Rates
    sizes: Sizes


class Pretrain(Settings):
    iterations: PositiveInt
    final_iterations: PositiveInt
    batch_rows: PositiveInt
    reading_bias: NonNegativeFloat
    needed: bool = True  # derived: whether any compared candidate starts from it


class Training(Settings):
    iterations: PositiveInt
    batch_rows: PositiveInt
    check_every: PositiveInt
    patience: PositiveInt


class Finetune(Training):
    freeze: Names | None
    freezings: dict[str, Names | None]
    space: Rates
    rescale: bool
    anchored: bool
    extra_rows: NonNegativeInt


class Search(Settings):
    trials: PositiveInt
    random_trials: PositiveInt
    in_flight: PositiveInt
    prune: bool


class ModelChoice(Settings):
    contenders: Names = Field(min_length=1)
    baselines: Names
    average: bool


class Calibration(Settings):
    starts: PositiveInt


class LearningCurve(Settings):
    seeds: NonNegativeInt


class Trainer(Settings):
    accelerator: Literal["cpu", "auto", "cuda", "mps"]


class Workers(Settings):
    count: PositiveInt | None
    ray: str | None = Field(None, pattern=r"^[^/]+:\d+$")


class Config(Settings):
    process: Process
    simulator: dict[str, Any]  # empty, {"table": file}, or {"_target_": class, argument: value}
    query: Query
    support: Support
    network: Network
    pretrain: Pretrain
    finetune: Finetune
    scratch: Training
    calibration: Calibration
    candidates: dict[str, dict[str, Any]]
    model: ModelChoice
    search: Search
    learning_curve: LearningCurve
    advice: AdviceSettings
    trainer: Trainer
    workers: Workers
    seed: NonNegativeInt
    out: str | None
    # Derived, and not for users to set:
    choices: dict[str, str | None] = Field(default_factory=dict)  # the option taken in each Hydra group
    sweep: bool = False  # whether this is one job of a multirun
    varied: list[str] = Field(default_factory=list)  # its own values of the swept settings, as KEY=VALUE
    fingerprint: dict[str, str] = Field(default_factory=dict)
