"""The files that stages hand to each other, relative to the output folder. dvc.yaml lists the same."""

from pathlib import Path

CONFIG = Path("stages/config.json")

TRAIN = Path("stages/query/train.parquet")  # with `_fold`
TEST = Path("stages/query/test.parquet")  # with `_tested`: held-out rows keep the earlier ones as history
RANGES = Path("stages/query/ranges.json")
QUERY_ABOUT = Path("stages/query/about.json")

SUPPORT = Path("stages/support")
SUPPORT_ROWS = SUPPORT / "rows.parquet"  # absent without a simulator
SUPPORT_ABOUT = SUPPORT / "about.json"

EMULATOR = SUPPORT / "emulator"  # absent if the simulator is called directly
PRETRAIN = Path("stages/pretrain")
PRETRAINED = PRETRAIN / "network"  # absent if no candidate needs it
PRETRAIN_STUDY = PRETRAIN / "study.json"

FINETUNE = Path("stages/finetune")
STUDIES = FINETUNE / "studies.json"

SELECT = Path("stages/select")
SELECTION = SELECT / "selection.json"
VALIDATED = SELECT / "models"
SEMI_EMPIRICAL = SELECT / "semi_empirical.parquet"  # absent unless a model trained on generated points

EVALUATE = Path("stages/evaluate")
FINAL = EVALUATE / "predictor"
FOUND = EVALUATE / "results"  # what the report shows

SEARCH_PLOT = Path("plots/search.csv")
SWEEP_PLOT = Path("plots/sweep.csv")
PARITY_PLOT = Path("plots/parity.csv")
METRICS = Path("metrics.json")
PREDICTIONS = Path("predictions.csv")
ADVICE = Path("advice.json")
REPORT = Path("report.html")
RESULT_FILES = (SEARCH_PLOT, SWEEP_PLOT, PARITY_PLOT, METRICS, PREDICTIONS, ADVICE, REPORT)

MODEL = Path("model")
