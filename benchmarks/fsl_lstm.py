"""The suite's ten tasks that have a simulator, all draws, as [above](#real-data) but with `model=fsl_lstm`.
No baseline is fitted beside it, which changes only the time.
"""

from scipy.stats import gmean

from benchmarks.figures import figure
from benchmarks.suite import by_task, scored, without_the_best
from benchmarks.tasks import TASKS


def measure() -> list[dict]:
    names = [name for name, task in TASKS.items() if task.simulator]
    table = scored("fsl_lstm", *names, "--set", "model=fsl_lstm", "model.baselines=[]")
    ratios, coverage = table["over_best"], 100 * table["coverage"]
    return [
        figure(
            "RMSE over the best peer's, geometric mean",
            gmean(ratios),
            "×",
            most=0.95,
            peer=without_the_best(ratios),
        ),
        figure(
            "Coverage of the 90% interval, mean", coverage.mean(), "%", peer=f"at least {coverage.min():.0f}%"
        ),
        figure("Training and predicting one draw, mean, on one core", table["seconds"].mean(), "s"),
        *by_task(table),
    ]
