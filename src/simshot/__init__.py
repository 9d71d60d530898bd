"""Process models from an imperfect simulator and very few plant measurements."""

import os

# Plant data is confidential. These libraries call home by default, and read the switches on import.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
