"""The type of every setting that a fit reads. The values live in conf/."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from simshot.process import Process, Settings

FEWEST_CALLS = 20


def _listed(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list) else [value]


Names = Annotated[list[str], BeforeValidator(_listed)]


class QuerySettings(Settings):
    train: Names
    test: Names
    shots: PositiveInt | None
    builtin: dict[str, Any] | None
    test_share: float = Field(gt=0, le=0.5)
    test_runs: Names
    folds: int = Field(ge=2)


class Screening(Settings):
    enabled: bool = True
    keep: Names = Field(default_factory=list)


class SupportSettings(Settings):
    rows: PositiveInt
    widen: NonNegativeFloat
    needed: bool = True  # derived: whether anything is pretrained on it


class Budget(Settings):
    calls: Annotated[int, Field(ge=FEWEST_CALLS)] | Literal["unlimited"] | None = None
    folder: str | None = None
    check_units: bool = True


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


class TrainingSettings(Settings):
    iterations: PositiveInt
    batch_rows: PositiveInt
    check_every: PositiveInt
    patience: PositiveInt


class Finetune(TrainingSettings):
    freeze: Names | None
    freezings: dict[str, Names | None]
    space: Rates
    rescale: bool
    anchored: bool
    extra_rows: NonNegativeInt
    lesson: NonNegativeInt = 0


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


class FitSettings(Settings):
    process: Process
    query: QuerySettings
    screening: Screening = Screening()
    support: SupportSettings
    budget: Budget = Budget()
    network: Network
    pretrain: Pretrain
    finetune: Finetune
    scratch: TrainingSettings
    calibration: Calibration
    candidates: dict[str, dict[str, Any]]
    model: ModelChoice
    search: Search
    learning_curve: LearningCurve
    trainer: Trainer
    seed: NonNegativeInt
