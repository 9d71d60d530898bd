"""Real data, one seed, `search=quick` and otherwise default settings. The whole pipeline runs 13 times, each
time without one run, so the searches and the choice of model happen inside each fold. These are the only
curves that we have, and dozens of designs have been scored on them, so the figure is optimistic.
"""

from collections import Counter
from statistics import mean

from benchmarks.figures import figure
from benchmarks.runs import DATA, metrics, run

OUTPUT = "extract_g"


def measure() -> list[dict]:
    data = f"query.train={DATA / 'chamomile/curves.csv'}"
    folds = [
        metrics(run("process=chamomile", "search=quick", data, f"query.test_runs=[{number}]"))
        for number in range(1, 14)
    ]

    def averaged(key: str, model: str = "") -> float:
        return mean(fold["test"][model or fold["champion"]][OUTPUT][key] for fold in folds)

    wins = Counter(fold["champion"] for fold in folds)
    fixed = [
        f"`{m}` {averaged('aad', m):.1f}%" for m in ("calibrated", "hybrid", "hybrid_refined", "residual")
    ]
    beside = f"won by {', '.join(f'`{m}` ×{n}' for m, n in wins.most_common())}; alone: {', '.join(fixed)}"
    interval = f"width {averaged('width'):.2f} g, interval score {averaged('interval_score'):.2f} g"
    return [
        figure("Mean AAD of `auto`, leaving one run out", averaged("aad"), "%", most=10, peer=beside),
        figure("Coverage of the 90% interval", 100 * averaged("coverage"), "%", 80, 97, interval),
    ]
