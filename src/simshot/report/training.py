"""How the training went: the searches, the number of iterations, and what more samples would bring."""

import math
from typing import Any

import numpy as np
import pandas as pd

from simshot.report.blocks import Block, Gallery, Section, Statement, Table, amount, number, with_unit
from simshot.report.chart import BLUE, GREY, INK, RED, Chart, line_style
from simshot.report.results import Results
from simshot.runtime.words import count

WORTHWHILE_GAIN = 0.05  # from doubling the samples
WANTED_CUT = 0.2
FARTHEST_GUESS = 8  # times the samples at hand


def search(results: Results) -> Section:
    studies = list(results.studies.items())
    if first := results.pretraining:  # the best trial is trained again for longer, so its count would mislead
        choice = {key: value for key, value in first["choice"].items() if key != "iterations"}
        studies.insert(0, ("pretraining", first | {"choice": choice}))
    if not studies:
        return Section("Search")
    rows = [
        [
            name,
            *(
                sum(t["state"] == state for t in study["trials"])
                for state in ("complete", "pruned", "failed")
            ),
            ", ".join(f"{key} {number(value, 3)}" for key, value in study["choice"].items()),
        ]
        for name, study in studies
    ]
    failures = {trial["failure"] for _, study in studies for trial in study["trials"]} - {""}
    blocks: list[Block] = [
        Gallery(
            [_progress(name, study["trials"], results.synthetic) for name, study in studies],
            "Each trial tries one choice of settings. A pruned trial was stopped early for lagging behind. "
            "Losses are scaled differently in each search, so compare them only within a chart.",
        ),
        Table(
            "Trials and chosen settings",
            ["Search", "Complete", "Pruned", "Failed", "Chosen settings"],
            rows,
            f"Trials failed because: {'; '.join(sorted(failures)[:3])}." if failures else "",
        ),
    ]
    if results.pretraining and (scores := results.pretraining["support_test"]):
        fits = [[results.process.label(name), each["rmse"], each["r2"]] for name, each in scores.items()]
        note = (
            "On simulated rows that it never saw. This says how well it copies the simulator, not the plant."
        )
        blocks.append(Table("The pretrained network", ["Output", "RMSE", "R²"], fits, note))
    return Section("Search", blocks)


def _progress(name: str, trials: list[dict[str, Any]], synthetic: bool) -> Chart:
    chart = Chart("medium", name, "Trial", "Validation loss", synthetic)
    order, state = np.arange(len(trials)) + 1, np.array([trial["state"] for trial in trials])
    loss = np.array([trial["loss"] for trial in trials], float)
    complete, pruned, failed = (state == each for each in ("complete", "pruned", "failed"))
    best = np.fmin.accumulate(np.where(complete, loss, np.nan))
    chart.plot(order, best, "best", color=INK, drawstyle="steps-post")
    chart.dots(order[complete], loss[complete], "complete", color=BLUE)
    if pruned.any():
        chart.dots(order[pruned], loss[pruned], "pruned", color=GREY, markerfacecolor="none")
    chart.log_y()
    if failed.any():  # they have no loss, so they sit on the top edge
        edge = {"transform": chart.axes.get_xaxis_transform(), "clip_on": False}
        chart.dots(order[failed], np.ones(failed.sum()), "failed", color=RED, marker="x", ms=5, **edge)
    chart.axes.set_xlim(0.5, len(trials) + 0.5)
    chart.whole_x()
    return chart


def iterations(results: Results) -> Section:
    charts = [
        _tradeoff(name, study["sweep"], results.synthetic)
        for name, study in results.studies.items()
        if study["sweep"]
    ]
    caption = (
        "Too few iterations leave the plant unlearnt, and too many learn its noise. The chosen count is the "
        "best for all outputs together, on validation rows."
    )
    return Section("How long to train", [Gallery(charts, caption)] if charts else [])


def _tradeoff(name: str, sweep: dict[str, Any], synthetic: bool) -> Chart:
    chart = Chart("medium", name, "Iterations", "Validation R²", synthetic)
    steps, r2 = np.array(sweep["iterations"]), np.array(list(sweep["r2"].values()), float)
    for index, (output, values) in enumerate(zip(sweep["r2"], r2, strict=True)):
        chart.plot(steps, values, output, marker="o" if len(steps) < 12 else "", **line_style(index))
    chart.key(chart.axes.axvline(sweep["chosen"], color=INK, lw=0.8), f"chosen: {sweep['chosen']:,}")
    # An untrained network's R² can be far below zero, which would flatten the part that matters.
    floor = np.fmin.reduce(r2[:, sweep["iterations"].index(sweep["chosen"])]) - 1
    if (r2 < floor).any():
        chart.axes.set_ylim(floor, np.nanmax(r2) + 0.05)
    chart.whole_x()
    return chart


def learning_curve(results: Results) -> Section:
    title, curve = "How many more samples do I need?", results.selection["learning_curve"]
    if not curve or not curve["points"]:
        return Section(title, ["Run again with experiment=learning_curve to find out."])
    points = pd.DataFrame(curve["points"]).astype({"rmse": float})
    models = [name for name in results.ranking if name in curve["gain_from_doubling"]]
    outputs = list(dict.fromkeys(points["output"]))
    answers = [_samples_needed(results, models[0], output) for output in outputs]
    charts = [_learning(results, points[points["output"] == output], models, output) for output in outputs]
    caption = (
        "The median and the range over seeds. The answers extend the trend of the last three sizes, so they "
        "are estimates: the noise of the measurements sets a floor that more samples cannot lower."
    )
    return Section(title, [*answers, Gallery(charts, caption)])


def _samples_needed(results: Results, model: str, output: str) -> Statement:
    gain = results.selection["learning_curve"]["gain_from_doubling"][model][output]
    if gain is None:
        return Statement(f"For {output}, there are too few samples to see a trend.")
    have = results.query_about["train_labels"]
    doubling = (
        f"For {results.in_words(model)}, going from {have:,} samples to {2 * have:,} would cut the error by "
        f"about {gain:.0%}"
    )
    if (rmse := results.selection["models"][model]["scores"][output]["rmse"]) is not None:
        doubling += f", from {amount(rmse, results.process.variables[output].unit)}"
    if gain < WORTHWHILE_GAIN:
        return Statement(f"For {output}, more samples of the same kind would help little.", f"{doubling}.")
    factor = 2 ** (math.log(1 - WANTED_CUT) / math.log(max(1 - gain, 1e-9)))
    if factor > FARTHEST_GUESS:
        need = f"over {FARTHEST_GUESS} times the samples"
    else:
        need = f"about {count(math.ceil(float(f'{have * (factor - 1):.2g}')), 'more sample')}"
    return Statement(f"For {output}, {WANTED_CUT:.0%} less error takes {need}.", f"{doubling}.")


def _learning(results: Results, points: pd.DataFrame, models: list[str], output: str) -> Chart:
    unit = results.process.variables[output].unit
    chart = Chart("medium", output, "Measured rows", with_unit("Validation RMSE", unit), results.synthetic)
    for index, name in enumerate(models):
        rmse = points[points["model"] == name].groupby("labels")["rmse"].agg(["min", "median", "max"])
        side = "with" if results.selection["models"][name]["uses_simulator"] else "no"
        style = line_style(index)
        chart.axes.fill_between(rmse.index, rmse["min"], rmse["max"], color=style["color"], alpha=0.15, lw=0)
        chart.plot(rmse.index, rmse["median"], f"{name} ({side} simulator)", marker="o", **style)
    chart.log_y()
    chart.whole_x()
    return chart
