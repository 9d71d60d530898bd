"""What the models learnt from: the support set against the plant's measurements."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.report.blocks import Block, Gallery, Section, count
from simshot.report.chart import BLUE, ORANGE, Chart
from simshot.report.results import Results

BINS = 24
MOST_HISTOGRAMS = 60
SOURCES = {"simulator": "from the simulator", "table": "from the exported table"}


def data(results: Results) -> Section:
    process, train, about = results.process, results.train, results.support_about
    summary = (
        f"The query set, which is the plant's training data, has {count(len(train), 'row')}, "
        f"{results.query_about['train_labels']:,} of them with a measured output."
    )
    caption = "The spread of each variable in the training rows."
    if results.support:
        summary += f" The support set has {count(about['rows'], 'row')} {SOURCES[about['source']]}."
        caption = (
            "Support (simulated) against query (measured) rows. Where the support set is wider, it can teach "
            "a model what the plant has not shown. An offset between the two is the simulator's mismatch."
        )
    names = process.outputs + process.inputs
    if len(names) > MOST_HISTOGRAMS:
        caption += f" Only the first {MOST_HISTOGRAMS} of {len(names)} variables are drawn."
    charts = [chart for name in names[:MOST_HISTOGRAMS] if (chart := _histogram(results, name))]
    blocks: list[Block] = [summary, Gallery(charts, caption)]
    return Section("Data", blocks)


def _histogram(results: Results, name: str) -> Chart | None:
    def values(rows: Rows | None) -> Array:
        if rows is None:
            return np.empty(0)
        inputs, outputs = results.process.inputs, results.process.outputs
        column = rows.x[:, inputs.index(name)] if name in inputs else rows.y[:, outputs.index(name)]
        return column[np.isfinite(column)]

    support, query = values(results.support), values(results.train)
    if not (ends := [end for each in (support, query) if each.size for end in (each.min(), each.max())]):
        return None
    low, high = min(ends), max(ends)
    if np.isclose(low, high, rtol=1e-9, atol=0):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    chart = Chart("small", "", results.process.label(name), "Rows (%)", results.synthetic)
    styles = {"support": {"color": ORANGE, "fill": True, "alpha": 0.4}, "query": {"color": BLUE, "lw": 1.4}}
    for (label, style), each in zip(styles.items(), (support, query), strict=True):
        if each.size:
            counts, edges = np.histogram(each, BINS, (low, high))
            steps = chart.axes.stairs(100 * counts / each.size, edges, **style)  # type: ignore[arg-type]
            if results.support:
                chart.key(steps, label)
    return chart
