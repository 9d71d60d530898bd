"""A small synthetic process is stopped 20 times, half under `simshot run` and half under `dvc repro`.

Each stop is kill -9, SIGTERM or Ctrl-C in turn, at a random moment of the next stage. The same command then
resumes. A fault is a zero exit status, a surviving worker, a wrong or repeated result, or anything left over.
"""

import random
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM
from typing import Any

from tests.faults.killing import (
    REPRO,
    RUN,
    faults_after_resuming,
    finished_trials,
    searching,
    stop,
    wrong_results,
)
from tests.pipeline.project import Project

LATEST = 0.7  # share of a stage's usual time, so that the last one is not over before its kill


def measure(kills: int = 20) -> list[dict[str, Any]]:
    rng, results, each = random.Random(0), [], kills // 2
    with tempfile.TemporaryDirectory() as folder:
        reference = searching(Project(Path(folder, "uninterrupted")))
        seconds = dict(re.findall(r"^(\w+): ([\d.]+) s$", reference.call(*RUN), re.MULTILINE))
        stages = list(seconds)
        for command in (RUN, REPRO):
            project = searching(Project(Path(folder, command[0]))).under_dvc()
            landed, faults, trials = 0, [], {}
            for kill in range(each):
                position = (kill + 1) * len(stages) // each - 1
                number, stage = (SIGKILL, SIGTERM, SIGINT)[kill % 3], stages[position]
                wait_s = rng.uniform(0, LATEST * float(seconds[stage]) + (command == REPRO))  # 1 s of imports
                found = stop(project, command, number, _once_in(project, stages, position, wait_s))
                landed += found is not None
                found = (found or []) + wrong_results(project, reference)
                faults += [f"{number.name} in {stage}: {fault}" for fault in found]
                trials = finished_trials(project) | trials
            project.call(*command)
            faults += faults_after_resuming(project, reference, trials)
            for fault in faults:
                print(f"{command[0]}: {fault}")
            results.append(
                {
                    "what": f"Faults after {landed} kills of `{' '.join(command[:2])}`",
                    "measured": len(faults),
                    "unit": "faults",
                    "target": f"0 in {each} kills",
                    "met": not faults and landed == each,
                }
            )
    return results


def _once_in(project: Project, stages: list[str], position: int, wait_s: float) -> Callable[[], bool]:
    """True from `wait_s` after the log shows that this stage, or a later one, has begun."""
    # DVC announces a stage; `simshot run` reports the end of the one before.
    signs = [f"> simshot stage {stage}" for stage in stages[position:]]
    signs.append(f"{stages[position - 1]}: " if position else "")
    begun: list[float] = []

    def is_time() -> bool:
        if not begun and any(sign in project.log.read_text(errors="replace") for sign in signs):
            begun.append(time.monotonic())
        return bool(begun) and time.monotonic() > begun[0] + wait_s

    return is_time
