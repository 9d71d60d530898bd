"""The first draw of each of the suite's fourteen tasks, and the synthetic virtual plant, fitted with default
settings and exported. "Stated" is the export's own measure of its added error over the model's, on made-up
rows. "On test rows" runs the ONNX file in onnxruntime on the task's test rows: its gap to the model, over the
model's real RMSE, on the rows that it calls in range. Each is of the worst output. Times are of one core,
with one file written.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from scipy.stats import gmean

import simshot
from benchmarks.figures import figure
from benchmarks.runs import run
from benchmarks.tasks import TASKS, fitted
from simshot.data.rows import read_rows
from simshot.operating.export import graph, workbook
from simshot.operating.export.columns import as_cells
from simshot.operating.export.portable import MOST_ADDED, Portable


def models():
    """Each with its test rows, and how many first rows of a run are not scored."""
    for task in TASKS.values():
        model = fitted(task, *task.split(0))
        yield task.name, model, model.request(task.split(0)[1]).rows, task.unscored_rows
    out = run("process=glycerin", "seed=0")
    model = simshot.load(out)
    yield "glycerin", model, read_rows(out / "stages/query/test.parquet", model.process), 0


def replayed(path, portable, rows):
    """The prediction, low, high and range check, a row a call."""
    session = onnxruntime.InferenceSession(path)
    widths, answers = {each.name: each.shape[1] for each in session.get_inputs()}, []
    cells = as_cells(portable.inputs, rows.coordinates(portable.process))
    for span in rows.runs:
        state = np.zeros((1, widths.get("state", 0)))
        for inputs, start in zip(cells[span], rows.given[span], strict=True):
            feed = {"inputs": inputs[None], "start": start[None], "state": state}
            results = session.run(None, {name: feed[name] for name in widths})
            answers.append(results[:4])
            state = results[-1]
    return [np.concatenate(part) for part in zip(*answers, strict=True)]


def trial(model, rows, unscored, folder):
    started = time.process_time()
    portable = Portable.of(model)
    graph.write(portable, folder / "model.onnx")
    seconds = time.process_time() - started
    workbook.write(portable, folder / "model.xlsx")
    rows, measured = model.filled(rows), rows.targets
    for span in rows.runs:
        measured[span][:unscored] = np.nan
    own, (mean, low, high, check) = model.predict_rows(rows), replayed(folder / "model.onnx", portable, rows)
    scored = np.isfinite(measured).all(axis=1)
    inside = scored & (check == 0)

    def rmse(errors, chosen):
        return (
            np.sqrt((errors[chosen] ** 2).mean(axis=0)) if chosen.any() else np.full(errors.shape[1], np.nan)
        )

    return {
        "stated": max(each.share for each in portable.added),
        "real": (rmse(mean - own.mean, inside) / rmse(own.mean - measured, inside)).max(),
        "rmse": gmean(rmse(mean - measured, scored) / rmse(own.mean - measured, scored)),
        "coverage": ((low <= measured) & (measured <= high))[scored].mean(),
        "own coverage": ((own.low <= measured) & (measured <= own.high))[scored].mean(),
        "width": gmean((high - low)[scored].mean(axis=0) / (own.high - own.low)[scored].mean(axis=0)),
        "agree": ((check <= 1) == (own.domain == "plant")).mean(),
        "in range": inside.sum() / scored.sum(),
        "seconds": seconds,
        **{kind: (folder / f"model.{kind}").stat().st_size / 1e3 for kind in ("onnx", "xlsx")},
    }


def measure() -> list[dict]:
    trials, refused = {}, []
    for name, *case in models():
        with TemporaryDirectory() as folder:
            try:
                trials[name] = trial(*case, Path(folder))
            except simshot.SimshotError as refusal:
                refused.append(f"`{name}`")
                print(refusal, file=sys.stderr)
    every = {key: np.array([each[key] for each in trials.values()]) for key in next(iter(trials.values()))}

    def name_of_worst(key):
        return f"`{list(trials)[np.nanargmax(every[key])]}`"

    def worst(key):
        return f"most {np.nanmax(every[key]):.3g}, {name_of_worst(key)}"

    def beside(each):
        real = f"{each['real']:.2f} × on" if each["in range"] else "no figure on"
        return (
            f"{real} test rows ({each['in range']:.0%} in range); {each['seconds']:.0f} s; "
            f"ONNX {each['onnx']:.0f} kB, workbook {each['xlsx'] / 1e3:.1f} MB"
        )

    share, own = (
        len(trials) / (len(trials) + len(refused)),
        f"the models' own {every['own coverage'].mean():.1%}",
    )
    return [
        figure("Exported", 100 * share, "%", peer=f"refused: {', '.join(refused) or 'none'}"),
        figure("Added error over the model's own on test rows, median", np.nanmedian(every["real"]), "×"),
        figure(
            "The same, worst task", np.nanmax(every["real"]), "×", most=MOST_ADDED, peer=name_of_worst("real")
        ),
        figure("RMSE over the model's, out of range too", gmean(every["rmse"]), "×", peer=worst("rmse")),
        figure("Coverage of the 90% interval, mean", 100 * every["coverage"].mean(), "%", peer=own),
        figure("Its width over the model's", gmean(every["width"]), "×", peer=worst("width")),
        figure("Rows on which the range check agrees with `domain`", 100 * every["agree"].mean(), "%"),
        figure("Exporting, median", np.median(every["seconds"]), "s", peer=worst("seconds")),
        *(
            figure(f"`{name}`: stated added error", each["stated"], "×", most=MOST_ADDED, peer=beside(each))
            for name, each in trials.items()
        ),
    ]
