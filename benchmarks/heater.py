"""Real data, default settings, one seed: three training runs of 20 temperatures each, and ten test runs."""

from benchmarks.figures import figure
from benchmarks.runs import DATA, interval_figure, metrics, run, score, winners


def measure() -> list[dict]:
    files = [f"query.{part}={DATA / 'heater' / part}.csv" for part in ("train", "test")]
    runs = [metrics(run("process=heater", *files))]
    rmse = {
        m: score(runs, m, "T1_C", "mean_run_rmse")
        for m in ("champion", "simulator", "calibrated", "gaussian_process")
    }
    beside = "; ".join([winners(runs), *(f"`{m}` {rmse[m]:.2f} °C" for m in list(rmse)[1:])])
    return [
        figure("Mean of the test runs' RMSE", rmse["champion"], "°C", most=1.65, peer=beside),
        interval_figure("Test rows", runs, "T1_C", "°C"),
    ]
