"""Advice replayed on the synthetic glycerin plant, from 50 evenly spaced points of its test period.

The model sees only the noisy log up to each point. The plant then settles at the proposed set-points, and is
compared with itself settled at its present ones. The best possible gain comes from SLSQP on the plant's own
noise-free equations, under the same limits and largest move, with no margin for error and no domain.
"""

import time
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import simshot
from simshot.operating.advice.advise import advise
from simshot.operating.advice.settings import AdviceSettings, Problem
from simshot.predictor.predictor import Predictor
from simshot.process import Process
from simshot.simulators.glycerin.plant import ROWS_PER_HOUR, VirtualPlant

STARTS = 50
TRAIN_HOURS, TEST_HOURS, HISTORY_HOURS = 200, 200, 24
TOLERANCE = {"production": 0.005, "product_water": 0.05}  # relative


def measure() -> list[dict]:
    from benchmarks.runs import run

    return summarise(replay(simshot.load(run("process=glycerin", "seed=0") / "model"), seed=0))


def replay(predictor: Predictor, seed: int, starts: int = STARTS) -> pd.DataFrame:
    """One row for each starting point and problem. `seed` is that of the plant that the model learnt from."""
    plant = VirtualPlant(seed)
    truth = plant.noise_free_log(TRAIN_HOURS + TEST_HOURS)
    log = plant.with_noise(truth)
    problems = AdviceSettings.parse(predictor.advice, "advice").resolved(predictor.process)
    outcomes = []
    for index in np.linspace(TRAIN_HOURS * ROWS_PER_HOUR, len(log) - 1, starts).round().astype(int):
        began = time.perf_counter()
        advice = advise(predictor, log.iloc[index - HISTORY_HOURS * ROWS_PER_HOUR : index + 1])
        seconds = time.perf_counter() - began
        row = truth.iloc[index].to_dict()
        before = plant.settle(row, row["time_h"])
        for proposal in advice.proposals:
            problem = problems[proposal.problem]
            moves = {move.name: move.proposed for move in proposal.moves if proposal.status == "move"}
            gain, margin = _judge(problem, before, plant.settle(row | moves, row["time_h"]))
            (constrained,) = problem.constraints
            read = {move.name: move.current for move in proposal.moves}
            outcomes.append(
                {
                    "problem": proposal.problem,
                    "status": proposal.status,
                    "domain": proposal.domain,
                    "holds": bool(margin[0] >= -TOLERANCE[constrained]),
                    "margin": margin[0],
                    "gain": gain[0],
                    "best": _best_gain(plant, row, problem, _bounds(predictor.process, problem, read)),
                    "seconds": seconds,
                }
            )
    return pd.DataFrame(outcomes)


def summarise(outcomes: pd.DataFrame) -> list[dict]:
    def figure(what: str, measured: float, unit: str, target: str, met: bool) -> dict:
        return {"what": what, "measured": float(measured), "unit": unit, "target": target, "met": bool(met)}

    figures = []
    for name, each in outcomes.groupby("problem", sort=False):
        holds, share = 100 * each.holds.mean(), 100 * (each.gain.fillna(0) / each.best).mean()
        figures += [
            figure(f"{name}: starts where the constraint holds (synthetic)", holds, "%", "≥ 95", holds >= 95),
            figure(
                f"{name}: mean share of the best possible gain (synthetic)", share, "%", "≥ 80", share >= 80
            ),
        ]
    slowest = outcomes.seconds.max()
    return [
        *figures,
        figure("One piece of advice, both problems: the slowest", slowest, "s", "≤ 2", slowest <= 2),
    ]


def _judge(problem: Problem, before: dict, after: dict) -> tuple[np.ndarray, np.ndarray]:
    """The objective's relative gain, and the relative margin of the one constraint against now."""
    ((name, constraint),) = problem.constraints.items()
    gain = (after[problem.objective] / before[problem.objective] - 1) * (
        1 if problem.direction == "maximise" else -1
    )
    return gain, (after[name] / before[name] - 1) * (1 if constraint.at_least else -1)


def _bounds(process: Process, problem: Problem, current: dict[str, float]) -> np.ndarray:
    """(2, free variables)"""
    low, high = np.array([process.variables[name].limits for name in problem.free]).T
    here, reach = np.array([current[name] for name in problem.free]), problem.largest_move * (high - low)
    return np.clip([here - reach, here + reach], low, high)


def _best_gain(plant: VirtualPlant, row: dict, problem: Problem, bounds: np.ndarray) -> float:
    before, size, step = plant.settle(row, row["time_h"]), bounds.shape[1], 1e-3

    def judged(points: np.ndarray) -> np.ndarray:
        moves = dict(zip(problem.free, (bounds[0] + points * (bounds[1] - bounds[0])).T, strict=True))
        return 100 * np.array(_judge(problem, before, plant.settle(row | moves, row["time_h"])))

    @cache
    def at(*point: float) -> tuple[np.ndarray, np.ndarray]:
        values = judged(np.vstack([point, point + step * np.eye(size)]))
        return values[:, 0], (values[:, 1:] - values[:, :1]) / step

    # The best feasible corner is a good start, and a floor under a search that stops early.
    points = np.vstack([np.indices([2] * size).reshape(size, -1).T, np.full(size, 0.5)])
    gain, margin = judged(points)
    gain = np.where(margin >= 0, gain, -np.inf)
    found = minimize(
        lambda point: -at(*point)[0][0],
        points[gain.argmax()],
        jac=lambda point: -at(*point)[1][0],
        method="SLSQP",
        bounds=[(0, 1)] * size,
        constraints={
            "type": "ineq",
            "fun": lambda point: at(*point)[0][1],
            "jac": lambda point: at(*point)[1][1],
        },
        options={"ftol": 1e-4},
    )
    found_gain, found_margin = at(*found.x)[0]
    return max(gain.max(), found_gain if found_margin > -1e-3 else -np.inf) / 100
