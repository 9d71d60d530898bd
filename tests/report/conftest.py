"""Results of real, tiny runs of the pipeline."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import yaml

from simshot.config.compose import compose
from simshot.stages.definition import stage_sections
from simshot.stages.job import Job
from simshot.stages.report import read_results

QUICK = ["experiment=smoke", "workers.count=1", "model.baselines=[]"]


def run_until_report(folder, *overrides):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        job = Job(compose([*QUICK, *overrides]), folder, folder / "out")
        for stage in list(stage_sections())[:-1]:
            import_module(f"simshot.stages.{stage}").run(job)
    return job


@pytest.fixture(scope="session")
def odd_job(tmp_path_factory):
    """A dated, steady process without a simulator, whose names and notes look like markup."""
    folder, rng = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    valve, price, purity = "_valve 流量", r"$\frac{a$ <b>cost", "</td><script>document.title='run'</script>"
    table = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=80, freq="8h")})
    table[[valve, price]] = rng.uniform(1, 9, (80, 2))
    table[purity] = 90 + table[valve] - 0.3 * table[price] + rng.normal(0, 0.1, 80)
    table.to_csv(folder / "log.csv", index=False)
    variables = {
        valve: {"role": "manipulated", "unit": "$/$", "limits": [1, 9]},
        price: {"role": "disturbance"},
        purity: {"role": "output", "unit": "<i>%"},
    }
    process = {"name": "odd", "kind": "steady", "time": "date", "variables": variables}
    process["note"] = "<img src='missing.png'> & {{ 7 * 7 }}"
    advice = {"problems": {"<u>best": {"objective": purity, "direction": "maximise"}}}
    (folder / "conf" / "process").mkdir(parents=True)
    (folder / "params.yaml").write_text("{}")
    described = yaml.safe_dump({"process": process, "advice": advice}, sort_keys=False)
    (folder / "conf" / "process" / "odd.yaml").write_text(f"# @package _global_\n{described}")
    models = "model.contenders=[ridge,gaussian_process,calibrated]"
    return run_until_report(folder, "process=odd", "query.train=log.csv", models, "learning_curve.seeds=1")


@pytest.fixture(scope="session")
def odd(odd_job):
    return read_results(odd_job.out)


@pytest.fixture(scope="session")
def pepper(tmp_path_factory):
    job = run_until_report(
        tmp_path_factory.mktemp("pepper"), "process=pepper", "model.contenders=[correlations,ridge]"
    )
    return read_results(job.out)
