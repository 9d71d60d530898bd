"""Extraction models with default settings, leaving one run out and redoing every fit inside the fold.

"Our best" is the candidate with the least AAD in a second leave-one-out among the fold's training runs. In
all 23 designs were scored on the 13 chamomile curves (Povh and others 2001; Rahimi and others 2011) and six
were kept, so its figure is optimistic. The peers on the paper's tables, where four Sherwood forms were
tried, are plain least-squares fits; for `yr`, all runs at one temperature and pressure are left out
together.
"""

import time
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from omegaconf import OmegaConf

from simshot.data.load import load_measured
from simshot.data.rows import Array, Rows
from simshot.models.base import Candidate, Context, Model
from simshot.models.loss import aad
from simshot.process import Process

CONF = Path(__file__).resolve().parents[1] / "conf"
CURVES = Path(__file__).resolve().parents[2] / "shared" / "data" / "chamomile" / "curves.csv"
EXTENSIONS = {"hybrid_mst0": "MST0", "hybrid_mst1": "MST1", "hybrid": "MEM"}


def measure() -> list[dict]:
    return [*(_chamomile() if CURVES.is_file() else []), *_tables("pepper"), *_tables("rosemary"), _speed()]


def _set_up(name: str) -> tuple[dict[str, Candidate], Process, Rows]:
    config = OmegaConf.load(CONF / "process" / f"{name}.yaml")
    process = Process.parse(OmegaConf.to_container(config.process), "process")
    table = instantiate(config.query.builtin).train if "query" in config else pd.read_csv(CURVES)
    simulator = instantiate(OmegaConf.load(CONF / "simulator" / f"{name}.yaml"))
    bounds = {name: process.variables[name].limits for name in process.inputs}
    context = Context(process, simulator=simulator, bounds=bounds)
    entries = OmegaConf.create({"candidates": OmegaConf.load(CONF / "candidates" / "hybrid.yaml")}).candidates
    for entry in entries.values():
        entry.pop("settings_from", None)
    candidates = {name: instantiate(entry, _partial_=True)(context) for name, entry in entries.items()}
    return candidates, process, load_measured([table], process).rows


def _row(what: str, measured: float, most: float, unit: str = "%", **peer: str) -> dict:
    target = f"≤ {most:.3g}"
    return {
        "what": what,
        "measured": measured,
        "unit": unit,
        "target": target,
        "met": measured <= most,
        **peer,
    }


def _fit_without(candidate: Candidate, rows: Rows, held: Array) -> Model:
    """Folds differ in their seeds, so that no figure rests on a lucky one."""
    context = replace(candidate.context, seed=int(np.unique(rows.run[held]).sum()))
    return replace(candidate, context=context).fit(rows.keeping_labels(~held), {})


def _chamomile() -> list[dict]:
    candidates, _, rows = _set_up("chamomile")
    runs = np.unique(rows.run).tolist()

    @cache
    def errors(name: str, *held_out: int) -> dict[int, float]:
        model = _fit_without(candidates[name], rows, np.isin(rows.run, held_out))
        parts = {run: rows[rows.run == run] for run in held_out}
        return {run: aad(part.y[:, 0], model.predict(part)[:, 0], part.run) for run, part in parts.items()}

    def chosen_without(run: int) -> str:
        pairs = [pair for pair in combinations(runs, 2) if run in pair]
        inner = {name: sum(errors(name, *pair)[sum(pair) - run] for pair in pairs) for name in candidates}
        return min(inner, key=inner.__getitem__)

    mean = {name: float(np.mean([errors(name, run)[run] for run in runs])) for name in candidates}
    best = min(EXTENSIONS, key=mean.__getitem__)
    nested = float(np.mean([errors(chosen_without(run), run)[run] for run in runs]))
    paper = ", ".join(f"{label} {mean[name]:.1f}%" for name, label in EXTENSIONS.items())
    others = ", ".join(f"{name} {value:.1f}%" for name, value in mean.items() if name not in EXTENSIONS)
    return [
        _row(f"Chamomile AAD, the paper's method with {EXTENSIONS[best]}", mean[best], 14, peer=paper),
        _row("Chamomile AAD, our best, chosen inside each fold", nested, 10, peer=others),
    ]


def _tables(name: str) -> list[dict]:
    candidates, process, rows = _set_up(name)
    known = dict(zip(process.inputs + process.outputs, np.hstack([rows.x, rows.y]).T, strict=True))
    states = np.unique(np.column_stack([known["T_K"], known["P_bar"]]), axis=0, return_inverse=True)[1]
    peers = {
        "Km_m_s": ("power law in u", [np.log(known["u_m_s"])], rows.run),
        "yr": ("Chrastil", [np.log(known["rho"]), 1e3 / known["T_K"]], states),
    }
    results = []
    for output, (label, terms, folds) in peers.items():
        ours = {
            candidate: _out_of_fold(candidates[candidate], rows, folds)[:, process.outputs.index(output)]
            for candidate in ("hybrid", "correlations")
        }
        errors = {candidate: aad(known[output], values, rows.run) for candidate, values in ours.items()}
        simple = aad(known[output], _log_linear(terms, known[output], folds), rows.run)
        peer = f"{label} {simple:.1f}%, correlations {errors['correlations']:.1f}%"
        results.append(
            _row(f"{name.title()} {output} AAD, hybrid with MEM", errors["hybrid"], simple, peer=peer)
        )
    return results


def _out_of_fold(candidate: Candidate, rows: Rows, folds: Array) -> Array:
    predicted = np.empty_like(rows.y)
    for fold in np.unique(folds):
        held = folds == fold
        predicted[held] = _fit_without(candidate, rows, held).predict(rows[held])
    return predicted


def _log_linear(terms: list[Array], measured: Array, folds: Array) -> Array:
    design, predicted = np.column_stack([np.ones(len(measured)), *terms]), np.empty(len(measured))
    for fold in np.unique(folds):
        held = folds == fold
        predicted[held] = design[held] @ np.linalg.lstsq(design[~held], np.log(measured[~held]))[0]
    return np.exp(predicted)


def _speed() -> dict:
    """A thousand curves of a thousand points through a fitted hybrid, at new conditions each time."""
    candidates, process, rows = _set_up("rosemary")
    model, rng, seconds = candidates["hybrid"].fit(rows, {}), np.random.default_rng(0), []
    times, run = np.tile(np.linspace(0, rows.time.max(), 1000), 1000), np.arange(1000).repeat(1000)
    for _ in range(5):
        x = rng.uniform(rows.x.min(axis=0), rows.x.max(axis=0), (1000, 3))
        points = Rows.of(process, x[run], time=times, run=run)
        start = time.perf_counter()
        model.predict(points)
        seconds.append(time.perf_counter() - start)
    return _row("A million curve points from the hybrid, median of five", float(np.median(seconds)), 0.2, "s")
