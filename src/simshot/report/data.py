"""What the models learnt from: the measurements and their faults, beside the simulated cases."""

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.fitting.selection import set_aside_notes
from simshot.report.blocks import Block, Bullets, Gallery, Section, Statement
from simshot.report.chart import BLUE, ORANGE, Chart
from simshot.report.results import Results
from simshot.runtime.words import agreeing, count

BINS = 24
MOST_HISTOGRAMS = 60


def data(results: Results) -> Section:
    process, train, about = results.process, results.train, results.support_about
    summary = (
        f"The plant's training data has {count(len(train), 'row')}, "
        f"{results.query_about['train_labels']:,} of them with a measured output."
    )
    caption = "The spread of each variable in the training rows."
    if results.support:
        are = agreeing(about["rows"], "is", "are")
        summary += f" There {are} also {count(about['rows'], 'simulated row')}."
        caption = (
            "Simulated against measured rows. Where the simulated ones reach further, they can teach "
            "a model what the plant has not shown. An offset between the two is the simulator's mismatch."
        )
    names = process.outputs + process.inputs
    if len(names) > MOST_HISTOGRAMS:
        caption += f" Only the first {MOST_HISTOGRAMS} of {len(names)} variables are drawn."
    charts = [chart for name in names[:MOST_HISTOGRAMS] if (chart := _histogram(results, name))]
    return Section("Data", [*_faults(results), summary, *_notes(results), Gallery(charts, caption)])


def _faults(results: Results) -> list[Block]:
    blocks: list[Block] = []
    if results.drift:
        blocks.append(Statement("The plant has drifted.", " ".join(results.drift), caution=True))
    if results.known_drift:
        blocks.append(Statement("The model has followed an earlier change.", " ".join(results.known_drift)))
    if faults := results.evaluation["set_aside"]:
        answer = f"{count(len(faults), 'fault')} in the data played no part in the fit."
        blocks.append(Statement(answer, " ".join(set_aside_notes(faults)), caution=True))
    return blocks


def _notes(results: Results) -> list[Block]:
    notes = [("", note) for note in results.query_about["notes"]]
    notes += [("Credits and assumptions:", results.process.note)] * bool(results.process.note)
    return [Bullets(notes)] if notes else []


def _histogram(results: Results, name: str) -> Chart | None:
    def values(rows: Rows | None) -> Array:
        if rows is None:
            return np.empty(0)
        inputs, outputs = results.process.inputs, results.process.outputs
        column = rows.x[:, inputs.index(name)] if name in inputs else rows.y[:, outputs.index(name)]
        return column[np.isfinite(column)]

    simulated, measured = values(results.support), values(results.train)
    if not (ends := [end for each in (simulated, measured) if each.size for end in (each.min(), each.max())]):
        return None
    low, high = min(ends), max(ends)
    if np.isclose(low, high, rtol=1e-9, atol=0):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    chart = Chart("small", "", results.process.label(name), "Rows (%)", results.synthetic)
    styles = {
        "simulated": {"color": ORANGE, "fill": True, "alpha": 0.4},
        "measured": {"color": BLUE, "lw": 1.4},
    }
    for (label, style), each in zip(styles.items(), (simulated, measured), strict=True):
        if each.size:
            counts, edges = np.histogram(each, BINS, (low, high))
            steps = chart.axes.stairs(100 * counts / each.size, edges, **style)  # type: ignore[arg-type]
            if results.support:
                chart.key(steps, label)
    return chart
