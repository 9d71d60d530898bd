"""The candidate in docs/extending.md, from a project's folder to a served model."""

import json
import re
import shutil
import sys

import pandas as pd

from tests.pipeline.project import REPOSITORY, Project

SERVE = """
import mlflow.pyfunc, pandas
print(mlflow.pyfunc.load_model("model").predict(pandas.read_csv("plant.csv")).to_json())
"""


def test_it_is_trained_under_dvc_and_predicts_without_the_project(project, tmp_path):
    manual = (REPOSITORY / "docs/extending.md").read_text(encoding="utf-8")
    (source,) = re.findall(r"```python\n(# neighbours\.py\n.*?)```", manual, re.DOTALL)
    (settings,) = re.findall(r"```yaml\n(# params\.yaml\n.*?)```", manual, re.DOTALL)
    project.with_reactor().under_dvc()
    (project / "neighbours.py").write_text(source)
    (project / "params.yaml").write_text(f"process: reactor\nquery.train: plant.csv\n{settings}")
    project.call(
        sys.executable, "-c", "import simshot, neighbours; simshot.check_candidate(neighbours.Nearest)"
    )
    project.call("dvc", "repro")
    assert project.read("out/metrics.json")["champion"] == "nearest"
    assert "the mean of the nearest samples" in (project / "out/report.html").read_text()

    elsewhere = Project(tmp_path / "elsewhere")
    shutil.copytree(project / "out/model", elsewhere / "model")
    shutil.copy(project / "plant.csv", elsewhere.root)
    elsewhere.call("simshot", "predict", "model", "plant.csv", "--output", "predicted.csv")
    predicted, measured = (
        pd.read_csv(elsewhere / name)["conversion"] for name in ("predicted.csv", "plant.csv")
    )
    assert predicted.corr(measured) > 0.95
    served = json.loads(elsewhere.call(sys.executable, "-c", SERVE).splitlines()[-1])
    pd.testing.assert_series_equal(pd.DataFrame(served)["conversion"], predicted, check_index=False)
