"""Real data with no simulator, median of three seeds: `simshot init` on the first 150 rows, no edits, and the
other 103 rows as the test file.
"""

from benchmarks.figures import figure
from benchmarks.runs import DATA, interval_figure, over_seeds, score, scratch, timed, winners

TARGET = "VapourPressure"


def measure() -> list[dict]:
    folder, lines = scratch(), (DATA / "tower/tower.csv").read_text().splitlines(keepends=True)
    (folder / "first.csv").write_text("".join(lines[:151]))
    (folder / "rest.csv").write_text("".join(lines[:1] + lines[151:]))
    if not (folder / "tower").exists():
        timed(folder, "simshot", "init", "tower", "--from", "first.csv", "--target", TARGET)
    runs = over_seeds(f"query.test={folder / 'rest.csv'}", project=folder / "tower")
    others = [f"`{model}` {score(runs, model, TARGET):.2f}" for model in ("few_inputs", "ridge")]
    return [
        figure("RMSE", score(runs, "champion", TARGET), most=1.7, peer="; ".join([winners(runs), *others])),
        interval_figure("Test rows", runs, TARGET, ""),
    ]
