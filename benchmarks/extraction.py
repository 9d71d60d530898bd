"""The paper's method with default settings, leaving one run out and redoing every fit and extension inside
the fold, with another seed in each. The peers on the paper's tables are plain least-squares fits; for `yr`,
all runs at one temperature and pressure are left out together.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from omegaconf import OmegaConf

from benchmarks.figures import figure
from simshot.data.load import load_measured
from simshot.data.rows import Array, Rows
from simshot.fitting.candidates import NO_ARGUMENTS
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
        for key in NO_ARGUMENTS:
            entry.pop(key, None)
    candidates = {name: instantiate(entry, _partial_=True)(context) for name, entry in entries.items()}
    return candidates, process, load_measured([table], process).rows


def _fit_without(candidate: Candidate, rows: Rows, held: Array) -> Model:
    """Folds differ in their seeds, so that no figure rests on a lucky one."""
    context = replace(candidate.context, seed=int(np.unique(rows.run[held]).sum()))
    return replace(candidate, context=context).fit(rows.keeping_labels(~held), {})


def _chamomile() -> list[dict]:
    candidates, _, rows = _set_up("chamomile")
    runs = np.unique(rows.run).tolist()

    def left_out(candidate: Candidate, run: int) -> float:
        part = rows[rows.run == run]
        return aad(part.y[:, 0], _fit_without(candidate, rows, rows.run == run).predict(part)[:, 0], part.run)

    mean = {name: float(np.mean([left_out(candidates[name], run) for run in runs])) for name in EXTENSIONS}
    best = min(mean, key=mean.__getitem__)
    paper = ", ".join(f"{label} {mean[name]:.1f}%" for name, label in EXTENSIONS.items())
    return [
        figure(
            f"Chamomile AAD, the paper's method with {EXTENSIONS[best]}", mean[best], "%", most=14, peer=paper
        )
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
            figure(
                f"{name.title()} {output} AAD, hybrid with MEM", errors["hybrid"], "%", most=simple, peer=peer
            )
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
    return figure(
        "A million curve points from the hybrid, median of five", float(np.median(seconds)), "s", most=0.2
    )
