"""Wall time of whole commands on two cores, in a new project with the default glycerin process. Memory is the
most that all of a command's processes held at once. A command that takes under five seconds is the median of
five. The files are synthetic logs that continue the training log, with both results in every twelfth row.
"""

import sys
import tempfile
from itertools import count
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks.figures import figure
from benchmarks.runs import DATA, timed
from simshot.commands.check import DRIFTED
from simshot.simulators.glycerin.plant import ROWS_PER_HOUR, operate

QUICK_S, REPEATS = 5, 5
MODEL, CHAMPION = "out/model", "models:/glycerin@champion"
SMALL_HOURS, LARGE_HOURS = 200, 2_000
LATEST_ROWS = 24  # the history that one prediction needs
_numbers = count()


def measure() -> list[dict]:
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        timed(top, "simshot", "init", "plant")
        project = top / "plant"
        return [*_pipeline(project), *each_command(project), *_new_samples(project), *_other_runs(top)]


def _seconds(folder: Path, *command: object) -> float:
    """In each run, NEW stands for a name that is not yet taken."""

    def once() -> float:
        new = f"new{next(_numbers)}"
        words = [word.replace("NEW", new) if isinstance(word, str) else word for word in command]
        return timed(folder, *words, statuses=(0, DRIFTED)).seconds

    first = once()
    return median([first, *(once() for _ in range(REPEATS - 1))]) if first < QUICK_S else first


def _pipeline(project: Path) -> list[dict]:
    whole = timed(project, "dvc", "repro")
    return [
        figure("`dvc repro`", whole.seconds, "s", most=240),
        figure("`dvc repro`, memory", whole.gigabytes, "GB", most=3),
        figure("`dvc repro` with nothing changed", _seconds(project, "dvc", "repro"), "s", most=3),
        figure("The report", timed(project, "simshot", "stage", "report").seconds, "s", most=10),
        figure("The report, size", (project / "out/report.html").stat().st_size / 1e6, "MB", most=5),
    ]


def each_command(project: Path) -> list[dict]:
    """In a project that has been trained."""
    for name, hours in (("small.csv", SMALL_HOURS), ("large.csv", LARGE_HOURS)):
        operate(test_hours=hours).test.to_csv(project / name, index=False)
    large_update = timed(project, "simshot", "update", MODEL, "large.csv", "--output", "large_model").seconds
    small, large = (f"{hours * ROWS_PER_HOUR:,} rows" for hours in (SMALL_HOURS, LARGE_HOURS))
    logs = {small: "small.csv", large: "large.csv"}

    def seconds(line: str) -> float:
        return _seconds(project, "simshot", *line.split())

    def pair(what: str, line: str, sizes: dict[str, object]) -> dict:
        (label, first), (other, second) = ((name, seconds(line.format(x))) for name, x in sizes.items())
        return figure(f"{what}, {label}", first, "s", peer=f"{other}: {second:.3g} s")

    bare, pandas = (_seconds(project, sys.executable, "-c", code) for code in ("", "import pandas"))
    starting = f"bare Python {bare:.2f} s, `import pandas` {pandas:.2f} s"
    pd.read_csv(project / "small.csv")[:LATEST_ROWS].to_csv(project / "latest.csv", index=False)
    latest = seconds(f"predict {CHAMPION} latest.csv --output NEW.csv")
    small_update = seconds(f"update {MODEL} small.csv --output NEW")
    return [
        figure("`simshot --help`", seconds("--help"), "s", most=0.3, peer=starting),
        pair("`simshot init`", "init ../NEW --from {} --target production product_water", logs),
        pair("`simshot inspect`", "inspect {}", logs),
        pair("`simshot predict` from a folder", f"predict {MODEL} {{}} --output NEW.csv", logs),
        pair("`simshot predict` from the registry", f"predict {CHAMPION} {{}} --output NEW.csv", logs),
        figure(
            f"The same for {LATEST_ROWS} rows, over `import pandas`",
            latest / pandas,
            "×",
            most=3,
            peer=f"{latest:.2f} s",
        ),
        pair("`simshot advise`", f"advise {MODEL} {{}}", logs),
        pair("`simshot check`", f"check {MODEL} {{}}", logs),
        figure(f"`simshot update`, {small}", small_update, "s", peer=f"{large}: {large_update:.3g} s"),
        pair("`simshot suggest`", f"suggest {MODEL} --count {{}} --output NEW.csv", {"3 tests": 3, "30": 30}),
        figure("`simshot export` to ONNX", seconds(f"export {MODEL} --output NEW.onnx"), "s"),
        figure("`simshot export` to a workbook", seconds(f"export {MODEL} --output NEW.xlsx"), "s"),
        pair("`simshot design`", "design --cases {} --output NEW.csv", {"200 cases": 200, "20,000": 20_000}),
    ]


def _new_samples(project: Path) -> list[dict]:
    with (project / "params.yaml").open("a") as params:
        params.write("query.builtin.train_hours: 220\n")
    return [figure("`dvc repro` after ten new samples", timed(project, "dvc", "repro").seconds, "s", most=60)]


def _other_runs(top: Path) -> list[dict]:
    figures = []
    for settings, most in (
        (["experiment=smoke"], 45),
        (["process=pepper"], 120),
        (["process=chamomile", f"query.train={DATA / 'chamomile/curves.csv'}"], 120),
    ):
        seconds = timed(Path(tempfile.mkdtemp(dir=top)), "simshot", "run", *settings).seconds
        figures.append(figure(f"`simshot run {settings[0]}` in an empty folder", seconds, "s", most=most))
    return figures
