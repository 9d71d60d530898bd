"""For a curve process: each run's curve against its measurements, and the deviation of each method."""

from collections.abc import Mapping

import numpy as np

from simshot.data.rows import Rows
from simshot.fitting.split import MOST_CURVE_FOLDS, labelled_runs
from simshot.report.blocks import Block, Gallery, Section, Statement, Table
from simshot.report.chart import BLUE, ORANGE, Chart
from simshot.report.predictions import INTERVAL
from simshot.report.results import Results
from simshot.runtime.words import agreeing

CURVE_POINTS = 60
MOST_POINTS = 100  # of a run's measurements
MOST_CHARTS = 30


def curves(results: Results) -> Section:
    if not (results.process.traits.time_is_input and (learnt := results.predictor.rows)):
        return Section("Curves")
    blocks = _curves(results)
    left_out = "one run" if len(labelled_runs(learnt)) <= MOST_CURVE_FOLDS else "a few runs"
    for key, title in (("test_by_run", "held-out runs"), ("leave_one_run_out", f"leaving {left_out} out")):
        blocks += [
            _deviations(results, f"AAD (%) of {output}, {title}", by_model)
            for output, by_model in results.evaluation[key].items()
        ]
    blocks.append(
        "AAD is the average absolute deviation: the mean of |predicted − measured| / measured over a run. "
        "When a run is left out, every fit is redone without it. The searched settings are kept."
    )
    return Section("Curves", blocks)


def _curves(results: Results) -> list[Block]:
    process, predictor, test = results.process, results.predictor, results.test
    runs = [(test[run], run) for run in test.runs[:MOST_CHARTS]]
    total = len(test.runs) + len(results.train.runs)
    shown: list[tuple[Rows, slice | None]] = [
        *runs,
        *((results.train[run], None) for run in results.train.runs[: MOST_CHARTS - len(runs)]),
    ]
    times = np.array([np.linspace(0, rows.time.max(), CURVE_POINTS) for rows, _ in shown])
    x = np.array([rows.x[0] for rows, _ in shown]).repeat(CURVE_POINTS, axis=0)
    grid = Rows.of(process, x, time=times.ravel(), run=np.arange(len(shown)).repeat(CURVE_POINTS))
    drawn = predictor.predict_rows(grid)
    mean, low, high = (part.reshape(*times.shape, -1) for part in (drawn.mean, drawn.low, drawn.high))

    # An output that stays put along every run is a coefficient, which the parity charts show.
    changing = np.flatnonzero((np.ptp(mean, axis=1) > 1e-9 * np.abs(mean).max(axis=1)).any(axis=0))
    seconds, x_label = process.seconds_per_time_unit, f"Time ({process.time_unit})"
    blocks: list[Block] = []
    for column in changing:
        output, charts = process.outputs[column], []
        for index, (rows, tested) in enumerate(shown[: max(MOST_CHARTS // len(changing), 1)]):
            title = f"Run {rows.run_name[0]}" + " (held out)" * bool(tested)
            chart = Chart("small", title, x_label, process.label(output), results.synthetic)
            time, band = times[index] / seconds, (low[index, :, column], high[index, :, column])
            chart.axes.plot(time, mean[index, :, column], color=BLUE)
            chart.axes.fill_between(time, *band, color=BLUE, alpha=0.18, lw=0)
            points = np.flatnonzero(np.isfinite(rows.y[:, column]))
            points = points[:: len(points) // MOST_POINTS + 1]
            chart.axes.plot(rows.time[points] / seconds, rows.y[points, column], "ko", ms=3)
            if tested and results.query_about["refit"]:
                unseen = results.predicted(output)[tested][points]
                chart.axes.plot(rows.time[points] / seconds, unseen, "--", color=ORANGE)
            charts.append(chart)
        limits = np.array([chart.axes.get_ylim() for chart in charts])
        for chart in charts:  # one scale, so that the runs can be compared
            chart.axes.set_ylim(limits.min(), limits.max())
        blocks += _explained(results, output, charts, total)
    return blocks


def _explained(results: Results, output: str, charts: list[Chart], runs: int) -> list[Block]:
    are = agreeing(len(charts), "is", "are")
    cut = f" Only {len(charts)} of {runs} runs {are} drawn." * (len(charts) < runs)
    if output not in results.test_scores | results.metrics["validation"][results.champion]:
        warning = Statement(
            f"These curves rest on assumptions: {output} was never measured.",
            "They follow from the predicted coefficients and the simulator's settings, such as an "
            "assumed bed. Only the coefficients are scored.",
            caution=True,
        )
        return [warning, Gallery(charts, f"The registered model's curve for each run.{cut}")]
    caption = (
        f"Dots are measurements. The solid line is the registered model, with its {INTERVAL}. It learnt "
    )
    caption += (
        "from all these runs, so judge it by the dashed lines: predictions made before those runs were seen."
        if results.query_about["refit"]
        else "from the runs that are not marked as held out."
    )
    return [Gallery(charts, caption + cut)]


def _deviations(results: Results, title: str, by_model: Mapping[str, Mapping[str, float | None]]) -> Table:
    names = [name for name in results.ranking if name in by_model]
    runs = list(dict.fromkeys(run for each in by_model.values() for run in each))
    aad = np.array([[by_model[name].get(run) for name in names] for run in runs], float).reshape(
        -1, len(names)
    )
    rows = [[run, *values] for run, values in zip(runs, aad.round(1).tolist(), strict=True)]
    mean = [["Mean", *aad.mean(axis=0).round(1).tolist()]] if runs else []
    return Table(title, ["Run", *names], mean + rows, strong=[0])
