"""Wall time of whole commands on two cores, in a new project with the default glycerin process. Memory is the
most that all of a command's processes held at once. Quick commands are the median of five.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.figures import figure
from benchmarks.runs import DATA, timed
from simshot.simulators.glycerin.plant import operate


def measure() -> list[dict]:
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        init = timed(top, "simshot", "init", "plant")
        project = top / "plant"

        def quick(*command: object) -> float:
            return median(timed(project, *command).seconds for _ in range(5))

        whole = timed(project, "dvc", "repro")
        figures = [
            figure("`dvc repro`", whole.seconds, "s", most=240),
            figure("`dvc repro`, memory", whole.gigabytes, "GB", most=3),
            figure("`dvc repro` with nothing changed", quick("dvc", "repro"), "s", most=3),
            figure("The report", timed(project, "simshot", "stage", "report").seconds, "s", most=10),
            figure("The report, size", (project / "out/report.html").stat().st_size / 1e6, "MB", most=5),
        ]
        with (project / "params.yaml").open("a") as params:
            params.write("query.builtin.train_hours: 220\n")
        operate().test.to_csv(project / "log.csv", index=False)
        champion = "models:/glycerin@champion"
        figures += [
            figure("`dvc repro` after ten new samples", timed(project, "dvc", "repro").seconds, "s", most=60),
            figure(
                "`simshot --help`",
                quick("simshot", "--help"),
                "s",
                most=0.3,
                peer=f"bare Python {quick(sys.executable, '-c', ''):.2f} s",
            ),
            figure("`simshot init`", init.seconds, "s"),
            figure("`simshot inspect`, 1,200 rows", quick("simshot", "inspect", "log.csv"), "s"),
            figure("`simshot advise`", quick("simshot", "advise", "out/model", "log.csv"), "s"),
        ]
        for label, model in (("a folder", "out/model"), ("the registry", champion)):
            seconds = quick("simshot", "predict", model, "log.csv", "--output", "predicted.csv")
            figures.append(figure(f"`simshot predict`, 1,200 rows, from {label}", seconds, "s"))
        for settings, most in (
            (["experiment=smoke"], 45),
            (["process=pepper"], 120),
            (["process=chamomile", f"query.train={DATA / 'chamomile/curves.csv'}"], 120),
        ):
            seconds = timed(Path(tempfile.mkdtemp(dir=top)), "simshot", "run", *settings).seconds
            figures.append(figure(f"`simshot run {settings[0]}` in an empty folder", seconds, "s", most=most))
    return figures
