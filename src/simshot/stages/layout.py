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
EVALUATION = EVALUATE / "evaluation.json"
TEST_PREDICTIONS = EVALUATE / "predictions.parquet"
FINAL = EVALUATE / "predictor"
FINAL_ROWS = EVALUATE / "rows.parquet"  # what the final predictor learnt from

PLOTS = Path("plots")
METRICS = Path("metrics.json")
PREDICTIONS = Path("predictions.csv")
ADVICE = Path("advice.json")
MODEL = Path("model")
REPORT = Path("report.html")

RESULTS = (PLOTS, METRICS, PREDICTIONS, ADVICE, MODEL, REPORT)
