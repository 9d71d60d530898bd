"""Fitting a synthetic plant, and running its export as docs/export.md says to."""

import json

import numpy as np
import onnxruntime
import pandas as pd

from simshot.api.predictor import Predictor
from simshot.config.in_memory import compose_in_memory
from simshot.fitting.setup import Setup
from simshot.fitting.whole import fit_all
from simshot.process import Process

HEAT, FEED, GRADE, PURITY = "=1+1", 'feed "A"\x07\'s', "品級", "Чистота"


def steady_table(count, seed):
    rng = np.random.default_rng(seed)
    heat, feed, second = rng.uniform(60, 90, count), rng.uniform(2, 4, count), rng.random(count) < 0.5
    purity = 97 + 5 * np.tanh((heat - 75) / 8) - feed + 2 * second + rng.normal(0, 0.3, count)
    duty = heat * feed + rng.normal(0, 4, count)
    grade = np.where(second, "=B", "A*")
    return pd.DataFrame({HEAT: heat, GRADE: grade, FEED: feed, PURITY: purity.clip(0, 100), "duty": duty})


def fitted(table, described, model, simulator=None):
    process = Process.parse({"name": "plant"} | described, "process")
    config = compose_in_memory({"model": model, "query.folds": 3, "support.rows": 200}, process)
    return Predictor.around(fit_all(Setup(config, simulator), [table], [])[0], None)


def metadata(path):
    stored = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    return {key: json.loads(text) for key, text in stored.items()}


def run_onnx(path, table):
    """Each result for the rows of `table`, which are one run. It knows only what the file says."""
    session, about = onnxruntime.InferenceSession(path), metadata(path)
    columns = [
        table[each["name"]].map({level: n for n, level in enumerate(each["levels"])})
        if "levels" in each
        else pd.to_numeric(table[each["name"]], errors="coerce")
        for each in about["inputs"]
    ]
    inputs = np.column_stack(columns).astype(float)
    names, widths = (
        [each.name for each in session.get_outputs()],
        {i.name: i.shape[1] for i in session.get_inputs()},
    )
    if "state" not in widths:
        return dict(zip(names, session.run(None, {"inputs": inputs}), strict=True))
    starts = table[[each["name"] for each in about["start"]]].to_numpy(float)
    state, answers = np.zeros((1, widths["state"])), []
    for row, start in zip(inputs, starts, strict=True):
        feed = {"inputs": row[None], "start": start[None], "state": state}
        *results, state = session.run(None, {name: feed[name] for name in widths})
        answers.append(results)
    return dict(zip(names[:-1], map(np.concatenate, zip(*answers, strict=True)), strict=True))
