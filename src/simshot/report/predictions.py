"""Predicted against measured, on the test rows: over time, and as parity."""

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from simshot.data.rows import Array
from simshot.predictor.intervals import INTERVAL_LEVEL
from simshot.report.blocks import Block, Gallery, Section, with_unit
from simshot.report.chart import BLUE, GREY, Chart, Size, line_style
from simshot.report.results import Results
from simshot.runtime.words import count

POINT_BUDGET = 2400  # for each kind of line, shared among the outputs; it bounds the page's size
FEW_DOTS = 30
MOST_MODELS = 9  # in one chart
INTERVAL = f"{INTERVAL_LEVEL:.0%} interval"


def predictions(results: Results) -> Section:
    outputs, traits = list(results.test_scores), results.process.traits
    thinned = " Long series are thinned evenly for drawing; the scores use every row."
    thinned *= len(results.test) > _most_points(results)
    blocks: list[Block] = []
    if not traits.time_is_input:
        caption = "The test rows, predicted from the inputs alone."
        if results.process.start_rows:
            caption = (
                f"The test rows. Measurements in the first {count(results.process.start_rows, 'row')} of a "
                "run may start the model, and are not scored. It reads no later one."
            )
        blocks.append(Gallery([over_time(results, output) for output in outputs], caption + thinned))
    caption = "A perfect model would put every point on the diagonal."
    blocks.append(Gallery([_parity(results, output) for output in outputs], caption + thinned))
    if traits.has_memory and len(results.ranking) > 1:
        caption = "The chosen model beside the others. A line that leaves the chart is far off."
        if len(results.ranking) > MOST_MODELS:
            caption += f" Only the best {MOST_MODELS} of {len(results.ranking)} models are drawn."
        blocks.append(Gallery([_rivals(results, output) for output in outputs], caption))
    return Section("Predicted against measured", blocks)


def picture(results: Results, output: str) -> tuple[Chart, str]:
    """The one chart of the first screen, and how to read it."""
    if results.process.traits.has_memory:
        caption = "The line is the model, on results that it had not seen. Most dots should lie in its band."
        return over_time(results, output, "medium"), caption
    caption = "Each dot is a result that the model had not seen. The nearer the diagonal, the better."
    return _parity(results, output), caption


def over_time(results: Results, output: str, size: Size = "wide") -> Chart:
    """The champion's predictions and their interval."""
    title = f"{output}: predicted and measured" if size == "wide" else output
    chart, time = _timeline(results, output, title, size)
    columns = [results.predicted(output + suffix) for suffix in ("", "_low", "_high")]
    if results.process.traits.rows_stand_alone:  # rows stand alone, so no line joins them
        rows = _thinned(results, np.isfinite(results.measured(output)))
        mean, low, high = (column[rows] for column in columns)
        chart.dots(time[rows], mean, "predicted", color=BLUE, marker="_", markersize=6)
        chart.key(chart.axes.vlines(time[rows], low, high, color=BLUE, alpha=0.25, lw=2.5), INTERVAL)
    else:
        time, mean, low, high = _lines(results, time, *columns)
        chart.plot(time, mean, "predicted", color=BLUE)
        chart.key(chart.axes.fill_between(time, low, high, color=BLUE, alpha=0.18, lw=0), INTERVAL)
    return chart


def _rivals(results: Results, output: str) -> Chart:
    chart, time = _timeline(results, output, f"{output}: several models")
    low, high = chart.axes.get_ylim()
    names = [results.champion, *(name for name in results.ranking if name != results.champion)]
    for index, name in enumerate(names[:MOST_MODELS]):
        x, y = _lines(results, time, results.rivals[name][:, results.process.outputs.index(output)])
        emphasis = {"lw": 1.0} if index else {"lw": 1.6, "zorder": 2.5}
        chart.plot(x, y, name, **line_style(index), **emphasis)
    (least, most), room = chart.axes.get_ylim(), (high - low) / 2
    chart.axes.set_ylim(max(least, low - room), min(most, high + room))
    return chart


def _timeline(results: Results, output: str, title: str, size: Size = "wide") -> tuple[Chart, Array]:
    """A chart of the measurements, and (rows,) where each test row lies along it."""
    process, time = results.process, results.test.time
    steps, dated = np.diff(time, prepend=time[0]), results.query_about["dated"]
    label = "Date" if dated else f"Time ({process.time_unit})"
    if process.traits.rows_stand_alone and (not process.time or (steps < 0).any()):
        time, label, dated = np.arange(len(time)) + 1.0, "Test row", False
    elif (steps < 0).any():  # each run has its own clock
        time = np.where(steps < 0, process.step_s or 0, steps).cumsum() / process.seconds_per_time_unit
        label, dated = f"Time, with the runs end to end ({process.time_unit})", False
    else:
        time = time / (86400 if dated else process.seconds_per_time_unit)  # matplotlib counts days
    chart = Chart(size, title, label, process.label(output), results.synthetic)
    if dated:
        locator = AutoDateLocator(tz="UTC", minticks=3, maxticks=10 if size == "wide" else 6)
        chart.axes.xaxis.set_major_locator(locator)
        chart.axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz="UTC"))
    measured = results.measured(output)
    rows = _thinned(results, np.isfinite(measured))
    chart.dots(time[rows], measured[rows], "measured", zorder=3, markersize=_dot_size(rows))
    chart.axes.margins(x=0.01)
    return chart, time


def _parity(results: Results, output: str) -> Chart:
    unit = results.process.variables[output].unit
    chart = Chart(
        "medium", output, with_unit("Measured", unit), with_unit("Predicted", unit), results.synthetic
    )
    are_few = results.process.traits.whole_runs or np.isfinite(results.measured(output)).sum() < FEW_DOTS
    if are_few and (left_out := results.left_out(output)):  # show all that was predicted without being seen
        _, measured, predicted = left_out
        rows = _thinned(results, np.isfinite(measured))
        chart.dots(measured[rows], predicted[rows], "left out in turn", color=GREY, mfc="none", ms=5)
    measured = results.measured(output)
    rows = _thinned(results, np.isfinite(measured))
    chart.dots(measured[rows], results.predicted(output)[rows], "kept back", color=BLUE, ms=_dot_size(rows))
    ends = (*chart.axes.get_xlim(), *chart.axes.get_ylim())
    span = min(ends), max(ends)
    chart.axes.plot(span, span, color=GREY, lw=0.8, zorder=1)
    chart.axes.set(xlim=span, ylim=span)
    return chart


def _lines(results: Results, *columns: Array) -> list[Array]:
    """The columns, thinned, with a gap between runs."""
    rows = _thinned(results, np.ones(len(results.test), bool))
    gaps = np.flatnonzero(np.diff(results.test.run[rows])) + 1
    if len(gaps) > len(rows) / 4:  # gaps would leave no line to see
        gaps = gaps[:0]
    return [np.insert(column[rows], gaps, np.nan) for column in columns]


def _thinned(results: Results, wanted: Array) -> Array:
    rows = np.flatnonzero(wanted)
    return rows[:: max(-(-len(rows) // _most_points(results)), 1)]


def _most_points(results: Results) -> int:
    return POINT_BUDGET // max(len(results.test_scores), 2)


def _dot_size(rows: Array) -> float:
    return 3.5 if len(rows) < 300 else 1.5
